/// Values to and from JSON text. The JSON library's header stays behind this one.
#pragma once

#include <string>
#include <string_view>

#include <weir/value.hpp>

namespace weir::json {

inline constexpr std::size_t max_depth = 64;
inline constexpr std::size_t max_keys = 4096;

/// Strict JSON; bytes that are not UTF-8 become U+FFFD. An `indent` of -1 gives one line.
std::string write(const Value& value, int indent = -1);

/// Throws InputError for bad syntax, a repeated key, nesting deeper than max_depth, or an object of
/// more than max_keys keys.
Value read(std::string_view text);

}  // namespace weir::json
