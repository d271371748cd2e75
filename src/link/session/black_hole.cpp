#include "link/session/black_hole.hpp"

#include <sys/ioctl.h>

#include <algorithm>

#include <fmt/format.h>

#include "host/new_task.hpp"
#include "host/tcp.hpp"

namespace weir::link {
namespace {

/// Three rounds of so many tell apart 4096 sizes.
constexpr std::uint64_t sizes_a_round = 16;
/// Chance loss can send the search back a round.
constexpr int max_rounds = 6;
/// On top of four round trips. TCP can repair one chance loss in that time.
constexpr Seconds echo_patience{0.4};

bool passes(std::uint64_t mss, const Dial& dial) try {
  control::Connection connection = dial(mss);
  // Or the kernel would go on trying after the close.
  connection.socket().try_set_to(SOL_SOCKET, SO_LINGER, linger{1, 0});
  connection.await_challenge();
  connection.send(control::SizeProbe{std::string(mss, ' ')});
  connection.expect<control::SizeProbe>(echo_patience + 4 * connection.least_round_trip());
  return true;
} catch (const std::runtime_error&) {
  return false;
}

std::uint64_t full_segment(const control::Connection& connection) {
  const std::uint64_t headers = host::tcp_headers(connection.ends().peer.family() == AF_INET6);
  return std::min<std::uint64_t>(less(connection.mtu(), headers), control::jumbo_bytes);
}

/// The server was only slow, and now waits for the client. A word that it has given up is shorter.
bool has_long_answer(const control::Connection& connection) {
  constexpr int longest_failure = 512;
  int bytes = 0;
  return ioctl(connection.socket().get(), FIONREAD, &bytes) == 0 && bytes > longest_failure;
}

/// The largest of `sizes` that passes, or 0.
std::uint64_t largest_passing(std::vector<std::uint64_t> sizes, const Dial& dial) {
  {
    std::vector<std::jthread> threads;
    for (std::uint64_t& size : sizes) {
      threads.push_back(host::start_thread<std::jthread>([&size, &dial] {
        if (!passes(size, dial)) size = 0;
      }));
    }
  }
  return std::ranges::max(sizes);
}

}  // namespace

MtuError::MtuError(std::uint64_t passing, std::uint64_t assumed, bool ipv6, Direction way)
    : MeasureError(fmt::format(
          "the path has an MTU black hole: packets of {0} B pass{3}, but larger ones, up to the "
          "{1} B "
          "that the ends assume, vanish without an ICMP message, so TCP hangs on it. Let that ICMP "
          "through, clamp the MSS, or set the ends' MTU to {0}; to measure it as it is, give --mss "
          "{2}",
          passing, assumed, passing - host::tcp_headers(ipv6),
          way == Direction::both      ? ""
          : way == Direction::forward ? " to the server"
                                      : " from the server")),
      mtu(passing),
      mss(passing - host::tcp_headers(ipv6)),
      direction(way) {}

bool MtuError::spares(const Plan& plan) const {
  const Role other_way = direction == Direction::reverse ? Role::forward : Role::reverse;
  return direction != Direction::both &&
         std::ranges::all_of(plan.flows, [&](const Flow& flow) { return flow.role == other_way; });
}

bool passes_full_segments(const control::Connection& stuck, const Dial& dial) {
  return passes(full_segment(stuck), dial);
}

std::optional<std::uint64_t> find_black_hole(const control::Connection& stuck, const Dial& dial) {
  const std::uint64_t full = full_segment(stuck);
  if (full <= min_mss || stuck.ends().peer.is_loopback() || passes(full, dial)) return std::nullopt;
  // `low` has passed, and `high` has failed once. Each round tries that again.
  std::uint64_t low = min_mss - 1;
  std::uint64_t high = full;
  for (int round = 0; round < max_rounds; ++round) {
    if (has_long_answer(stuck)) return std::nullopt;
    const std::uint64_t step = (high - low + sizes_a_round - 1) / sizes_a_round;
    std::vector<std::uint64_t> sizes{high};
    for (std::uint64_t size = low + step; size < high; size += step) sizes.push_back(size);
    low = std::max(low, largest_passing(std::move(sizes), dial));
    if (low < min_mss || low == full) return std::nullopt;
    if (low < high && step == 1) break;
    high = low == high ? full : std::min(low + step, high);
  }
  return low + host::tcp_headers(stuck.ends().peer.family() == AF_INET6);
}

}  // namespace weir::link
