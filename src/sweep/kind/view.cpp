// What a sweep adds to a report.

#include <algorithm>
#include <map>
#include <tuple>

#include <fmt/format.h>

#include "report/planned_runs.hpp"
#include "sweep/kind/keys.hpp"

namespace weir::report {

using sweep::sweep_keys;

std::string retries_of(const Measurements& all) {
  // All the runs of one process list the same attempts.
  std::map<std::tuple<std::size_t, std::string_view, std::int64_t, std::int64_t>, std::size_t>
      lists;
  for (const Measurement* one : all) {
    for (const Run* run : one->repeats.runs) {
      const std::size_t count = sweep_keys().discarded_attempts.node(*run).list().size();
      if (count == 0) continue;
      lists[{one->input, shared_details().file.of(*run), run->process_id, run->repeat}] = count;
    }
  }
  std::size_t attempts = 0;
  for (const auto& [process, count] : lists) attempts += count;
  if (attempts == 0) return "";
  return fmt::format("Taken again: {}, which no figure includes.",
                     counted(attempts, "invalid run"));
}

bool is_planned(const Run& run) { return sweep_keys().cell.of(run).exists(); }

const Fields& planned_values(const Run& run) {
  return sweep_keys().values.in(sweep_keys().cell.of(run)).fields();
}

std::string_view planned_section(const Run& run) {
  return sweep_keys().section.in(sweep_keys().cell.of(run));
}

bool is_way_to_server(std::string_view key) {
  return key == "port" || key == "token_file" || key == "bind";
}

std::string unfinished_warning(const Result& result) {
  const sweep::SweepKeys& keys = sweep_keys();
  const Node progress = keys.unfinished.in(result.environment);
  if (!progress.exists()) return "";
  const auto planned = keys.planned_runs.in(progress);
  return fmt::format("Unfinished sweep: it has {} of its {}planned runs, and no limit is checked.",
                     keys.runs.in(progress).value_or(0),
                     planned ? fmt::format("{} ", *planned) : "");
}

bool tells_progress(std::string_view key) { return key.starts_with(sweep_keys().unfinished.name); }

void view_plan(Report& report, const Measurements& all) {
  using enum LimitCheck::Outcome;
  const sweep::SweepKeys& keys = sweep_keys();
  report.summary = join_known({report.summary, retries_of(all)}, " ");

  Table table{.columns = {{"Measurement"}, {"Outcome"}, {"Limit"}}};
  std::map<LimitCheck::Outcome, std::size_t> counts;
  for (const Measurement* one : all) {
    for (const Node& limit : keys.limits.of(*one->run)) {
      const LimitCheck::Outcome outcome = keys.outcome.in(limit).value_or(unchecked);
      ++counts[outcome];
      table.rows.push_back({{{one->label()},
                             {std::string{keys.outcome.word(outcome)}},
                             {std::string{keys.text.in(limit)}}}});
    }
  }
  if (table.rows.empty()) return;
  std::stable_partition(table.rows.begin(), table.rows.end(), [&](const Table::Row& row) {
    return row.cells[1].text != keys.outcome.word(met);
  });
  const std::string tally = fmt::format("{} met, {} missed, {} unchecked.", counts[met],
                                        counts[missed], counts[unchecked]);
  report.summary += " Limits: " + tally;
  report.sections.emplace_back(Section{Place::verdict, "Limits", tally}).tables = {
      std::move(table)};
}

}  // namespace weir::report
