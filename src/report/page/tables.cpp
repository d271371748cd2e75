#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "core/node.hpp"
#include "report/one_line.hpp"
#include "report/page/markup.hpp"

namespace weir::report::page {
namespace {

/// A browser takes seconds to lay out 10,000 rows. The rest wait as text, for tables.js.
constexpr std::size_t rows_at_first = 200;

/// With more columns of intervals, the table would be too wide.
constexpr std::size_t most_spreads_abreast = 4;
constexpr std::string_view spread_class = " class=\"figure spread\"";

/// The class attribute of each column's cells. Room for an interval keeps figures in line.
using Classes = std::vector<std::string_view>;

Classes classes_of(const Table& table) {
  Classes classes;
  for (const Table::Column& column : table.columns) {
    const bool has_spread = std::ranges::any_of(table.rows, [&](const Table::Row& row) {
      return classes.size() < row.cells.size() && !row.cells[classes.size()].spread.empty();
    });
    classes.emplace_back(has_spread                                  ? spread_class
                         : column.content == Table::Content::figure  ? " class=figure"
                         : column.content == Table::Content::command ? " class=command"
                                                                     : "");
  }
  return classes;
}

/// Whether intervals go under their figures. One that is given by its ends has no room beside it.
bool is_dense(const Table& table, const Classes& classes) {
  const auto has_ends = [](const Table::Row& row) {
    return std::ranges::any_of(row.cells,
                               [](const Cell& cell) { return cell.spread.ends_with(')'); });
  };
  return std::cmp_greater(std::ranges::count(classes, spread_class), most_spreads_abreast) ||
         std::ranges::any_of(table.rows, has_ends);
}

/// One element, so that a row stays with its notes.
void write_row(std::string& out, const Classes& columns, const Table::Row& row, const RowIds& ids) {
  out += row.status == Status::valid ? "<tbody" : "<tbody class=unsound";
  if (const auto id = ids.find(&row); id != ids.end()) out += " id=" + id->second;
  out += "><tr><th scope=row>";
  for (const char byte : escaped(row.cells.front().text)) {
    out += byte;
    if (byte == '/') out += "<wbr>";  // A name that must wrap does so between its parts.
  }
  if (!row.mark.empty()) out += fmt::format(" <mark>{}</mark>", escaped(row.mark));
  for (std::size_t index = 1; index < row.cells.size(); ++index) {
    out += "<td";
    out += columns[index];
    out += '>';
    write_cell(out, row.cells[index]);
  }
  for (std::size_t index = row.cells.size(); index < columns.size(); ++index) {
    out += "<td class=absent>the same";
  }
  if (!row.notes.empty()) {
    out += fmt::format("<tr class=notes><td colspan={}><p>{}</p>", columns.size(),
                       escaped(join_known(row.notes, " ")));
  }
  out += "</tbody>\n";
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char byte : one_line(text)) {
    static constexpr std::array entities{"&amp;", "&lt;", "&gt;", "&quot;"};
    if (const std::size_t at = std::string_view{"&<>\""}.find(byte); at < entities.size()) {
      safe += entities[at];
    } else {
      safe += byte;
    }
  }
  return safe;
}

void write_cell(std::string& out, const Cell& cell) {
  if (cell.text.empty()) {
    out += fmt::format("<span class=absent title=\"{}\">–</span>",
                       cell.why_absent.empty() ? "not measured" : escaped(cell.why_absent));
    return;
  }
  out += escaped(cell.text);
  if (!cell.spread.empty()) out += fmt::format(" <small>{}</small>", escaped(cell.spread));
}

void write_table(std::string& out, const Table& table, const RowIds& ids) {
  const auto has = [&](Table::Content content) {
    return std::ranges::count(table.columns, content, &Table::Column::content) > 0;
  };
  const Classes classes = classes_of(table);
  if (!table.title.empty()) out += fmt::format("<h3>{}</h3>\n", escaped(table.title));
  const std::span rows{table.rows};
  const bool is_long = rows.size() > rows_at_first;
  out += fmt::format(
      "<div class=\"table {}{}{}\"><div class=pager hidden>"
      "<input type=search placeholder=Filter aria-label=\"Filter the rows\"><output>{}</output>"
      "<span class=cue>Scroll for more</span>"
      "<button type=button class=more{}>Show more</button></div>"
      "<div class=scroll tabindex=0><table>\n",
      has(Table::Content::figure)    ? "figures"
      : has(Table::Content::command) ? "commands"
                                     : "facts",
      is_long            ? " long"
      : rows.size() == 1 ? " lone"
                         : "",
      is_dense(table, classes) ? " dense" : "",
      is_long ? fmt::format("{} of {} rows", rows_at_first, format_count(rows.size())) : "",
      is_long ? "" : " hidden");
  if (!table.columns.back().name.empty() || !table.columns.front().name.empty()) {
    out += "<thead><tr>";
    for (std::size_t index = 0; index < classes.size(); ++index) {
      out += fmt::format("<th scope=col{}>{}", classes[index], escaped(table.columns[index].name));
    }
    out += "</thead>\n";
  }
  const std::size_t shown = std::min(rows.size(), rows_at_first);
  for (const Table::Row& row : rows.first(shown)) write_row(out, classes, row, ids);
  out += "</table></div><script type=text/plain>";
  for (const Table::Row& row : rows.subspan(shown)) write_row(out, classes, row, ids);
  out += "</script></div>\n";
}

}  // namespace weir::report::page
