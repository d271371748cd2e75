/// What `weir iperf3 -s` asks of a server beyond its options.
#pragma once

#include "link/iperf3/channels.hpp"
#include "link/iperf3/transcript.hpp"

namespace weir::link::iperf3 {

struct ServerFront {
  OutputStyle style;
  ConnectionChoices connections;
  /// For a client that names none.
  std::optional<std::uint64_t> cpu;
  bool only_ipv6 = false;
  /// For both directions together, as a mean over `rate_span`.
  std::optional<BitRate> total_rate;
  Seconds rate_span{5};
  /// A test with no time of its own is refused too.
  std::optional<Seconds> longest_test;
  /// Called on a client's thread, once it has a place and once it has gone.
  std::function<void()> on_begin;
  std::function<void()> on_end;
};

}  // namespace weir::link::iperf3
