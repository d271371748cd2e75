// A pipeline on the console: the verdict, what a repair would gain, and then the evidence.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include "core/lower_case.hpp"
#include "pipeline/kind/parts.hpp"
#include "pipeline/kind/tables.hpp"
#include "report/console/views.hpp"
#include "report/lookup.hpp"
#include "report/one_line.hpp"
#include "report/text_layout.hpp"

namespace weir::report {
namespace {

constexpr std::size_t line_width = 100;
constexpr std::size_t gap = 2;
constexpr std::size_t widest_name = 44;
constexpr std::size_t narrowest_name = 14;
constexpr std::size_t most_changes = 6;
constexpr int bar_width = 10;

std::string paragraph(std::string_view text) {
  std::string lines;
  for (const std::string& line : wrapped(one_line(text), line_width)) lines += line + '\n';
  return lines;
}

/// Takes from the widest column of text until a line fits. Figures are never cut.
std::vector<std::size_t> widths_of(const Table& table) {
  std::vector<std::size_t> widths;
  std::vector<std::size_t> texts;
  for (const Table::Column& column : table.columns) {
    std::size_t width = width_of(column.name);
    for (const Table::Row& row : table.rows) {
      width = std::max(width, width_of(row.cells[widths.size()].text));
    }
    const bool is_text = column.content == Table::Content::text;
    if (is_text) texts.push_back(widths.size());
    widths.push_back(is_text ? std::min(width, widest_name) : width);
  }
  while (std::accumulate(widths.begin(), widths.end(), gap * widths.size()) > line_width) {
    std::size_t& widest = widths[std::ranges::max(texts, {}, [&](auto at) { return widths[at]; })];
    if (widest <= narrowest_name) break;
    --widest;
  }
  return widths;
}

/// A row's mark is one character, and stands before it.
std::string laid_out(Table table) {
  if (table.rows.empty()) return "";
  for (Table::Row& row : table.rows) {
    for (Cell& cell : row.cells) cell.text = cell.text.empty() ? "–" : one_line(cell.text);
  }
  Table::Row heading;
  table.columns.front().name = table.title;
  for (const Table::Column& column : table.columns) {
    const bool keeps_case = heading.cells.empty() || column.name.starts_with("CPU");
    const std::size_t first = std::min<std::size_t>(keeps_case ? 0 : 1, column.name.size());
    heading.cells.push_back({lower_case(column.name.substr(0, first)) + column.name.substr(first)});
  }
  const std::vector<std::size_t> widths = widths_of(table);
  table.rows.insert(table.rows.begin(), std::move(heading));

  std::string text = "\n";
  for (const Table::Row& row : table.rows) {
    // The title stands out to the left of the names.
    const bool is_heading = &row == &table.rows.front();
    std::string line = is_heading ? "" : (row.mark.empty() ? " " : row.mark) + ' ';
    for (std::size_t at = 0; at < widths.size(); ++at) {
      const std::size_t width = widths[at] + (is_heading && at == 0 ? gap : 0);
      const std::string cell = shortened(row.cells[at].text, width);
      const std::string padding(width - width_of(cell), ' ');
      line += table.columns[at].content == Table::Content::text ? cell + padding : padding + cell;
      line.append(gap, ' ');
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

/// How many of `steps` a percentage comes to.
int steps_of(double percent, int steps) {
  return static_cast<int>(std::lround(std::clamp(percent, 0.0, 100.0) * steps / 100));
}

std::string stages_of(const Run& run) {
  Table table = stage_table(run);
  const std::vector<const Fields*> stages = parts_of(run, "stages");
  for (std::size_t index = 0; index < table.rows.size(); ++index) {
    Table::Row& row = table.rows[index];
    if (is_blamed(run, *stages[index])) row.mark = "▶";
    if (const auto load = metric_of(*stages[index], "load_percent")) {
      std::string bar;
      for (int at = 0; at < bar_width; ++at) bar += at < steps_of(*load, bar_width) ? "█" : "·";
      row.cells[1].text = fmt::format("{} {:>4}", bar, row.cells[1].text);
    }
  }
  return laid_out(std::move(table));
}

std::string timeline_of(const Run& run) {
  static constexpr std::array levels{"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  if (!is_true(fields_at(run.details, "verdict"), "moved")) return "";
  Table table{.title = "Over time", .columns = {{}, {"Load, from start to end"}}};
  const std::vector<const Fields*> slices = parts_of(run, "timeline");
  for (const Fields* stage : parts_of(run, "stages")) {
    std::string line;
    for (const Fields* slice : slices) {
      const auto load = percent_in(*slice, "load_percent", table.rows.size());
      line += load ? levels[static_cast<std::size_t>(steps_of(*load, levels.size() - 1))] : " ";
    }
    table.rows.push_back({{{std::string{text_at(*stage, "name")}}, {line}}});
  }
  return laid_out(std::move(table));
}

std::string items_of(const Run& run) {
  Table table = item_table(run);
  bool any_sampled = false;
  for (Table::Row& row : table.rows) {
    if (row.mark.empty()) continue;
    row.mark = "~";
    any_sampled = true;
  }
  return laid_out(std::move(table)) + (any_sampled ? "~ Only some of its items were timed.\n" : "");
}

std::string changes_of(const Run& run) {
  Table table = what_if_table(run);
  table.rows.resize(std::min(table.rows.size(), most_changes));
  if (!table.rows.empty()) table.columns[1].name.clear();
  return laid_out(std::move(table));
}

}  // namespace

std::string pipeline_view(const Run& run) {
  std::string text = shortened(one_line(run.name), line_width - 12);
  text += run.status == Status::invalid ? "    INVALID\n" : "\n";
  text += paragraph(overall_figures(run));

  const Fields& verdict = fields_at(run.details, "verdict");
  std::string words;
  if (run.status == Status::invalid && !run.notes.empty()) words += paragraph(run.notes.front());
  const std::size_t said = words.empty() ? 0 : 1;
  words += paragraph(text_at(verdict, "text")) + paragraph(text_at(verdict, "repair"));
  if (!words.empty()) text += '\n' + words;

  text += stages_of(run) + timeline_of(run) + changes_of(run) + laid_out(work_table(run)) +
          items_of(run) + laid_out(channel_table(run));
  if (run.notes.size() > said) text += '\n';
  for (const std::string& note : std::span{run.notes}.subspan(said)) text += paragraph(note);
  return text;
}

}  // namespace weir::report
