/// What a suite's stored command, which is that of the whole suite, says about one of its runs.
#pragma once

#include <string>
#include <vector>

#include <weir/run.hpp>

namespace weir::micro {

/// The program and its own arguments, without the flags that every suite takes.
std::vector<std::string> program_words(const Run& run);

/// The suite's command for this run's function alone, which writes no file.
std::vector<std::string> function_command(const Run& run, std::vector<std::string> words);
/// The same for a comparison of two alternatives that a suite made.
std::vector<std::string> alternatives_command(const Run& run, std::vector<std::string> words);

}  // namespace weir::micro
