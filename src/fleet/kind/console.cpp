// A fleet on the console.

#include <algorithm>

#include "core/printable.hpp"
#include "fleet/kind/figures.hpp"
#include "report/console/views.hpp"
#include "report/text_layout.hpp"

namespace weir::report {
namespace {

constexpr std::size_t line_width = 100;
constexpr std::size_t label_width = 14;
constexpr std::size_t most_findings = 20;
/// Eight hosts' figures fit in 120 columns.
constexpr std::size_t most_hosts_on_console = 8;
constexpr std::size_t name_width = 11;

std::string padding(std::string_view text, std::size_t width) {
  return std::string(width - std::min(width, width_of(text)), ' ');
}

std::string grid_text(const Table& grid) {
  const auto line = [](const std::vector<std::string>& cells) {
    std::string text;
    for (const std::string& cell : cells) {
      const std::string shown = shortened(printable(cell), name_width);
      const std::string space = padding(shown, name_width);
      text += "  " + (text.empty() ? shown + space : space + shown);
    }
    return text + '\n';
  };
  std::vector<std::string> cells;
  for (const Table::Column& column : grid.columns) cells.push_back(column.name);
  cells.front().clear();
  std::string text = '\n' + grid.title + '\n' + line(cells);
  for (const Table::Row& row : grid.rows) {
    std::ranges::transform(row.cells, cells.begin(),
                           [](const Cell& cell) { return cell.text.empty() ? "–" : cell.text; });
    text += line(cells);
  }
  return text;
}

}  // namespace

std::string fleet_view(std::span<const Run> runs) {
  const Run& summary = runs.front();
  std::string text = printable(fleet_title(summary));
  if (summary.status != Status::valid) {
    text += summary.status == Status::failed ? "    FAILED" : "    INVALID";
  }
  text += '\n';
  for (const auto& [label, sentences] : fleet_statements(summary, most_findings)) {
    std::string margin = label + padding(label, label_width);
    for (const std::string& line : wrapped(printable(sentences), line_width - label_width - 2)) {
      text.append("  ").append(margin).append(line) += '\n';
      margin = padding("", label_width);
    }
  }
  if (objects_at(summary.details, "hosts").size() > most_hosts_on_console) return text;
  const HostMap map = host_map_of(summary, pairs_of(runs));
  if (!map.layers.empty()) text += grid_text(grid_of(map, map.layers[map.first_layer]));
  return text;
}

}  // namespace weir::report
