#include "link/session/return_probe.hpp"

#include <algorithm>
#include <utility>

namespace weir::link {
namespace {

/// A heartbeat is due every half second.
constexpr Seconds overdue_silence{0.65};
/// Each waits for a second.
constexpr std::size_t most_calls = ticks_a_second;

// A proxy on the way takes a connection by itself, but only the server sends a Challenge.
bool was_greeted(const host::Socket& call) {
  char first = 0;
  return call.receive(&first, 1, MSG_PEEK) > 0;
}

bool is_connected(const host::Socket& call) {
  std::array<pollfd, 1> wait{{{call.get(), POLLOUT | POLLRDHUP, 0}}};
  return host::wait_for(wait, Seconds{}) && wait.front().revents == POLLOUT;
}

}  // namespace

std::optional<Seconds> ReturnProbe::time_since_return(Seconds silence) {
  const bool is_silent = silence >= overdue_silence;
  if (!std::exchange(was_silent_, is_silent)) is_back_ = !is_silent;
  if (is_back_) return std::nullopt;
  const bool has_greeting = std::ranges::any_of(calls_, was_greeted);
  if (is_silent && !has_greeting) {
    if (std::ranges::none_of(calls_, is_connected)) call();
    return std::nullopt;
  }
  is_back_ = true;
  calls_.clear();
  // On average a call leaves half a tick after it. Its greeting takes two round trips, and is seen
  // at the tick that follows them.
  return tick_time * (0.5 + (has_greeting ? std::ceil(2 * round_trip_ / tick_time) : 0));
}

void ReturnProbe::call() try {
  if (calls_.size() == most_calls) calls_.pop_front();
  host::Socket socket(ends_.peer.family(), SOCK_STREAM);
  if (socket.try_bind(ends_.local.with_port(0)) == 0 &&
      socket.begin_connect(ends_.peer.raw(), ends_.peer.raw_size()) == 0) {
    calls_.push_back(std::move(socket));
  }
} catch (const MeasureError&) {
  // With no descriptor to spare, the outage lasts until the data resumes.
}

}  // namespace weir::link
