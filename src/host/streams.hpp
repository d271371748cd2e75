/// The standard streams, which may be closed, full or no longer read.
///
/// As the library is loaded, it takes the number of each one that is closed, so that no socket or
/// file gets it and receives text that was meant for the terminal. Reading and writing still fail,
/// and programs that this one starts find the stream closed.
#pragma once

#include <string_view>

namespace weir::host {

/// To stderr; false if it could not be written. A reader that has gone raises no signal.
bool print_error(std::string_view text);
/// One line on stderr, after "weir: ".
void complain(std::string_view message);

}  // namespace weir::host
