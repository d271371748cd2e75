// A fleet on the console.

#include "fleet/kind/views.hpp"
#include "report/console/run.hpp"
#include "report/console/table.hpp"
#include "report/one_line.hpp"
#include "report/text_layout.hpp"

namespace weir::fleet {
namespace {

constexpr std::size_t label_width = 14;
constexpr std::size_t most_findings = 20;
/// Eight hosts' figures fit in 120 columns, if no name is wider than a figure.
constexpr std::size_t most_hosts_on_console = 8;
constexpr std::size_t name_width = 11;

}  // namespace

std::string fleet_console(const report::ConsoleBlock& block) {
  const Run& summary = block.runs.front();
  // The notes and the verdict are among the statements.
  std::string text = report::with_status_and_notes({.status = summary.status},
                                                   report::one_line(fleet_title(summary)) + '\n');
  text += report::labelled_lines(fleet_statements(summary, most_findings), label_width);
  if (fleet_kind().hosts.node(summary).list().size() > most_hosts_on_console) return text;
  const PairTable pairs = pairs_of(block.runs);
  report::HostMap map = host_map_of(summary, pairs);
  for (std::string& name : map.hosts) name = report::shortened(name, name_width);
  const std::string grid = report::console_table(grid_of(map, pairs), {.indent = 2});
  return grid.empty() ? text : text + '\n' + grid;
}

}  // namespace weir::fleet
