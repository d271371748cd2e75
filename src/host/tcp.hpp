/// The kernel's account of a TCP connection.
#pragma once

#include <linux/tcp.h>

#include <algorithm>
#include <chrono>

#include "host/socket.hpp"

namespace weir::host {

/// All zero if the kernel will not tell.
inline tcp_info tcp_info_of(const Socket& socket) {
  return socket.option_as<tcp_info>(IPPROTO_TCP, TCP_INFO).value_or(tcp_info{});
}

/// Zero until one has been measured.
inline Seconds least_round_trip(const tcp_info& info) {
  return std::chrono::microseconds{info.tcpi_min_rtt == ~0U ? 0 : info.tcpi_min_rtt};
}

/// The bytes of a packet that are not part of its MSS.
constexpr std::uint64_t tcp_headers(bool ipv6) { return ipv6 ? 60 : 40; }

/// The MSS as it was agreed, of which time stamps take a part.
inline std::uint64_t mss_with_options(const tcp_info& info) {
  return info.tcpi_snd_mss + ((info.tcpi_options & TCPI_OPT_TIMESTAMPS) != 0 ? 12U : 0U);
}

/// From Linux 6.15, it tries again every second, or every `gap` if that is longer, where TCP would
/// double its wait each time. The connection then breaks after `lasting` without an answer.
inline void retransmit_often(const Socket& socket, Seconds lasting, Seconds gap = {}) {
  constexpr int longest_gap_option = 44;  // TCP_RTO_MAX_MS.
  const auto in_ms = [](Seconds time) {
    return static_cast<int>(std::clamp(time.count() * 1000, 1000.0, 1e9));
  };
  if (socket.try_set(IPPROTO_TCP, longest_gap_option, in_ms(gap))) {
    socket.try_set(IPPROTO_TCP, TCP_USER_TIMEOUT, in_ms(lasting));
  }
}

}  // namespace weir::host
