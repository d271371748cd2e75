#include "host/mac.hpp"

#include <netinet/ether.h>

#include <fmt/format.h>

namespace weir::host {

std::string hardware_text(std::span<const std::byte> bytes) {
  const std::span numbers{reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()};
  return fmt::format("{:02x}", fmt::join(numbers, ":"));
}

std::optional<Mac> parse_mac(const std::string& text) {
  ether_addr address{};
  if (text.size() != 17 || ether_aton_r(text.c_str(), &address) == nullptr) return std::nullopt;
  return mac_at(std::as_bytes(std::span{address.ether_addr_octet}));
}

}  // namespace weir::host
