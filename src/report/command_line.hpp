/// The command that reproduces a run, as it is typed.
#pragma once

#include <string>

#include <weir/run.hpp>

namespace weir::report {

/// One line, quoted for a shell; empty if the run has no command.
std::string command_line(const Run& run);
/// Likewise, the one that takes only this run again, and saves nothing: its output file may be the
/// very input of the report that shows it.
std::string rerun_command(const Run& run);

}  // namespace weir::report
