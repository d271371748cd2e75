/// Turns a user's options into a plan: every default is decided here, as a pure function.
#pragma once

#include "core/node.hpp"
#include "link/control/messages.hpp"

namespace weir::link {

/// What is known about the link. Before connecting, the most generous path stands in for it, so
/// that bad options are refused without any traffic.
struct Path {
  control::PathEnd client{.mtu = 65536};
  control::PathEnd server{.mtu = 65536};
  bool ipv6 = false;
  bool to_another_host = false;
  /// See the Plan's.
  Seconds round_trip{};
  Seconds least_round_trip{};
  bool translated = false;
  /// Other runs into the server's machine start at the same time.
  bool is_incast = false;
  /// The server's --max-rate.
  std::optional<BitRate> max_rate;

  /// No network lies between the ends, so nothing stays on the way.
  [[nodiscard]] bool is_in_memory() const { return client.interface_kind == "loopback"; }
  /// The most UDP payload that needs no fragments.
  [[nodiscard]] std::uint64_t largest_datagram() const;
  [[nodiscard]] bool same_machine() const;
  [[nodiscard]] const control::PathEnd& end_at(Side side) const {
    return side == Side::client ? client : server;
  }
};

/// A server tells of its --max-rate in its environment, so that a result keeps it too.
inline constexpr const char* max_rate_key = "max_rate_bits_per_second";
std::optional<BitRate> max_rate_in(Node server_environment);

/// The payload of a full frame. On loopback, whose MTU no wire has, what Ethernet would carry.
std::uint64_t usual_size(const LinkOptions& options, const Path& path);

/// These throw InputError.
Plan plan_throughput(const LinkOptions& options, const Path& path);
Plan plan_latency(const LatencyOptions& options, const Path& path);

/// Whether offloaded buffers that leave through such an interface become separate packets.
bool splits_segments(std::string_view interface_kind);

}  // namespace weir::link
