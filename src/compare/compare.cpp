// Tells what the two sides are, and hands them to the method that suits them.

#include <weir/compare.hpp>

#include <algorithm>

#include <fmt/format.h>

#include "compare/command/comparison.hpp"
#include "compare/kind/comparison.hpp"
#include "compare/paired.hpp"
#include "compare/programs.hpp"
#include "core/require.hpp"

namespace weir {

namespace fs = std::filesystem;

Result compare_paths(const fs::path& before, const fs::path& after, const CompareOptions& options) {
  compare::check(options);
  require(options.prepare.empty() && !options.ignore_failure,
          "--prepare and --ignore-failure are for --commands");
  const fs::path old_program = compare::program_at(before);
  const fs::path new_program = compare::program_at(after);
  if (old_program.empty() && new_program.empty()) {
    NamedResult old_result{before, load_result(before, Keep::figures)};
    return compare_results(std::move(old_result), {after, load_result(after, Keep::figures)},
                           options);
  }
  require(!old_program.empty() && !new_program.empty(),
          fmt::format("\"{}\" is a program and \"{}\" is not; give two programs or two results",
                      (old_program.empty() ? after : before).string(),
                      (old_program.empty() ? before : after).string()));
  return compare::labelled(compare::compare_programs({old_program, new_program}, options), before,
                           after);
}

Result compare_commands(const std::string& before, const std::string& after,
                        const CompareOptions& options) {
  require(options.prepare.size() <= 2, "give --prepare once for both commands, or once for each");
  compare::Both<TimedCommand> commands{{{before}, {after}}};
  if (!options.prepare.empty()) {
    commands[0].prepare = options.prepare.front();
    commands[1].prepare = options.prepare.back();
  }
  return compare::compare_timed(commands, {.ignore_failure = options.ignore_failure}, options)
      .result;
}

bool compared_anything(const Result& result) {
  return std::ranges::any_of(result.runs, [](const Run& run) {
    return compare::comparison_kind().has(run) && !compare::comparison_kind().presence.of(run);
  });
}

bool passes_gate(const Result& result, FailOn fail_on) {
  const auto fails = [&](const Run& run) {
    using enum compare::CaseOutcome;
    if (!compare::comparison_kind().has(run)) return false;
    const compare::CaseOutcome outcome = compare::outcome_of(run);
    return outcome == failed || outcome == slower || shared_details().cut_short.of(run) ||
           compare::comparison_kind().far_past.of(run) ||
           (outcome == inconclusive && fail_on == FailOn::inconclusive) ||
           (outcome == layout && fail_on == FailOn::layout &&
            compare::comparison_kind().ratio.of(run) > 1);
  };
  return compared_anything(result) && std::ranges::none_of(result.runs, fails);
}

}  // namespace weir
