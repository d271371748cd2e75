/// How a program ended, in sentences for a note or an error.
#pragma once

#include <string>

#include "host/process.hpp"

namespace weir::host {

/// "It was ended by signal 11 (Segmentation fault)." `timeout_setting` names what sets the
/// time-out.
std::string describe_ending(const ProcessResult& ended, const ProcessOptions& options,
                            std::string_view timeout_setting);

/// " It said: ...", with the start and the end of its stderr on one line and credentials masked;
/// empty if that is blank.
std::string last_words(const ProcessResult& ended, const ProcessOptions& options);

}  // namespace weir::host
