/// The parts of a report as a terminal's text. Each function takes anyone's text, and makes it
/// safe.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "report/model/report.hpp"

namespace weir::report {

/// Prose wraps here, and a table that may shorten its text fits it.
inline constexpr std::size_t line_width = 100;

struct TableLayout {
  /// The spaces before each row.
  std::size_t indent = 0;
  /// Whether text loses its middle until the lines fit. Otherwise it is kept whole, and one that is
  /// far longer than the rest of its column pushes its own row to the right. No figure is cut.
  bool shortens = false;
};

/// The title, the headings and the rows; nothing if there are no rows.
///
///     Case    Time
///     sort  1.20 µs ±2.1%  [1]
///     find        –        FAILED
///
///     [1] The clock is coarse.
///
/// An empty title has no line, nor have headings that are all empty. A mark of one character stands
/// before its row, in the indent, and a longer one after it. A note is given once, however many
/// rows have it.
std::string console_table(const Table& table, const TableLayout& layout = {});

/// Wrapped; nothing if the text is empty.
std::string paragraph(std::string_view text);

/// Indented, each wrapped beside its label. The labels' column is at least `label_width` wide.
std::string labelled_lines(std::span<const Statement> statements, std::size_t label_width = 11);

}  // namespace weir::report
