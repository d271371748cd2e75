#include "link/analysis/advice.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "link/plan.hpp"

namespace weir::link {
namespace {

/// What TCP may grow a buffer to on a stock host, at the least.
constexpr std::uint64_t stock_tcp_buffer = 4 << 20;
/// Enough for 1 Gbit/s over 100 ms.
constexpr std::uint64_t ample_tcp_buffer = 32 << 20;

/// A power of two that is at least twice `granted`, and `least`.
std::uint64_t larger_than(std::uint64_t granted, std::uint64_t least) {
  constexpr std::uint64_t most = (max_socket_buffer + 1) / 2;
  return std::bit_ceil(std::clamp(2 * std::min(granted, most), least, most));
}

std::string tcp_advice(std::optional<std::uint64_t> asked, std::uint64_t granted,
                       std::string_view end, const std::string& command) {
  if (!asked) return fmt::format("On the {}, run {}; or try more --streams.", end, command);
  if (granted < stock_tcp_buffer)
    return "Leave out --socket-buffer, so that the kernel can grow it.";
  return fmt::format(
      "At both ends, run sysctl -w net.core.rmem_max={0} net.core.wmem_max={0}, and then give "
      "--socket-buffer {0}.",
      larger_than(granted, ample_tcp_buffer));
}

std::string fixed_buffer_advice(std::uint64_t size, std::string_view end,
                                std::string_view setting) {
  return fmt::format("Give --socket-buffer {0}, with sysctl net.core.{1} at least {0} on the {2}.",
                     size, setting, end);
}

}  // namespace

std::string tcp_rmem_command(std::uint64_t granted) {
  return fmt::format("sysctl -w net.ipv4.tcp_rmem=\"4096 131072 {}\"",
                     larger_than(granted, ample_tcp_buffer));
}

std::string tcp_wmem_command(std::uint64_t granted) {
  return fmt::format("sysctl -w net.ipv4.tcp_wmem=\"4096 16384 {}\"",
                     larger_than(granted, ample_tcp_buffer));
}

std::string window_advice(std::optional<std::uint64_t> asked, std::uint64_t granted) {
  return tcp_advice(asked, granted, "receiver", tcp_rmem_command(granted));
}

std::string send_buffer_advice(std::optional<std::uint64_t> asked, std::uint64_t granted) {
  return tcp_advice(asked, granted, "sender", tcp_wmem_command(granted));
}

std::string overflow_advice(std::optional<std::uint64_t> asked, std::uint64_t granted) {
  // The kernel grants twice what is asked, unless it caps it.
  if (const std::uint64_t wanted = asked.value_or(usual_udp_buffer);
      granted < 2 * wanted && wanted >= usual_udp_buffer) {
    return fmt::format("On the receiver, run sysctl -w net.core.rmem_max={}.", wanted);
  }
  return fixed_buffer_advice(larger_than(granted, usual_udp_buffer), "receiver", "rmem_max");
}

std::string unix_buffer_advice(std::uint64_t granted) {
  return fixed_buffer_advice(larger_than(granted, stock_tcp_buffer), "sender", "wmem_max");
}

}  // namespace weir::link
