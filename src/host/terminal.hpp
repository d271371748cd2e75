/// What a terminal may be sent besides plain text.
#pragma once

namespace weir::host {

/// Whether `descriptor` is a terminal that understands escape sequences, by TERM.
bool takes_escapes(int descriptor);
/// The same, unless NO_COLOR is set and not empty.
bool takes_color(int descriptor);

}  // namespace weir::host
