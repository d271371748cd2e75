/// Works out what regcomp() would spend on an extended regular expression, without calling it.
///
/// regcomp() has no limits and cannot be interrupted. It recurses for each bracket, writes out each
/// repeat, and follows every way that leads from one character to the next.
#pragma once

#include <string>
#include <string_view>

namespace weir::micro {

/// An expression of the same meaning, in which a long list of alternatives is nested in halves:
/// as one list it costs the square of its length. Throws InputError, with a clause such as "is too
/// long", past a limit. Most faults of syntax are left for regcomp() to name.
std::string bounded_pattern(std::string_view pattern);

}  // namespace weir::micro
