/// Chooses cases by a user's regular expression, at a bounded cost.
///
/// A filter is a POSIX extended expression that some part of a name must match. "-" before it
/// negates it, and "" or "all" takes every name.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weir::micro {

/// The indices of the names that pass. Throws InputError if the filter is no regular expression,
/// or is over a limit.
std::vector<std::size_t> choose(std::span<const std::string_view> names, std::string_view filter);

/// Gives the filter back, or refuses it as choose() would before it looks at a name.
std::string parse_filter(const std::string& typed);

/// An expression that matches just this text.
std::string literal_pattern(std::string_view text);
/// A filter that matches this name alone.
inline std::string exact_filter(std::string_view name) { return '^' + literal_pattern(name) + '$'; }

/// An expression of the same meaning, in which a long list of alternatives is nested in halves:
/// as one list it costs the square of its length. Throws InputError, with a clause such as "is too
/// long", past a limit. Most faults of syntax are left for regcomp() to name.
std::string bounded_pattern(std::string_view pattern);

}  // namespace weir::micro
