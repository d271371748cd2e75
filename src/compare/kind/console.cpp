// Comparisons on the console: one table, sorted by effect.

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "compare/kind/comparison.hpp"
#include "report/console/views.hpp"
#include "report/one_line.hpp"
#include "report/text_layout.hpp"

namespace weir::report {
namespace {

/// One long name must not push all figures off the screen.
constexpr std::size_t widest_column = 48;
/// Where all names are long, how much the column may be wider than the shortest.
constexpr std::size_t widest_gap = 24;
constexpr std::size_t most_differences = 20;
constexpr std::size_t line_width = 100;

/// The rows' notes follow the table, each once, since many rows can share one.
std::string aligned(Table table) {
  const auto name_width = [](const Table::Row& row) { return width_of(row.cells.front().text); };
  const auto shortest = std::ranges::min_element(table.rows, {}, name_width);
  const std::size_t widest = std::max(
      widest_column, shortest == table.rows.end() ? 0 : name_width(*shortest) + widest_gap);
  Table::Row heading;
  for (const Table::Column& column : table.columns) heading.cells.push_back({column.name});
  table.rows.insert(table.rows.begin(), std::move(heading));
  std::vector<std::size_t> widths(table.columns.size());
  for (Table::Row& row : table.rows) {
    for (std::size_t at = 0; at < widths.size(); ++at) {
      row.cells[at].text = one_line(row.cells[at].text);
      widths[at] = std::max(widths[at], std::min(width_of(row.cells[at].text), widest));
    }
  }
  std::string text;
  std::string notes;
  std::map<std::string_view, std::size_t> numbers;
  for (const Table::Row& row : table.rows) {
    for (std::size_t at = 0; at < widths.size(); ++at) {
      const std::string& cell = row.cells[at].text;
      const std::string room(widths[at] - std::min(width_of(cell), widths[at]), ' ');
      const bool is_figure = table.columns[at].content == Table::Content::figure;
      text += (is_figure ? room + cell : cell + room) + "  ";
    }
    for (const std::string& note : row.notes) {
      const auto [number, is_new] = numbers.try_emplace(note, numbers.size() + 1);
      text += fmt::format("[{}]", number->second);
      if (is_new) notes += fmt::format("[{}] {}\n", number->second, one_line(note));
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return notes.empty() ? text : text + '\n' + notes;
}

std::string differences_view(const Fields& environment) {
  Table table = differences_table(environment);
  if (table.rows.empty()) return "";
  const std::size_t count = table.rows.size();
  table.rows.resize(std::min(count, most_differences));
  std::string text = fmt::format("\n{}:\n{}", table.title, aligned(table));
  if (count > most_differences) {
    text += fmt::format("and {} more, which --out and --json give.\n", count - most_differences);
  }
  return text;
}

}  // namespace

std::string comparison_view(const Result& result) {
  std::vector<Compared> cases;
  for (const Run& run : result.runs) {
    if (run.kind == comparison_kind) cases.push_back(read_comparison(run, run.name));
  }
  if (cases.empty()) return "";
  sort_by_effect(cases);
  const std::string sides = sides_of(result.environment);
  const bool has_intervals =
      std::ranges::any_of(cases, [](const Compared& one) { return one.ratio.has_value(); });
  const std::string method =
      has_intervals ? fmt::format("\n{}\n", fmt::join(wrapped(method_of(cases), line_width), "\n"))
                    : "";
  return fmt::format("{}{}\n\n{}{}{}", sides.empty() ? "" : sides + ": ", tally_of(cases),
                     aligned(comparison_table(cases)), differences_view(result.environment),
                     method);
}

}  // namespace weir::report
