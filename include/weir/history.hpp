/// Comparisons of a git repository's commits, which Weir builds. docs/git.md describes them.
///
///     const weir::BuildRecipe recipe{.build = "make bench", .program = "bench"};
///     const weir::Result result = weir::compare_revisions("main", "", recipe);
///     std::fputs(weir::to_console(result).c_str(), stdout);
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <weir/compare.hpp>
#include <weir/timing.hpp>

namespace weir {

struct BuildRecipe {
  /// A shell line, which runs at the top of a fresh checkout.
  std::string build;
  /// The benchmark program, from the top of that checkout, where it also runs.
  std::filesystem::path program;
  /// A command to time there, in place of a program.
  std::optional<TimedCommand> command;
  CommandOptions running;
  /// Any folder of the repository, which is only read.
  std::filesystem::path repository = ".";
  /// Told of each long step, such as "building 1a2b3c4".
  std::function<void(std::string_view)> on_step;
};

/// Runs of kind "comparison". An empty `after` is the working tree as it is. Throws InputError, or
/// MeasureError if a side does not build.
Result compare_revisions(const std::string& before, const std::string& after,
                         const BuildRecipe& recipe, const CompareOptions& options = {});

/// A run of kind "bisection" for each case that is slower at `bad`; if none is, the comparison of
/// the two. After an interrupt it throws MeasureError, and the same call goes on from there.
Result bisect(const std::string& good, const std::string& bad, const BuildRecipe& recipe,
              const CompareOptions& options = {});

}  // namespace weir
