/// Keeps text from elsewhere (a peer, a file) from acting on a terminal.
#pragma once

#include <string>
#include <string_view>

namespace weir {

/// Replaces control characters, line ends among them, with "?".
inline std::string printable(std::string_view text) {
  std::string safe;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    // U+0080 to U+009F are control characters too.
    const bool high_control = byte == 0xC2 && at + 1 < text.size() && (text[at + 1] & 0xE0) == 0x80;
    if (high_control) ++at;
    safe += high_control || byte < 0x20 || byte == 0x7F ? '?' : text[at];
  }
  return safe;
}

}  // namespace weir
