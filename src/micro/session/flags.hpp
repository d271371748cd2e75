/// The flags of a suite, each declared once: for the command line, the environment and the help.
#pragma once

#include "core/command_words.hpp"
#include "micro/session/options.hpp"

namespace weir::micro {

inline constexpr const char* filter_flag = "--benchmark_filter";

/// They set `options`, which must outlast them.
Arguments suite_flags(Options& options);

/// As sort_words(). In Google's dialect a --force with no --out is the program's own flag.
SortedWords sort_suite_words(const Arguments& flags, std::span<const std::string> words,
                             Dialect dialect);

/// Those of `weir compare` that a suite has too, for its alternatives, after a `prefix`.
void declare_comparison(Arguments& arguments, const std::string& prefix, CompareOptions& options);

}  // namespace weir::micro
