// The one list of the kinds of run.

#include <algorithm>
#include <array>

#include "compare/kind/keys.hpp"
#include "fleet/kind/csv.hpp"
#include "fleet/kind/keys.hpp"
#include "fleet/kind/pairs.hpp"
#include "link/kind/keys.hpp"
#include "link/kind/summary.hpp"
#include "micro/kind/command.hpp"
#include "micro/kind/console.hpp"
#include "micro/kind/keys.hpp"
#include "pipeline/kind/views.hpp"
#include "report/console/run.hpp"
#include "report/console/views.hpp"
#include "report/kinds.hpp"
#include "report/views/views.hpp"

namespace weir::report {
namespace {

std::string link_console(const ConsoleBlock& block) {
  const Run& run = block.runs.front();
  if (run.status == Status::failed) return "";
  if (link::throughput_kind().has(run)) return with_status_and_notes(run, throughput_view(run));
  if (link::capacity_kind().has(run)) return with_status_and_notes(run, capacity_view(run));
  return latency_lists(run, block.options) +
         with_status_and_notes(run, latency_view(run, block.options));
}

}  // namespace

std::span<const KnownKind> known_kinds() {
  static const std::array kinds{
      KnownKind{
          .keys = compare::comparison_kind(),
          .view = view_comparison,
          .lead =
              [](Report& report, const Measurements& all) {
                if (report.inputs.size() == 1)
                  lead_with_comparison(report, report.inputs[0].result, all);
              },
          .console =
              [](const ConsoleBlock& block) {
                return comparison_view({block.environment, {block.runs.begin(), block.runs.end()}});
              },
          .printed_together = true,
          .csv = {{{"comparison.",
                    [](const Run& run) {
                      return compare::comparison_kind().has(run) ? Node{run.details} : Node{};
                    }}}}},

      KnownKind{.keys = link::throughput_kind(),
                .view = view_throughput,
                .console = link_console,
                .summary = link::throughput_summary,
                .peer = link::server_of},
      KnownKind{.keys = link::capacity_kind(),
                .view = view_capacity,
                .console = link_console,
                .summary = link::capacity_summary,
                .peer = link::server_of},
      KnownKind{.keys = link::latency_kind(),
                .view = view_latency,
                .console = link_console,
                .summary = link::latency_summary,
                .peer = link::server_of},

      KnownKind{.keys = micro::micro_kind(),
                .view = view_micro,
                .console = [](const ConsoleBlock& block) { return suite_view(block.runs); },
                .printed_together = true,
                .command = micro::function_command},

      KnownKind{.keys = pipeline::pipeline_kind(),
                .view = pipeline::view_pipelines,
                .console = pipeline::print_pipeline,
                .csv = pipeline::pipeline_csv()},

      KnownKind{
          .keys = fleet::fleet_kind(),
          .view = [](Report& report, const Measurements&) { view_fleets(report, report.inputs); },
          .console = [](const ConsoleBlock& block) { return fleet_view(block.runs); },
          .csv = fleet_csv_form(),
          .is_part = is_pair},
  };
  return kinds;
}

const KnownKind* find_kind(std::string_view name) {
  const std::span<const KnownKind> kinds = known_kinds();
  const auto found =
      std::ranges::find(kinds, name, [](const auto& kind) { return kind.keys.name; });
  return found != kinds.end() ? &*found : nullptr;
}

bool is_part_of_another(const Run& run) {
  return std::ranges::any_of(known_kinds(), [&](const KnownKind& kind) {
    return kind.is_part != nullptr && kind.is_part(run);
  });
}

}  // namespace weir::report
