// Why cases are slower, as a table and as flame graphs.

#include <fmt/format.h>

#include "compare/kind/comparison.hpp"

namespace weir::compare {
namespace {

constexpr std::size_t most_causes_shown = 3;
constexpr std::size_t most_flames = 10;

std::string reason_of(Node cause) {
  const ComparisonKind::CauseKeys& keys = comparison_kind().cause;
  const std::optional<bool> has_changed = cause[keys.code_changed].boolean();
  const Both<std::optional<double>> calls{keys.calls[0].in(cause), keys.calls[1].in(cause)};
  const bool has_more_calls = calls[0] && calls[1] > calls[0];
  const auto count = [&](std::size_t side) { return report::format(*calls.at(side), Unit::plain); };
  std::string unchanged = calls[0] && calls[1] ? "same code, no more calls" : "same code";
  return join_known({has_changed == true ? "changed code" : "",
                     has_more_calls ? fmt::format("{} → {} calls", count(0), count(1)) : "",
                     has_changed == false && !has_more_calls ? unchanged : "",
                     keys.waits.in(cause) ? "waits" : ""});
}

std::string count_changes_of(const Run& run) {
  const ComparisonKind& keys = comparison_kind();
  std::vector<std::string> parts;
  for (const Key* key : keys.more.shape.all()) {
    const std::optional<double> change = keys.count_changes.of(run)[*key].number();
    if (!change) continue;
    std::string what = key->name;
    std::ranges::replace(what, '_', ' ');
    parts.push_back(
        fmt::format("{} {}{}", what, *change > 0 ? "+" : "", report::format(*change, Unit::plain)));
  }
  std::string_view unit = "iteration";
  if (keys.more.with_set_up.in(keys.count_changes.of(run))) unit = "iteration with its set-up";
  if (std::ranges::count(command_cases, run.name) > 0) unit = "run";
  return parts.empty() ? "" : fmt::format("In each {}: {}.", unit, join_known(parts));
}

/// "a.c:3, a.c:9" is "a.c:3,9".
std::string lines_of(Node cause) {
  std::string text;
  std::string last_file;
  for (const std::string& line : comparison_kind().cause.lines.in(cause)) {
    const std::string file = line.substr(0, line.rfind(':') + 1);
    const bool is_same = !file.empty() && file == last_file;
    text += is_same ? ',' + line.substr(file.size()) : (text.empty() ? "" : ", ") + line;
    last_file = file;
  }
  return text;
}

report::Table::Row cause_row(const std::string& name, Node cause) {
  const ComparisonKind::CauseKeys& keys = comparison_kind().cause;
  const std::optional<double> share = keys.share.in(cause);
  return {{{name},
           {std::string{keys.function.in(cause)}},
           {share ? report::format_whole_percent(*share) : ""},
           {reason_of(cause)},
           {lines_of(cause)}}};
}

}  // namespace

report::Table causes_table(std::span<const Compared> cases) {
  report::Table table{
      "Why it is slower",
      {{"Case"}, {"Function"}, {"Share", report::Table::Content::figure}, {"Why"}, {"Lines"}}};
  for (const Compared& one : cases) {
    const std::size_t first = table.rows.size();
    for (const Node& cause : comparison_kind().causes.of(*one.run)) {
      if (table.rows.size() < first + most_causes_shown)
        table.rows.push_back(cause_row(one.name, cause));
    }
    std::string counts = count_changes_of(*one.run);
    if (counts.empty()) continue;
    if (table.rows.size() == first) table.rows.push_back(cause_row(one.name, {}));
    table.rows[first].notes.push_back(std::move(counts));
  }
  if (std::ranges::all_of(table.rows,
                          [](const auto& row) { return row.cells.back().text.empty(); })) {
    table.columns.pop_back();
    for (report::Table::Row& row : table.rows) row.cells.pop_back();
  }
  return table;
}

std::vector<report::Flame> flames_of(std::span<const Compared> cases) {
  const ComparisonKind& keys = comparison_kind();
  std::vector<report::Flame> flames;
  for (const Compared& one : cases) {
    report::Flame flame;
    for (const Node& stack : keys.stacks.of(*one.run)) {
      flame.add_stack(keys.stack.calls.in(stack), keys.stack.times[1].in(stack).value_or(0),
                      keys.stack.times[0].in(stack).value_or(0));
    }
    if (!flame.shows_change()) continue;
    flame.title = "Where the time went: " + one.name;
    flame.caption =
        "Each call stands under its caller, as wide as its time in the new build. Orange takes "
        "longer than it did, and blue less long.";
    flame.unit = Unit::nanoseconds;
    flames.push_back(std::move(flame));
    if (flames.size() == most_flames) break;
  }
  return flames;
}

}  // namespace weir::compare
