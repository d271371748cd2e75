// Comparisons on the console: one table, sorted by effect.

#include <algorithm>

#include <fmt/core.h>

#include "compare/kind/comparison.hpp"
#include "compare/kind/views.hpp"
#include "report/console/table.hpp"

namespace weir::compare {
namespace {

constexpr std::size_t most_differences = 20;

std::string differences_text(const Fields& environment) {
  report::Table table = differences_table(environment);
  const std::size_t count = table.rows.size();
  table.title += ':';
  table.rows.resize(std::min(count, most_differences));
  const std::string text = report::console_table(table);
  if (count <= most_differences) return text;
  return fmt::format("{}and {} more, which --out and --json give.\n", text,
                     count - most_differences);
}

}  // namespace

std::string comparison_console(const report::ConsoleBlock& block) {
  std::vector<Compared> cases;
  for (const Run& run : block.runs) cases.push_back(read_comparison(run, run.name));
  sort_by_effect(cases);
  const bool has_intervals =
      std::ranges::any_of(cases, [](const Compared& one) { return one.ratio.has_value(); });
  return join_known(
      {join_known({sides_of(block.environment), tally_of(cases)}, ": ") + '\n',
       report::console_table(comparison_table(cases)), differences_text(block.environment),
       has_intervals ? report::paragraph(method_of(cases)) : ""},
      "\n");
}

}  // namespace weir::compare
