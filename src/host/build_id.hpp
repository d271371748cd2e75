/// Tells one build of a program from another.
#pragma once

#include <string>

namespace weir::host {

/// The GNU build id of this process's executable, in hexadecimal; empty if it was linked with none.
std::string build_id();

}  // namespace weir::host
