#include "report/console/table.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "report/one_line.hpp"
#include "report/text_layout.hpp"

namespace weir::report {
namespace {

constexpr std::size_t column_gap = 2;
/// One long name must not push all figures off the screen.
constexpr std::size_t widest_text = 48;
/// Where all the texts of a column are long, how much wider than the shortest it may be.
constexpr std::size_t widest_slack = 24;
/// Shortened further, a name could not be told from its neighbours.
constexpr std::size_t narrowest_text = 14;

/// A column of the terminal. A figure's interval has one of its own, so that both read down.
struct Strip {
  Table::Content content = Table::Content::text;
  std::size_t gap = column_gap;
  /// The heading, and then one for each row.
  std::vector<std::string> texts;
  std::size_t width = 0;
};

void measure(Strip& strip, bool shortens) {
  std::size_t shortest = SIZE_MAX;
  for (const std::string& text : std::span{strip.texts}.subspan(1)) {
    strip.width = std::max(strip.width, width_of(text));
    shortest = std::min(shortest, width_of(text));
  }
  if (strip.content != Table::Content::figure) {
    strip.width =
        std::min(strip.width, std::max(widest_text, shortens ? 0 : shortest + widest_slack));
  }
  strip.width = std::max(strip.width, width_of(strip.texts.front()));
}

std::vector<Strip> strips_of(const Table& table, bool shortens) {
  std::vector<Strip> strips;
  for (std::size_t at = 0; at < table.columns.size(); ++at) {
    const auto& [name, content] = table.columns[at];
    Strip values{content, at == 0 ? 0 : column_gap, {one_line(name)}};
    Strip spreads{Table::Content::figure, 1, {""}};
    for (const Table::Row& row : table.rows) {
      const Cell cell = at < row.cells.size() ? row.cells[at] : Cell{" "};
      const bool is_absent = cell.text.empty() && content == Table::Content::figure;
      values.texts.push_back(is_absent ? "–" : one_line(cell.text));
      spreads.texts.push_back(one_line(cell.spread));
    }
    measure(values, shortens);
    measure(spreads, shortens);
    for (std::string& spread : spreads.texts) spread = padded(spread, spreads.width);
    strips.push_back(std::move(values));
    if (spreads.width > 0) strips.push_back(std::move(spreads));
  }
  return strips;
}

/// Takes from the widest text until a line fits.
void shorten(std::vector<Strip>& strips, std::size_t room) {
  const auto spare = [](const Strip& strip) {
    return strip.content == Table::Content::text ? strip.width : 0;
  };
  std::size_t total = 0;
  for (const Strip& strip : strips) total += strip.gap + strip.width;
  for (; total > room; --total) {
    Strip& widest = *std::ranges::max_element(strips, {}, spare);
    if (spare(widest) <= narrowest_text) break;
    --widest.width;
  }
  for (Strip& strip : strips) {
    if (spare(strip) == 0) continue;
    for (std::string& text : strip.texts) text = shortened(text, strip.width);
  }
}

std::string cells_of(const std::vector<Strip>& strips, std::size_t line) {
  std::string text;
  for (const Strip& strip : strips) {
    const std::string& cell = strip.texts[line];
    text.append(strip.gap, ' ');
    text += strip.content == Table::Content::figure
                ? padded("", strip.width - width_of(cell)) + cell
                : padded(cell, strip.width);
  }
  return text;
}

/// A terminal has no grey row, so the status is in capitals.
std::string loud(std::string mark) {
  for (const auto& [word, capitals] :
       {std::pair<std::string_view, const char*>{"invalid", "INVALID"}, {"failed", "FAILED"}}) {
    if (const std::size_t at = mark.find(word); at != std::string::npos) {
      mark.replace(at, word.size(), capitals);
    }
  }
  return mark;
}

std::string ended(std::string line) { return line.erase(line.find_last_not_of(' ') + 1) + '\n'; }

/// The first line begins with `label`, and the others hang under the first one's text.
std::string hanging(std::string label, std::string_view text) {
  const std::size_t margin = width_of(label);
  std::string lines;
  for (const std::string& line :
       wrapped(one_line(text), line_width - std::min(margin, widest_text))) {
    lines += ended(padded(std::exchange(label, ""), margin) + line);
  }
  return lines;
}

}  // namespace

std::string console_table(const Table& table, const TableLayout& layout) {
  if (table.rows.empty()) return "";
  const auto has_sign = [](const Table::Row& row) { return width_of(row.mark) == 1; };
  const std::size_t indent =
      std::max(layout.indent, std::ranges::any_of(table.rows, has_sign) ? column_gap : 0);
  std::vector<Strip> strips = strips_of(table, layout.shortens);
  if (layout.shortens) shorten(strips, line_width - indent);

  std::string text = paragraph(table.title);
  const std::string headings = ended(padded("", indent) + cells_of(strips, 0));
  if (headings != "\n") text += headings;
  std::string notes;
  std::map<std::string_view, std::string> labels;
  for (std::size_t at = 0; at < table.rows.size(); ++at) {
    const Table::Row& row = table.rows[at];
    const std::string mark = one_line(row.mark);
    std::string line = padded(has_sign(row) ? mark : "", indent) + cells_of(strips, at + 1) + "  ";
    if (!has_sign(row) && !mark.empty()) line += loud(mark) + "  ";
    for (const std::string& note : row.notes) {
      const auto [label, is_new] =
          labels.try_emplace(note, '[' + std::to_string(labels.size() + 1) + ']');
      line += label->second;
      if (is_new) notes += label->second + ' ' + one_line(note) + '\n';
    }
    text += ended(std::move(line));
  }
  return notes.empty() ? text : text + '\n' + notes;
}

std::string paragraph(std::string_view text) { return hanging("", text); }

std::string labelled_lines(std::span<const Statement> statements, std::size_t label_width) {
  for (const Statement& one : statements)
    label_width = std::max(label_width, width_of(one.label) + 1);
  std::string lines;
  for (const auto& [label, text] : statements) {
    lines += hanging("  " + padded(one_line(label), label_width), text);
  }
  return lines;
}

}  // namespace weir::report
