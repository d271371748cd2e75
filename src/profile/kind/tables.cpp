#include <fmt/format.h>

#include "profile/kind/views.hpp"
#include "report/one_line.hpp"

namespace weir::profile {
namespace {

using namespace report;

constexpr auto figure = Table::Content::figure;

Cell text_cell(std::string_view text) { return {one_line(text)}; }

Cell share_cell(std::optional<double> percent) {
  return {percent ? format_whole_percent(*percent) : ""};
}

Cell gain_cell(std::optional<double> percent) {
  return {percent ? fmt::format("{:+.1f}%", *percent) : ""};
}

Cell time_cell(std::optional<double> seconds) {
  return {!seconds ? "" : *seconds == 0 ? "0" : format(*seconds, Unit::seconds)};
}

}  // namespace

std::string totals_of(const Run& run) {
  const ProfileKind& keys = profile_kind();
  const auto count_of = [&](const MetricKey& key, std::string_view one, std::string_view many) {
    const std::optional<double> count = key.of(run);
    return !count ? "" : fmt::format("{} {}", format(*count, Unit::count), count == 1 ? one : many);
  };
  const std::optional<double> cpu = keys.cpu.of(run);
  return join_known(
      {time_cell(keys.length.of(run)).text,
       cpu ? fmt::format("{:.2f} of {} busy", *cpu / 100, count_of(keys.cores, "core", "cores"))
           : "",
       join_known({count_of(keys.thread_count, "thread", "threads"),
                   count_of(keys.process_count, "process", "processes")},
                  " in "),
       count_of(keys.switches, "context switch", "context switches")});
}

Table gain_table(const Run& run) {
  const PlaceKeys& keys = profile_kind().place;
  Table table{"If it were faster",
              {{"What"},
               {"Thread"},
               {"Of path", figure},
               {"Of CPU", figure},
               {"By 20%", figure},
               {"Twice", figure},
               {"Then"}}};
  for (const Node one : profile_kind().what_ifs.of(run)) {
    table.rows.push_back(
        {{text_cell(keys.label.in(one)), text_cell(keys.thread.in(one)),
          share_cell(keys.path.in(one)), share_cell(keys.cpu.in(one)), gain_cell(keys.gain.in(one)),
          gain_cell(keys.gain_from_twice.in(one)), text_cell(keys.next.in(one))}});
  }
  return table;
}

Table stack_table(const Run& run) {
  const PlaceKeys& keys = profile_kind().place;
  const std::vector<Node> lines = keys.lines.in(profile_kind().verdict.of(run));
  Table table{"Its stack", {{"Function"}}};
  for (const Node line : lines) table.rows.push_back({{text_cell(keys.source.function.in(line))}});
  add_column(
      table, {"Source"},
      [&](std::size_t row) {
        const auto number = keys.source.line.in(lines[row]);
        return text_cell(number ? fmt::format("{}:{}", keys.source.file.in(lines[row]), *number)
                                : " ");
      },
      " ");
  return table;
}

Table thread_table(const Run& run) {
  const JobKeys& keys = profile_kind().job;
  Table table{"Threads",
              {{"Thread"},
               {"Count", figure},
               {"Of path", figure},
               {"CPU time", figure},
               {"Running", figure},
               {"Wants a core", figure},
               {"Waiting", figure}}};
  for (const Node job : profile_kind().threads.of(run)) {
    const double alive = keys.alive.in(job).value_or(0);
    const double cpu = keys.cpu.in(job).value_or(0);
    const double ready = keys.core_wait.in(job).value_or(0);
    const auto part = [&](double seconds) {
      return alive > 0 ? share_cell(100 * std::max(seconds, 0.0) / alive) : Cell{};
    };
    table.rows.push_back({{text_cell(keys.name.in(job)), text_cell(job[keys.count].text()),
                           share_cell(keys.path.in(job)), time_cell(keys.cpu.in(job)), part(cpu),
                           part(ready), part(alive - cpu - ready)}});
  }
  return table;
}

Table wait_table(const Run& run) {
  const WaitKeys& keys = profile_kind().wait;
  Table table{"Who waits for whom", {{"Thread"}, {"Waits in"}, {"For"}, {"Time", figure}}};
  for (const Node wait : profile_kind().waits.of(run)) {
    const Activity activity = keys.activity.in(wait).value_or(Activity::unexplained);
    const std::string on{keys.on.in(wait)};
    const std::string cause = on.empty()                   ? std::string{awaited_in(activity)}
                              : activity == Activity::lock ? "a lock held by " + on
                              : activity == Activity::spin ? on + ", spinning"
                                                           : on;
    table.rows.push_back({{text_cell(keys.thread.in(wait)), text_cell(keys.function.in(wait)),
                           text_cell(cause), time_cell(keys.length.in(wait))}});
  }
  return table;
}

Table phase_table(const Run& run) {
  const PeriodKeys& keys = profile_kind().period;
  const std::vector<Node> phases = profile_kind().phases.of(run);
  if (phases.size() < 2) return {};
  Table table{"Phases",
              {{"Thread"}, {"Limit"}, {"From", figure}, {"For", figure}, {"Busy cores", figure}}};
  for (const Node phase : phases) {
    const std::optional<double> cores = keys.busy_cores.in(phase);
    table.rows.push_back({{text_cell(keys.thread.in(phase)), text_cell(keys.label.in(phase)),
                           time_cell(keys.start.in(phase)), time_cell(keys.length.in(phase)),
                           text_cell(cores ? fmt::format("{:.1f}", *cores) : "")}});
  }
  return table;
}

}  // namespace weir::profile
