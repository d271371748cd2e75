// Whether a run's traffic went through the ports that were asked for.

#include <fmt/format.h>

#include "link/analysis/conditions.hpp"
#include "link/kind/keys.hpp"

namespace weir::link {
namespace {

/// Some drivers fetch a NIC's counters only every two seconds.
constexpr Seconds longest_lag{2.5};

/// A socket's port is asked for by its address: with --bind, or as the HOST. A host that is reached
/// through a router may be entered by any of its ports. Frames have no other way than their port,
/// and mlx5 leaves AF_XDP's out of its counters.
bool may_be_bypassed(const Record& record, Side side, const PortTraffic& port) {
  const TransportTraits& traits = record.plan.traits();
  if (!traits.sockets) return !traits.frames;
  if (record.plan.sockets.mptcp) return false;  // It is meant to take other ways too.
  return side == Side::client ? record.bound : port.faces_peer;
}

/// Why the flow cannot have passed through the port; empty if it may have.
std::string find_bypass(const PortTraffic& port, bool sends, const FlowTotals& totals) {
  if (port.peer_is_local) return "both addresses are this host's, so it went through loopback";
  if (sends && !port.detour.empty()) return "the kernel routed it through " + port.detour;
  const Seconds span = totals.sender.span;
  const double visible = port.lags ? 1 - longest_lag / std::max(span, longest_lag) : 1;
  const std::uint64_t counted = sends ? port.sent_bytes : port.received_bytes;
  if (static_cast<double>(counted) >= visible * static_cast<double>(totals.received.bytes) / 2) {
    return {};
  }
  return fmt::format("{} bytes were delivered, and the port {} {}",
                     format_count(totals.received.bytes), sends ? "sent" : "received",
                     format_count(counted));
}

}  // namespace

void check_ports(Run& run, const Record& record, const Flow& flow, const FlowTotals& totals) {
  const PortKeys& keys = link_keys().port;
  Fields ports;
  bool bypassed = false;
  const bool pulls = flow.queues && flow.queues->pulls();
  for (const Side side : {Side::client, Side::server}) {
    const std::optional<PortTraffic>& port = record.log(side).port;
    if (!port) continue;
    const Field<Fields>& end = side == Side::client ? keys.client : keys.server;
    Fields counts;
    keys.device.set(counts, port->name);
    keys.sent_packets.set(counts, port->sent_packets);
    keys.sent_bytes.set(counts, port->sent_bytes);
    keys.received_packets.set(counts, port->received_packets);
    keys.received_bytes.set(counts, port->received_bytes);
    end.set(ports, std::move(counts));
    if (bypassed || !may_be_bypassed(record, side, *port)) continue;
    const std::string why = find_bypass(*port, (side == flow.driver()) != pulls, totals);
    if (why.empty()) continue;
    bypassed = true;
    invalidate(run, fmt::format(
                        "The traffic bypassed the {}'s port {}: {}.{}", end.name, port->name, why,
                        port->peer_is_local ? " To test two ports of one host, give each a network "
                                              "namespace of its own."
                                            : ""));
  }
  if (!ports.empty()) link_keys().ports.set(run, std::move(ports));
}

}  // namespace weir::link
