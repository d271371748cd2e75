/// IP and Ethernet addresses.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace weir::host {

/// IPv4 or IPv6, with a port.
class Address {
 public:
  Address() = default;
  /// An IPv4 address that comes mapped into IPv6 becomes plain IPv4.
  Address(const sockaddr* address, socklen_t length);

  /// `family` may be AF_UNSPEC. Throws MeasureError if the name is unknown.
  static std::vector<Address> resolve(std::string name, int family);
  /// Digits only: it asks no name server.
  static std::optional<Address> parse(const std::string& text);
  /// From what bytes() gives.
  static Address of_bytes(std::span<const std::byte> bytes);
  static Address local_of(int socket);
  static Address peer_of(int socket);

  [[nodiscard]] int family() const { return storage_.any.sa_family; }
  [[nodiscard]] const sockaddr* raw() const { return &storage_.any; }
  [[nodiscard]] socklen_t raw_size() const;
  /// 4 or 16 bytes, in network order.
  [[nodiscard]] std::span<const std::byte> bytes() const;
  /// The interface of a link-local IPv6 address, or 0.
  [[nodiscard]] std::uint32_t scope() const;

  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] Address with_port(std::uint16_t port) const;

  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] bool is_multicast() const;
  /// 0.0.0.0 or ::.
  [[nodiscard]] bool is_wildcard() const;
  [[nodiscard]] bool same_host_as(const Address& other) const;
  /// Without the port.
  [[nodiscard]] std::string text() const;

 private:
  union Storage {
    sockaddr_in6 v6;
    sockaddr_in v4;
    sockaddr any;
  } storage_{};
};

/// An Ethernet address.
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
