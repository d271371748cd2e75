#include "host/address.hpp"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/ether.h>

#include <cstring>
#include <memory>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/descriptor.hpp"
#include "core/lower_case.hpp"

namespace weir::host {
namespace {

Address address_from(int (*query)(int, sockaddr*, socklen_t*), int socket) {
  sockaddr_in6 raw{};
  socklen_t length = sizeof raw;
  checked(query(socket, reinterpret_cast<sockaddr*>(&raw), &length), "the connection was lost");
  return {reinterpret_cast<sockaddr*>(&raw), length};
}

}  // namespace

Address::Address(const sockaddr* address, socklen_t length) {
  std::memcpy(&storage_, address, std::min<std::size_t>(length, sizeof storage_));
  if (family() == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&storage_.v6.sin6_addr)) {
    storage_.v4 = {AF_INET, storage_.v6.sin6_port, {storage_.v6.sin6_addr.s6_addr32[3]}, {}};
  }
}

std::vector<Address> Address::resolve(std::string name, int family) {
  if (name.starts_with('[') && name.ends_with(']')) name = name.substr(1, name.size() - 2);
  if (std::ranges::count(name, ':') == 1) {
    throw InputError(fmt::format("\"{}\" is not a host; give the port with --port", name));
  }
  const addrinfo hints{.ai_family = family, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(name.c_str(), nullptr, &hints, &found); error != 0) {
    if (error == EAI_ADDRFAMILY)
      throw InputError(fmt::format("\"{}\" is of the other IP version", name));
    throw MeasureError(fmt::format("cannot resolve \"{}\": {}", name, gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  std::vector<Address> addresses;
  for (; found != nullptr; found = found->ai_next) {
    addresses.emplace_back(found->ai_addr, found->ai_addrlen);
  }
  return addresses;
}

std::optional<Address> Address::parse(const std::string& text) {
  std::array<std::byte, 16> bytes{};
  const bool v6 = text.find(':') != std::string::npos;
  if (inet_pton(v6 ? AF_INET6 : AF_INET, text.c_str(), bytes.data()) != 1) return std::nullopt;
  return of_bytes(std::span{bytes}.first(v6 ? 16 : 4));
}

Address Address::of_bytes(std::span<const std::byte> bytes) {
  Address address;
  const bool v6 = bytes.size() == sizeof(in6_addr);
  address.storage_.any.sa_family = v6 ? AF_INET6 : AF_INET;
  if (v6) {
    std::memcpy(&address.storage_.v6.sin6_addr, bytes.data(), sizeof(in6_addr));
  } else if (bytes.size() == sizeof(in_addr)) {
    std::memcpy(&address.storage_.v4.sin_addr, bytes.data(), sizeof(in_addr));
  }
  return address;
}

Address Address::local_of(int socket) { return address_from(getsockname, socket); }

// Unlike getpeername(), this answers after a reset too, when the peer's last words can still be
// read.
Address Address::peer_of(int socket) {
  const auto query = [](int descriptor, sockaddr* raw, socklen_t* length) {
    // It takes no length but the address's own.
    return getsockname(descriptor, raw, length) != 0
               ? -1
               : getsockopt(descriptor, SOL_SOCKET, SO_PEERNAME, raw, length);
  };
  return address_from(query, socket);
}

socklen_t Address::raw_size() const {
  return family() == AF_INET ? sizeof storage_.v4 : sizeof storage_.v6;
}

std::span<const std::byte> Address::bytes() const {
  if (family() == AF_INET) return std::as_bytes(std::span{&storage_.v4.sin_addr, 1});
  return std::as_bytes(std::span{&storage_.v6.sin6_addr, 1});
}

std::uint32_t Address::scope() const {
  return family() == AF_INET6 ? storage_.v6.sin6_scope_id : 0;
}

// Both families keep the port in the same place.
std::uint16_t Address::port() const { return ntohs(storage_.v4.sin_port); }

Address Address::with_port(std::uint16_t port) const {
  Address copy = *this;
  copy.storage_.v4.sin_port = htons(port);
  return copy;
}

bool Address::is_loopback() const {
  if (family() == AF_INET) return bytes().front() == std::byte{127};
  return IN6_IS_ADDR_LOOPBACK(&storage_.v6.sin6_addr);
}

bool Address::is_multicast() const {
  return family() == AF_INET ? IN_MULTICAST(ntohl(storage_.v4.sin_addr.s_addr))
                             : IN6_IS_ADDR_MULTICAST(&storage_.v6.sin6_addr);
}

bool Address::is_wildcard() const {
  return std::ranges::all_of(bytes(), [](std::byte byte) { return byte == std::byte{0}; });
}

bool Address::same_host_as(const Address& other) const {
  return std::ranges::equal(bytes(), other.bytes());
}

std::string Address::text() const {
  std::array<char, NI_MAXHOST> name{};
  getnameinfo(raw(), raw_size(), name.data(), name.size(), nullptr, 0, NI_NUMERICHOST);
  return name.data();
}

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
