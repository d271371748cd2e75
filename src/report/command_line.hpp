/// The command that reproduces a run, as it is typed.
#pragma once

#include <string>

#include <weir/run.hpp>

namespace weir::report {

/// One line, quoted for a shell.
std::string shell_line(const std::vector<std::string>& words);
/// The line that takes only this run again; empty if it has no command. It saves nothing: its
/// output file may be the very input of the report that shows it.
std::string rerun_command(const Run& run);

}  // namespace weir::report
