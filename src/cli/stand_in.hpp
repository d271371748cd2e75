/// For commands that stand in for the program that they watch: its streams, its signals and its
/// exit status are the program's, and the report goes to stderr.
#pragma once

#include <span>

#include "cli/delivery.hpp"

namespace weir::cli {

/// --out and its like, and --json.
void declare_stand_in_output(Destination& destination, Arguments& arguments);

/// Whether a word of the command names a file that could be run, which no output may replace.
bool is_program_file(const std::filesystem::path& word);

/// So that Weir's neighbours see the end of their pipes as soon as the program closes them. It does
/// nothing if one of the files that are still to be written may be such a stream.
void let_go_of_streams(std::span<const std::filesystem::path> files);

/// Conceals the result and saves it, or else prints it. False if it could not be written.
bool deliver_aside(const Destination& destination, NamedResult& named);

/// Ends as the program did; but not with 0, unless all `is_saved`.
Exit end_like_the_program(int exit_status, int signal, bool is_saved);

}  // namespace weir::cli
