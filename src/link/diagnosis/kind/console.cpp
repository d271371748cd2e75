// A diagnosis in words and a small table, which the page shows too.

#include <algorithm>

#include <fmt/format.h>

#include "link/diagnosis/kind/keys.hpp"
#include "link/diagnosis/kind/views.hpp"
#include "report/console/run.hpp"
#include "report/console/table.hpp"
#include "report/one_line.hpp"

namespace weir::link::diagnosis {
namespace {

/// In the order of PathFault.
constexpr std::array<std::string_view, 8> fault_titles{
    "Bufferbloat",         "Loss",       "A small receive window",
    "A small send buffer", "A policer",  "An MTU black hole",
    "Reordering",          "A CPU limit"};

report::Cell cell_of(const MetricKey& metric, const Run& run) {
  const std::optional<double> value = metric.of(run);
  return {value ? report::format(*value, metric.unit) : ""};
}

std::string finding_lines(Node finding) {
  const FindingKeys& keys = diagnosis_kind().finding;
  std::vector<report::Statement> lines{{"evidence", std::string{keys.evidence.in(finding)}},
                                       {"repair", std::string{keys.repair.in(finding)}}};
  if (lines.front().text.empty()) lines = {{"evidence", std::string{keys.text.in(finding)}}};
  std::string text = finding_title(finding) + '\n' + report::labelled_lines(lines, 8);
  // It is never wrapped, so that it can be copied.
  const std::string_view command = keys.command.in(finding);
  return command.empty() ? text : fmt::format("{}{:14}{}\n", text, "", report::one_line(command));
}

bool tcp_stood_in(const Run& run) {
  const ExperimentKeys& keys = diagnosis_kind().experiment;
  return std::ranges::any_of(diagnosis_kind().experiments.of(run), [&](Node experiment) {
    return keys.traffic.in(experiment) == Stimulus::paced && keys.transport.in(experiment) == "tcp";
  });
}

}  // namespace

std::string finding_title(Node finding) {
  const FindingKeys& keys = diagnosis_kind().finding;
  const std::optional<PathFault> cause = keys.cause.in(finding);
  const std::optional<Direction> direction = keys.direction.in(finding);
  return join_known(
      {std::string{cause ? fault_titles.at(static_cast<std::size_t>(*cause)) : "A fault"},
       std::string{direction ? direction_phrase(*direction) : ""}});
}

std::string diagnosis_summary(const Run& run) {
  const std::size_t count = diagnosis_kind().findings.of(run).size();
  if (count > 0) return report::counted(count, "finding");
  if (run.status != Status::valid) return "No fault found so far";
  return tcp_stood_in(run) ? "No UDP passed; no other fault found" : "No fault found";
}

report::Table path_table(const Run& run) {
  const DiagnosisKind& keys = diagnosis_kind();
  report::Table table{.columns = {{"Load"}}};
  for (const char* name : {"Rate", "One stream", "Round trip", "Lost", "Reordered"}) {
    table.columns.push_back({name, report::Table::Content::figure});
  }
  const auto cell = [&](const MetricKey& metric) { return cell_of(metric, run); };
  table.rows.push_back({{{"none"}, {}, {}, cell(keys.idle), {}, {}}});
  for (const Direction direction : {Direction::forward, Direction::reverse}) {
    const WayMetrics& way = keys.way(direction);
    if (!way.rate.of(run)) continue;
    table.rows.push_back({{{std::string{direction_phrase(direction)}},
                           cell(way.rate),
                           cell(way.one_stream),
                           cell(way.round_trip),
                           cell(way.lost_percent),
                           cell(way.reordered_percent)}});
  }
  if (keys.duplex_round_trip.of(run)) {
    const std::string rates =
        join_known({cell(keys.forward.duplex).text, cell(keys.reverse.duplex).text}, " + ");
    table.rows.push_back({{{"both ways"}, {rates}, {}, cell(keys.duplex_round_trip), {}, {}}});
  }
  return table;
}

std::string diagnosis_console(const report::ConsoleBlock& block) {
  const DiagnosisKind& keys = diagnosis_kind();
  const Run& run = block.runs.front();
  if (run.status == Status::failed) return "";
  const std::optional<double> mtu = keys.mtu.of(run);
  const std::string conditions =
      join_known({keys.host.node(run).text(), mtu ? fmt::format("MTU {:g}", *mtu) : "",
                  keys.congestion.node(run).text(), cell_of(keys.seconds, run).text});
  std::string text =
      fmt::format("{}    {}\n", diagnosis_summary(run), report::one_line(conditions));
  for (const Node finding : keys.findings.of(run)) text += '\n' + finding_lines(finding);
  text += '\n' + report::console_table(path_table(run), {.indent = 2});
  return report::with_status_and_notes(run, std::move(text));
}

}  // namespace weir::link::diagnosis
