/// What a suite's stored command, which is that of the whole suite, says about one of its runs.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <weir/run.hpp>

namespace weir::micro {

/// The program and its own arguments, without the flags that every suite takes.
std::vector<std::string> program_words(const Run& run);

/// A suite's command for the cases of these names alone, which writes no file.
std::vector<std::string> command_for_cases(std::span<const std::string_view> names,
                                           std::span<const std::string> words);
std::vector<std::string> function_command(const Run& run, std::vector<std::string> words);

}  // namespace weir::micro
