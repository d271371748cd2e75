/// For names that people may type in any letter case.
#pragma once

#include <string>
#include <string_view>

namespace weir {

/// ASCII letters only, whatever the locale.
inline std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

}  // namespace weir
