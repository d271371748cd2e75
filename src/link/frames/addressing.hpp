/// Which IP address a port of frames goes by, and where the kernel would send its frames.
#pragma once

#include "host/socket.hpp"
#include "link/frames/port.hpp"

namespace weir::link::frames {

struct Identity {
  Station station;
  /// The kernel has this address on the port's interface, so it does ARP and knows the routes.
  bool is_kernels = false;
  /// From --gateway.
  std::optional<host::Address> gateway;
};

/// --data-address; or one of the interface's, that of the control connection first; or else one
/// from the ranges kept for benchmarks, which serves on a cable or a switch. Throws InputError.
Identity choose_identity(const PortFacts& port, const EndSetup& setup);

/// A socket on a free UDP port. It is never read: it keeps others off the port, and keeps a kernel
/// that sees the frames too from answering each with an ICMP error.
host::Socket reserve_port(const host::Address& address, std::optional<PortRange> range);

/// The first hop to `peer` through `interface`. If the kernel knows no other, the peer itself.
/// `socket` is bound to the port's address. Throws MeasureError if a router does not answer.
host::Mac kernel_next_hop(std::uint32_t interface, const host::Socket& socket, const Station& peer,
                          const std::function<void()>& check);

/// A station as Endpoint::addresses() gives it, and back. Throws MeasureError.
std::string to_text(const Station& station);
Station parse_station(const std::string& text, int family);

/// Calls `attempt` every accept_slice until it is true, which it returns, or `limit` has passed.
bool retry_for(Seconds limit, const std::function<bool()>& attempt);

}  // namespace weir::link::frames
