// The report in GitHub's Markdown. Users' text appears only in table cells, after a heading's
// marks or a label, and in fenced blocks, so it can never begin a block of its own.

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "core/lower_case.hpp"
#include "core/node.hpp"
#include "report/model/report.hpp"
#include "report/one_line.hpp"

namespace weir {
namespace report {
namespace {

bool is_markup(std::string_view text, std::size_t at) {
  const auto is_letter = [&](std::size_t index) {
    return index < text.size() && std::isalnum(static_cast<unsigned char>(text[index])) != 0;
  };
  switch (text[at]) {
    case '_':
      return !is_letter(at - 1) || !is_letter(at + 1);
    case ':':  // This and the next would make a link.
      return text.substr(at).starts_with("://");
    case '.':
      return text.substr(0, at).ends_with("www");
    default:
      return std::string_view{"\\`*[]|~$#"}.find(text[at]) != std::string_view::npos;
  }
}

/// The length of the mention, issue number or e-mail address that begins at `at`, or 0. GitHub
/// links those even after a backslash, but not in a code span.
std::size_t reference_at(std::string_view text, std::size_t at) {
  const auto is_part = [&](char byte) {
    return std::isalnum(static_cast<unsigned char>(byte)) != 0 ||
           std::string_view{"@#._+-/"}.find(byte) != text.npos;
  };
  if (at > 0 && is_part(text[at - 1])) return 0;
  const std::string_view word{text.begin() + at,
                              std::find_if_not(text.begin() + at, text.end(), is_part)};
  const auto is_digit = [](char byte) { return byte >= '0' && byte <= '9'; };
  for (std::size_t index = 0; index + 1 < word.size(); ++index) {
    const bool is_issue = word[index] == '#' || (word[index] == '-' && index >= 2 &&
                                                 lower_case(word.substr(index - 2, 2)) == "gh");
    if (word[index] == '@' || (is_issue && is_digit(word[index + 1]))) {
      return word.find_last_not_of('.') + 1;
    }
  }
  return 0;
}

std::string markdown_text(std::string_view raw) {
  const std::string text = one_line(raw);
  std::string safe;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (const std::size_t size = reference_at(text, at); size > 0) {
      safe += '`' + text.substr(at, size) + '`';
      at += size - 1;
      continue;
    }
    if (text[at] == '<' || text[at] == '>' || text[at] == '&') {
      safe += text[at] == '<' ? "&lt;" : text[at] == '>' ? "&gt;" : "&amp;";
      continue;
    }
    if (is_markup(text, at)) safe += '\\';
    safe += text[at];
  }
  return safe;
}

std::string text_of(const Cell& cell) {
  if (cell.text.empty()) return "–";
  return cell.spread.empty() ? markdown_text(cell.text)
                             : markdown_text(cell.text) + ' ' + cell.spread;
}

/// No line of it can close the fence: a command that begins with a backtick is quoted.
void write_commands(std::string& out, const Table& table) {
  out += "```sh\n";
  for (const Table::Row& row : table.rows) {
    out += fmt::format("# {}\n{}\n", one_line(row.cells.front().text),
                       one_line(row.cells.back().text));
  }
  out += "```\n\n";
}

/// The title of what is folded is Weir's own text.
std::string opening(std::string_view marks, const std::string& title, bool folded) {
  if (folded) return fmt::format("<details><summary>{}</summary>\n\n", markdown_text(title));
  return title.empty() ? "" : fmt::format("{} {}\n\n", marks, markdown_text(title));
}

std::string_view closing(bool folded) { return folded ? "</details>\n\n" : ""; }

void write_markdown_table(std::string& out, const Table& table) {
  out += opening("###", table.title, table.folded);
  if (table.columns.back().content == Table::Content::command) return write_commands(out, table);
  const bool has_notes =
      std::ranges::any_of(table.rows, [](const Table::Row& row) { return !row.notes.empty(); });
  std::string rule;
  for (const Table::Column& column : table.columns) {
    out += "| " + markdown_text(column.name) + ' ';
    rule += column.content == Table::Content::figure ? "|--:" : "|---";
  }
  out += has_notes ? "| Notes |\n" + rule + "|---|\n" : "|\n" + rule + "|\n";
  for (const Table::Row& row : table.rows) {
    // Markdown goes into pull requests, and this tells outsiders much about a site.
    const bool is_private = row.cells.front().text.ends_with("kernel.command_line");
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
      out += "| ";
      out += index >= row.cells.size() ? "the same"
             : index > 0 && is_private ? "not shown"
                                       : text_of(row.cells[index]);
      if (index == 0 && !row.mark.empty()) out += fmt::format(" **({})**", row.mark);
      out += ' ';
    }
    if (has_notes) out += "| " + markdown_text(join_known(row.notes, " ")) + ' ';
    out += "|\n";
  }
  out += '\n';
  out += closing(table.folded);
}

Table headline_table(const std::vector<Headline>& headlines) {
  const bool has_inputs = !headlines.front().figures.front().input.empty();
  Table table{
      .columns = {{"Headline"}, {"Figure", Table::Content::figure}, {"Details"}, {"Measured on"}}};
  if (has_inputs) table.columns.insert(table.columns.begin() + 1, {"Input"});
  for (const Headline& headline : headlines) {
    for (const Headline::Figure& figure : headline.figures) {
      std::vector<Cell> cells{
          {headline.title},
          figure.value,
          {join_known({figure.ratio, figure.beside, join_known(figure.cautions, " ")}, "; ")},
          {join_known({figure.conditions, figure.basis}, "; ")}};
      if (has_inputs) cells.insert(cells.begin() + 1, {figure.input});
      table.rows.push_back({std::move(cells)});
    }
  }
  return table;
}

std::string markdown_of(const Report& report) {
  std::string out = fmt::format("# Performance report: {}\n\n", markdown_text(report.title));
  if (!report.warning.empty()) out += fmt::format("**{}**\n\n", markdown_text(report.warning));
  out += report.summary + "\n\n";
  if (!report.headlines.empty()) write_markdown_table(out, headline_table(report.headlines));
  for (const Section& section : report.sections) {
    out += opening("##", section.title, section.folded);
    if (!section.introduction.empty()) out += markdown_text(section.introduction) + "\n\n";
    for (const auto& [label, text] : section.statements) {
      out += fmt::format("**{}.** {}\n\n", label, markdown_text(text));
    }
    for (const Table& table : section.tables) write_markdown_table(out, table);
    out += closing(section.folded);
  }
  return out + fmt::format("---\n\n{}\n\nMade by Weir {}.\n", report.key, version());
}

}  // namespace
}  // namespace report

std::string to_markdown(std::span<const NamedResult> inputs) {
  return report::markdown_of(report::build_report(inputs));
}

}  // namespace weir
