// A fleet's summary in words, and on the console.

#include <algorithm>

#include <fmt/format.h>

#include "fleet/kind/placement.hpp"
#include "fleet/kind/views.hpp"
#include "report/console/run.hpp"
#include "report/console/table.hpp"
#include "report/one_line.hpp"
#include "report/text_layout.hpp"

namespace weir::fleet {
namespace {

using report::counted;
using report::Statement;

constexpr std::size_t label_width = 14;
constexpr std::size_t most_findings = 20;
/// Eight hosts' figures fit in 120 columns, if no name is wider than a figure.
constexpr std::size_t most_hosts_on_console = 8;
constexpr std::size_t name_width = 11;

std::size_t count_in(const Run& summary, const MetricKey& key) {
  return static_cast<std::size_t>(std::clamp(key.of(summary).value_or(0), 0.0, absurd_figure));
}

/// Empty if the figure is absent.
std::string labelled(const Run& summary, std::string_view label, const MetricKey& key) {
  const std::optional<double> value = key.of(summary);
  return value ? fmt::format("{} {}", label, report::format(*value, key.unit)) : "";
}

std::string round_trips_of(const Run& summary) {
  const double replies = fleet_kind().received_packets.of(summary).value_or(0);
  std::vector<std::string> parts;
  for (const link::RankMetric* key : fleet_kind().rtt.ranks) {
    if (!key->is_only_maximum(replies)) parts.push_back(labelled(summary, key->label(), *key));
  }
  return join_known(parts);
}

std::string losses_of(const Run& summary) {
  const FleetKind& keys = fleet_kind();
  const std::size_t lost = count_in(summary, keys.lost_packets);
  const std::size_t resent = count_in(summary, keys.retransmits);
  const std::string share =
      report::format(keys.lost_percent.of(summary).value_or(NAN), Unit::percent);
  return join_known({lost > 0 ? fmt::format("{} lost ({})", counted(lost, "packet"), share) : "",
                     resent > 0 ? counted(resent, "segment") + " retransmitted" : ""});
}

std::string unusual_runs_of(const Run& summary) {
  const auto some = [&](const MetricKey& key, const char* what) {
    const std::size_t count = count_in(summary, key);
    return count > 0 ? format_count(count) + what : "";
  };
  const FleetKind& keys = fleet_kind();
  return join_known({some(keys.failed_runs, " failed"), some(keys.invalid_runs, " invalid"),
                     some(keys.second_runs, " more to check suspects")});
}

}  // namespace

std::string fleet_title(const Run& summary) {
  return fmt::format("{}: {}, {} in {}", summary.name, RankPlacement::of(summary).text(),
                     counted(count_in(summary, fleet_kind().runs), "run"),
                     counted(count_in(summary, fleet_kind().rounds), "round"));
}

std::vector<Statement> findings_of(const Run& summary) {
  const FleetKind& keys = fleet_kind();
  const bool are_ranks = RankPlacement::of(summary).is_one_host();
  std::vector<Statement> all;
  for (const Node& one : keys.findings.in(keys.verdict.of(summary))) {
    const FindingScope scope = keys.finding.scope.in(one).value_or(FindingScope::path);
    const bool is_rank = are_ranks && scope == FindingScope::host;
    all.push_back({fmt::format("{} {}", keys.finding.confirmed.in(one) ? "Bad" : "Suspect",
                               is_rank ? "rank" : keys.finding.scope.word(scope)),
                   std::string{keys.finding.text.in(one)}});
  }
  return all;
}

std::vector<Statement> differences_of(const Run& summary) {
  const HostDifferenceKeys& keys = fleet_kind().difference;
  std::vector<Statement> all;
  for (const Node& one : fleet_kind().differences.of(summary)) {
    all.push_back({std::string{keys.setting.in(one)}, std::string{keys.text.in(one)}});
  }
  return all;
}

std::vector<Statement> fleet_statements(const Run& summary, std::size_t most) {
  std::vector<Statement> all;
  const auto add = [&](std::string label, std::string_view text) {
    if (!text.empty()) all.push_back({std::move(label), std::string{text}});
  };
  const auto add_each = [&](const std::vector<Statement>& items, const std::string& one_label) {
    for (const auto& [label, text] : std::span{items}.first(std::min(items.size(), most))) {
      add(one_label.empty() ? label : one_label, text);
    }
    if (items.size() <= most) return;
    add("And", fmt::format("{} more, which a report's tables list.", items.size() - most));
  };
  const FleetKind& keys = fleet_kind();
  add("Verdict", keys.verdict_text.in(keys.verdict.of(summary)));
  add_each(findings_of(summary), "");
  add_each(differences_of(summary), "Differs");
  add("Fairness", keys.shares.text.in(keys.fairness.of(summary)));
  add("Pairs", join_known({labelled(summary, "median", keys.pair_rate.median),
                           labelled(summary, "slowest", keys.pair_rate.min),
                           labelled(summary, "fastest", keys.pair_rate.max),
                           labelled(summary, "typical p50", keys.pair_rtt.median),
                           labelled(summary, "best", keys.pair_rtt.min),
                           labelled(summary, "worst", keys.pair_rtt.max)}));
  add("Round trips", round_trips_of(summary));
  add("Loss", losses_of(summary));
  add("Runs", unusual_runs_of(summary));
  for (const std::string& note : summary.notes) add("Note", note);
  return all;
}

std::optional<std::string> dead_pairs_of(const Run& run) {
  const FleetKind& keys = fleet_kind();
  if (!keys.has(run)) return std::nullopt;
  for (const Node& one : keys.findings.in(keys.verdict.of(run))) {
    if (keys.finding.symptom.in(one) == verdict::failed) {
      return "Pairs of the new fleet failed. " + std::string{keys.finding.text.in(one)};
    }
  }
  return std::nullopt;
}

std::string fleet_console(const report::ConsoleBlock& block) {
  const Run& summary = block.runs.front();
  // The notes and the verdict are among the statements.
  std::string text = report::with_status_and_notes({.status = summary.status},
                                                   report::one_line(fleet_title(summary)) + '\n');
  text += report::labelled_lines(fleet_statements(summary, most_findings), label_width);
  if (fleet_kind().hosts.node(summary).list().size() > most_hosts_on_console) return text;
  const PairTable pairs = pairs_of(block.runs);
  report::HostMap map = host_map_of(summary, pairs);
  for (std::string& name : map.hosts) name = report::shortened(name, name_width);
  const std::string grid = report::console_table(grid_of(map, pairs), {.indent = 2});
  return grid.empty() ? text : text + '\n' + grid;
}

}  // namespace weir::fleet
