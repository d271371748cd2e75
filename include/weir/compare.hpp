/// Did this change make it slower? Each function gives runs of kind "comparison", which
/// <weir/report.hpp> prints and stores. docs/compare.md describes the methods.
///
///     const weir::Result result = weir::compare_paths("old/bench", "new/bench");
///     std::fputs(weir::to_console(result).c_str(), stdout);
///     return weir::passes_gate(result) ? 0 : 1;
#pragma once

#include <filesystem>
#include <string>

#include <weir/compare_options.hpp>
#include <weir/report.hpp>

namespace weir {

/// Two benchmark programs, each built on Weir or on Google Benchmark; or two stored results, each a
/// file or a folder. It tells which they are. Throws InputError, or MeasureError if a program is no
/// benchmark or cannot list its cases.
Result compare_paths(const std::filesystem::path& before, const std::filesystem::path& after,
                     const CompareOptions& options = {});

/// Two command lines, by wall time, CPU time and peak memory. Throws InputError.
Result compare_commands(const std::string& before, const std::string& after,
                        const CompareOptions& options = {});

/// Two results that were taken apart, so unpaired. The environment is that of `after`. Throws
/// InputError.
Result compare_results(NamedResult before, NamedResult after, const CompareOptions& options = {});

enum class FailOn {
  regression,    ///< A case that is slower or failed, or unsettled far past the threshold.
  inconclusive,  ///< Also one that was not settled.
  layout,        ///< Also one that only its code's layout has slowed.
};

/// Whether there is a case that both sides have.
bool compared_anything(const Result& result);
/// A comparison that was interrupted, or that compared nothing, does not pass.
bool passes_gate(const Result& result, FailOn fail_on = FailOn::regression);

}  // namespace weir
