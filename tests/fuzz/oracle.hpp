/// What every fuzz target holds the code to. A broken promise is an exception that nothing catches.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <weir/error.hpp>

#include "core/printable.hpp"

namespace weir::fuzz {

inline void expect(bool holds, std::string_view promise) {
  if (!holds) throw std::logic_error("broken promise: " + std::string{promise});
}

/// False if `parse` refuses its input, which it may do only with a `Refusal` that gives a cause.
template <class Refusal = InputError>
bool accepts(const auto& parse) try {
  parse();
  return true;
} catch (const Refusal& refusal) {
  expect(*refusal.what() != '\0', "a refusal gives its cause");
  return false;
}

/// Removes and returns what comes before the first `mark`; all of `text` if there is none.
inline std::string_view take_until(std::string_view& text, std::string_view mark) {
  const std::string_view head = text.substr(0, text.find(mark));
  text.remove_prefix(std::min(head.size() + mark.size(), text.size()));
  return head;
}

/// Parts the files of an input that stands for several.
inline constexpr std::string_view next_file = "\n--\n";

inline void expect_harmless(std::string_view text, std::string_view where) {
  while (!text.empty()) {
    const std::string_view line = take_until(text, "\n");
    if (printable(line) == line) continue;
    expect(false, std::string{where} + " has no control characters: " + printable(line));
  }
}

}  // namespace weir::fuzz
