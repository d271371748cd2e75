/// The flags of a suite, each declared once: for the command line, the environment and the help.
#pragma once

#include "core/command_words.hpp"
#include "micro/session/options.hpp"

namespace weir::micro {

inline constexpr const char* filter_flag = "--benchmark_filter";

/// They set `options`, which must outlast them.
Arguments suite_flags(Options& options);

/// As sort_words(), and Weir's flags may also be written as --weir_in_process or --weir-in-process.
/// With `own_main` they must be, and every other word that Google Benchmark would leave is left.
SortedWords sort_suite_words(const Arguments& flags, std::span<const std::string> words,
                             Dialect dialect, bool own_main);

/// It needs its "%": other tools read a bare 0.5 as 0.5%, and a gate at 50% would pass nearly
/// anything.
double parse_threshold(const std::string& typed);

/// Those of `weir compare` that a suite has too, for its alternatives, after a `prefix`.
void declare_comparison(Arguments& arguments, const std::string& prefix, CompareOptions& options);

}  // namespace weir::micro
