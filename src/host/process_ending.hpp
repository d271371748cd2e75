/// How a program ended, in sentences for a note or an error.
#pragma once

#include <string>

#include "host/process.hpp"

namespace weir::host {

/// "It was ended by signal 11 (Segmentation fault)." `timeout_setting` names what sets the
/// time-out.
std::string describe_ending(const ProcessResult& ended, const ProcessOptions& options,
                            std::string_view timeout_setting);

/// A program inherits the token, and may print its environment when it fails.
std::string without_token(std::string text);

/// " It said: ...", with the start and the end of `errors` on one line; empty if it is blank.
std::string last_words(const std::string& errors);

}  // namespace weir::host
