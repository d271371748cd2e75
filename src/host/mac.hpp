/// An Ethernet address.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace weir::host {

using Mac = std::array<std::byte, 6>;

/// The first six of `bytes`.
inline Mac mac_at(std::span<const std::byte> bytes) {
  Mac mac{};
  std::ranges::copy(bytes.first(mac.size()), mac.begin());
  return mac;
}

/// "02:fc:00:00:00:01", for a hardware address of any length.
std::string hardware_text(std::span<const std::byte> bytes);
std::optional<Mac> parse_mac(const std::string& text);

}  // namespace weir::host
