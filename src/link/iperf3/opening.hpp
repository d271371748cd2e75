/// How the ends of iperf3's protocol begin, by which they are told from Weir's.
#pragma once

#include <algorithm>
#include <string_view>

namespace weir::link::iperf3 {

/// A client opens each TCP connection with its cookie: 36 characters, and a zero byte.
inline constexpr std::size_t cookie_size = 37;

inline bool begins_as_client(std::string_view bytes) {
  const auto is_printable = [](char letter) { return letter > ' ' && letter <= '~'; };
  const std::string_view cookie = bytes.substr(0, bytes.find('\0'));
  return bytes.size() >= cookie_size && !cookie.empty() && cookie.size() < cookie_size &&
         std::ranges::all_of(cookie, is_printable);
}

/// It asks for the settings, or is busy.
inline bool begins_as_server(std::string_view bytes) { return bytes == "\x09" || bytes == "\xFF"; }

}  // namespace weir::link::iperf3
