#include "link/frames/addressing.hpp"

#include <sstream>
#include <thread>

#include <fmt/format.h>

#include "core/require.hpp"
#include "host/interfaces.hpp"
#include "link/transports/socket_transport.hpp"

namespace weir::link::frames {
namespace {

using host::Address;

std::optional<Address> parse_option(const std::string& text, std::string_view option, int family) {
  if (text.empty()) return std::nullopt;
  const std::optional<Address> address = Address::parse(text);
  require(address.has_value(), fmt::format("{} takes an IP address, not \"{}\"", option, text));
  require(address && address->family() == family,
          fmt::format("{} is {}, but the control connection is IPv{}; they must agree", option,
                      text, family == AF_INET ? 4 : 6));
  return address;
}

/// RFC 2544 and RFC 5180 keep these for benchmarks.
Address benchmark_address(int family, Side side) {
  const std::string network = family == AF_INET ? "198.18.0." : "2001:2::";
  return Address::resolve(network + (side == Side::client ? "1" : "2"), family).front();
}

}  // namespace

Identity choose_identity(const PortFacts& port, const EndSetup& setup) {
  const int family = setup.ends.local.family();
  const auto asked = parse_option(setup.device.data_address, "--data-address", family);
  Identity identity{.station = {port.mac, asked.value_or(benchmark_address(family, setup.side))},
                    .gateway = parse_option(setup.device.gateway, "--gateway", family)};
  for (const host::Subnet& own : host::own_subnets().value_or(std::vector<host::Subnet>{})) {
    if (own.interface != port.interface) continue;
    const bool wanted = own.address.same_host_as(asked.value_or(setup.ends.local));
    const bool will_do =
        !asked && !identity.is_kernels && own.address.family() == family && !own.is_link_local;
    if (!wanted && !will_do) continue;
    // Only the control connection knows the scope of a link-local address.
    identity.station.address = wanted && !asked ? setup.ends.local : own.address;
    identity.is_kernels = true;
  }
  require(port.sees_all || identity.is_kernels || !asked,
          fmt::format("--data-address must be an address of {}, since the kernel answers ARP there",
                      port.name));
  require(!identity.gateway || (port.sees_all && !identity.is_kernels),
          fmt::format("{} goes by the kernel's routes, so it takes no --gateway", port.name));
  return identity;
}

host::Socket reserve_port(const Address& address, std::optional<PortRange> range) {
  return on_free_port(address, range, [&] {
    host::Socket socket(address.family(), SOCK_DGRAM);
    socket.set(SOL_SOCKET, SO_RCVBUF, 1, "the receive buffer");
    return socket;
  });
}

host::Mac kernel_next_hop(std::uint32_t interface, const host::Socket& socket, const Station& peer,
                          const std::function<void()>& check) {
  const Address source = Address::local_of(socket.get());
  const auto route = host::route_to(peer.address, &source, interface);
  if (!route || route->is_local || route->interface != interface) return peer.mac;
  // A known neighbour may stand in for the peer, as with proxy ARP.
  if (!route->gateway) return host::neighbour(interface, peer.address).value_or(peer.mac);

  std::optional<host::Mac> router;
  unsigned attempts = 0;
  retry_for(setup_timeout - Seconds{1}, [&] {
    check();
    router = host::neighbour(interface, *route->gateway);
    // An empty datagram makes the kernel look for the router, and needs no privilege.
    if (!router && attempts++ % 256 == 0) {
      sendto(socket.get(), nullptr, 0, 0, peer.address.raw(), peer.address.raw_size());
    }
    return router.has_value();
  });
  if (router) return *router;
  throw MeasureError(fmt::format("the router {}, on the way to {}, does not answer",
                                 route->gateway->text(), peer.address.text()));
}

std::string to_text(const Station& station) {
  return fmt::format("{} {} {}", host::hardware_text(station.mac),
                     Address::of_bytes(station.address.bytes()).text(), station.address.port());
}

Station parse_station(const std::string& text, int family) {
  std::string mac_text;
  std::string address_text;
  std::uint16_t port = 0;
  std::istringstream{text} >> mac_text >> address_text >> port;
  const auto mac = host::parse_mac(mac_text);
  const auto address = Address::parse(address_text);
  if (!mac || !address || address->family() != family || port == 0) {
    throw MeasureError("the peer sent the wrong addresses for the streams");
  }
  return {*mac, address->with_port(port)};
}

bool retry_for(Seconds limit, const std::function<bool()>& attempt) {
  const Clock& clock = Clock::get();
  const Instant deadline = clock.now() + clock.ticks(limit);
  while (!attempt()) {
    if (clock.now() > deadline) return false;
    std::this_thread::sleep_for(accept_slice);
  }
  return true;
}

}  // namespace weir::link::frames
