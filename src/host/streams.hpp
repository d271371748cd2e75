/// The standard streams, which may be closed, full or no longer read.
///
/// As the library is loaded, it takes the number of each one that is closed, so that no socket or
/// file gets it and receives text that was meant for the terminal. Reading and writing still fail,
/// and programs that this one starts find the stream closed.
#pragma once

#include <string_view>

namespace weir::host {

inline constexpr std::string_view clear_line = "\r\033[K";

/// To stderr; false if it could not be written. A reader that has gone raises no signal.
bool print_error(std::string_view text);
/// One line on stderr, after "weir: ".
void complain(std::string_view message);

/// Whether `descriptor` is a terminal that understands escape sequences, by TERM.
bool takes_escapes(int descriptor);
/// The same, unless NO_COLOR is set and not empty.
bool takes_color(int descriptor);

}  // namespace weir::host
