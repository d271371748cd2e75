/// What the console says of a run of any kind.
#pragma once

#include <string>

#include <weir/run.hpp>

namespace weir::report {

/// `text` with the status on its first line, so that the figures cannot be copied without it, and
/// then the notes and the verdict.
std::string with_status_and_notes(const Run& run, std::string text);

}  // namespace weir::report
