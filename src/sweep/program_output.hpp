/// What someone else's benchmark printed, as runs.
#pragma once

#include <string_view>
#include <vector>

#include <weir/run.hpp>

namespace weir::sweep {

inline constexpr std::size_t max_program_metrics = 1000;

/// Reads Google Benchmark's JSON, a Weir result document, or lines like "TX done: packets=5". Lines
/// give one nameless run of kind "program". Throws InputError if there is no figure to be had.
std::vector<Run> read_program_output(std::string_view output);

/// The runs of a suite that says which of its cases failed or are invalid; none for any other
/// output.
std::vector<Run> read_failed_suite(std::string_view output);

}  // namespace weir::sweep
