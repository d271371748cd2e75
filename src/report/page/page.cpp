// The report as one page that needs no other file.

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "report/page/assets.hpp"
#include "report/page/markup.hpp"

namespace weir {
namespace report::page {
namespace {

/// Replaces each {{name}} of `pattern`, in one pass: what is put in is never searched.
std::string fill(std::string_view pattern,
                 const std::map<std::string_view, std::string_view>& slots) {
  std::string out;
  for (std::size_t open = 0; (open = pattern.find("{{")) != std::string_view::npos;) {
    const std::size_t close = pattern.find("}}", open);
    out += pattern.substr(0, open);
    out += slots.at(pattern.substr(open + 2, close - open - 2));
    pattern.remove_prefix(close + 2);
  }
  return out += pattern;
}

/// The id of the first row that shows `subject`, or else of the first such section; or nothing.
std::string target_of(const Report& report, const Run* subject, RowIds& ids) {
  if (subject == nullptr) return "";
  for (const Section& section : report.sections) {
    for (const Table& table : section.tables) {
      const auto row = std::ranges::find(table.rows, subject, &Table::Row::subject);
      if (row == table.rows.end()) continue;
      return ids.try_emplace(&*row, fmt::format("r{}", ids.size() + 1)).first->second;
    }
  }
  const auto section = std::ranges::find(report.sections, subject, &Section::subject);
  if (section == report.sections.end()) return "";
  return fmt::format("s{}", section - report.sections.begin() + 1);
}

void write_figure(std::string& out, const Headline::Figure& figure, std::string_view target) {
  out += fmt::format("<div><p class=input>{}</p><p class=value>", escaped(figure.input));
  write_cell(out, figure.value);
  out += fmt::format("</p><p class=ratio>{}</p><p class=beside>{}</p>", escaped(figure.ratio),
                     escaped(figure.beside));
  for (const std::string& caution : figure.cautions) {
    out += fmt::format("<p class=caution>{}</p>", escaped(caution));
  }
  out += fmt::format("<div class=conditions><p>{}</p><p>{}</p>{}</div></div>",
                     escaped(figure.conditions), escaped(figure.basis),
                     target.empty() ? "" : fmt::format("<a href=#{}>Details</a>", target));
}

std::string headlines_of(const Report& report, RowIds& ids) {
  std::string out;
  for (const Headline& headline : report.headlines) {
    out += fmt::format("<article><h2>{}</h2>", escaped(headline.title));
    for (const Headline::Figure& figure : headline.figures) {
      write_figure(out, figure, target_of(report, figure.subject, ids));
    }
    out += "</article>\n";
  }
  return out;
}

void write_section(std::string& out, const Section& section, std::size_t number,
                   const RowIds& ids) {
  out += fmt::format("<section id=s{}><h2>{}</h2><p>{}</p>\n", number, escaped(section.title),
                     escaped(section.introduction));
  if (!section.statements.empty()) out += "<dl>";
  for (const auto& [label, text] : section.statements) {
    out += fmt::format("<dt>{}<dd>{}</dd>\n", escaped(label), escaped(text));
  }
  out += section.statements.empty() ? "<div class=charts>" : "</dl><div class=charts>";
  for (const FlowChart& chart : section.flow_charts) write_chart(out, chart);
  for (const HeatMap& map : section.heat_maps) write_chart(out, map);
  for (const HostMap& map : section.host_maps) write_chart(out, map);
  for (const LineChart& chart : section.line_charts) write_chart(out, chart);
  for (const BarChart& chart : section.bar_charts) write_chart(out, chart);
  for (const IntervalChart& chart : section.interval_charts) write_chart(out, chart);
  for (const Flame& flame : section.flames) write_chart(out, flame);
  out += "</div>\n";
  for (const Table& table : section.tables) write_table(out, table, ids);
  out += "</section>\n";
}

std::string page_of(const Report& report) {
  RowIds ids;
  const std::string headlines = headlines_of(report, ids);
  std::string contents;
  std::string sections;
  for (std::size_t index = 0; index < report.sections.size(); ++index) {
    const Section& section = report.sections[index];
    contents += fmt::format("<a href=#s{}>{}</a>", index + 1, escaped(section.title));
    write_section(sections, section, index + 1, ids);
  }
  const bool has_lines = std::ranges::any_of(
      report.sections, [](const Section& section) { return !section.line_charts.empty(); });
  return fill(page_html, {{"title", escaped(report.title)},
                          {"warning", escaped(report.warning)},
                          {"summary", escaped(report.summary)},
                          {"headlines", headlines},
                          {"contents", contents},
                          {"sections", sections},
                          {"key", escaped(report.key)},
                          {"version", version()},
                          {"style", page_css},
                          {"chart_library", has_lines ? chart_library_js : ""},
                          {"charts", charts_js},
                          {"flame_style", flame_css},
                          {"flame", flame_js},
                          {"host_map_style", host_map_css},
                          {"host_map", host_map_js},
                          {"tables", tables_js}});
}

}  // namespace
}  // namespace report::page

std::string to_html(std::span<const NamedResult> inputs) {
  return report::page::page_of(report::build_report(inputs));
}

}  // namespace weir
