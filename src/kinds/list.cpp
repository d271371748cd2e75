// The one list of the kinds of run.

#include <algorithm>
#include <array>

#include "compare/kind/comparison.hpp"
#include "compare/kind/keys.hpp"
#include "fleet/kind/views.hpp"
#include "history/kind/views.hpp"
#include "link/diagnosis/kind/keys.hpp"
#include "link/diagnosis/kind/views.hpp"
#include "link/kind/keys.hpp"
#include "link/kind/views.hpp"
#include "micro/kind/command.hpp"
#include "micro/kind/console.hpp"
#include "micro/kind/keys.hpp"
#include "micro/kind/view.hpp"
#include "pipeline/kind/views.hpp"
#include "profile/kind/views.hpp"
#include "report/kinds.hpp"
#include "timing/kind/views.hpp"

namespace weir::report {

std::span<const KnownKind> known_kinds() {
  static const std::array kinds{
      KnownKind{.keys = compare::comparison_kind(),
                .view = compare::view_comparison,
                .lead = compare::lead_with_comparison,
                .console = compare::comparison_console,
                .printed_together = true,
                .command = micro::alternatives_command,
                .csv = compare::comparison_csv_form(),
                .is_about_results = true},
      KnownKind{.keys = history::bisection_kind(),
                .view = history::view_bisections,
                .console = history::bisections_console,
                .printed_together = true,
                .csv = history::bisection_csv_form(),
                .is_about_results = true},

      KnownKind{.keys = link::diagnosis::diagnosis_kind(),
                .view = link::diagnosis::view_diagnoses,
                .console = link::diagnosis::diagnosis_console,
                .peer = link::server_of},
      KnownKind{.keys = link::throughput_kind(),
                .view = link::view_throughput,
                .console = link::throughput_console,
                .csv = link::drops_csv_form(),
                .summary = link::throughput_summary,
                .peer = link::server_of},
      KnownKind{.keys = link::capacity_kind(),
                .view = link::view_capacity,
                .console = link::capacity_console,
                .summary = link::capacity_summary,
                .peer = link::server_of},
      KnownKind{.keys = link::latency_kind(),
                .view = link::view_latency,
                .console = link::latency_console,
                .summary = link::latency_summary,
                .peer = link::server_of},

      KnownKind{.keys = micro::micro_kind(),
                .view = view_micro,
                .console = [](const ConsoleBlock& block) { return suite_view(block.runs); },
                .printed_together = true,
                .command = micro::function_command,
                .command_saves_nothing = true,
                .summary = function_summary,
                .noise_of_one_run = micro::noise_of_one_run,
                .is_skipped = micro::is_skipped},

      KnownKind{.keys = timing::command_kind(),
                .view = timing::view_commands,
                .console = timing::commands_console,
                .printed_together = true,
                .samples_repeat = true},

      KnownKind{.keys = pipeline::pipeline_kind(),
                .view = pipeline::view_pipelines,
                .console = pipeline::print_pipeline,
                .csv = pipeline::pipeline_csv(),
                .bad_ending = &pipeline::pipeline_kind().exit_status},

      KnownKind{.keys = profile::profile_kind(),
                .view = profile::view_profiles,
                .console = profile::print_profile,
                .csv = profile::profile_csv(),
                .bad_ending = &profile::profile_kind().exit_status},

      KnownKind{.keys = fleet::fleet_kind(),
                .view = fleet::view_fleets,
                .lead = fleet::lead_with_fleets,
                .console = fleet::fleet_console,
                .csv = fleet::fleet_csv_form(),
                .is_part = fleet::is_pair,
                .failed_parts = fleet::dead_pairs_of,
                .bad_ending = &fleet::fleet_kind().unfinished},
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

bool is_about_results(const Result& result) {
  return !result.runs.empty() && std::ranges::all_of(result.runs, [](const Run& run) {
    const KnownKind* kind = find_kind(run.kind);
    return kind != nullptr && kind->is_about_results;
  });
}

}  // namespace weir::report
