#include "host/mac.hpp"

#include <netinet/ether.h>

#include <fmt/format.h>

#include "core/lower_case.hpp"

namespace weir::host {

std::string hardware_text(std::span<const std::byte> bytes) {
  const std::span numbers{reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()};
  return fmt::format("{:02x}", fmt::join(numbers, ":"));
}

std::optional<Mac> parse_mac(const std::string& text) {
  ether_addr address{};
  if (ether_aton_r(text.c_str(), &address) == nullptr) return std::nullopt;
  const Mac mac = mac_at(std::as_bytes(std::span{address.ether_addr_octet}));
  // The C library lets a digit be missing, and ignores one too many at the end.
  return hardware_text(mac) == lower_case(text) ? std::optional{mac} : std::nullopt;
}

}  // namespace weir::host
