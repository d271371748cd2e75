#include "link/control/connection.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <fmt/format.h>

#include "core/printable.hpp"
#include "host/cpu_quota.hpp"
#include "host/cpus.hpp"
#include "host/interfaces.hpp"
#include "host/tcp.hpp"

namespace weir::link::control {
namespace {

/// How often a wait looks at the interrupt flag.
constexpr Seconds wait_slice{0.05};
/// With the longest heartbeat on top, this still fits the least send buffer that TCP starts with.
constexpr int congested_bytes = 4 << 10;
/// Segments larger than any jumbo frame are bounded by the window, and say nothing of the path.
constexpr std::uint64_t largest_real_mtu = 16000;

Instant from_now(Seconds time) { return Clock::get().now() + Clock::get().ticks(time); }

}  // namespace

Connection::Connection(host::Socket socket, std::string peer, const std::atomic<bool>* interrupt)
    : socket_(std::move(socket)),
      ends_{host::Address::local_of(socket_.get()), host::Address::peer_of(socket_.get())},
      peer_(std::move(peer)),
      interrupt_(interrupt) {}

void Connection::tune(Seconds patience) const {
  socket_.try_set(IPPROTO_TCP, TCP_NODELAY, 1);
  // The run's own flood may drop these packets, and TCP would back off for longer and longer.
  socket_.try_set(IPPROTO_TCP, TCP_THIN_LINEAR_TIMEOUTS, 1);
  host::retransmit_often(socket_, patience + silence_limit);
}

Seconds Connection::least_round_trip() const {
  return host::least_round_trip(host::tcp_info_of(socket_));
}

bool Connection::is_congested() const {
  int unacknowledged = 0;
  return ioctl(socket_.get(), SIOCOUTQ, &unacknowledged) == 0 && unacknowledged > congested_bytes;
}

PathEnd Connection::survey_path_end() const {
  PathEnd path_end{.machine_id = host::machine_id(), .cpus = host::usable_cpus()};
  path_end.cpu_quota = host::CpuQuota{}.cores();
  if (const auto route = host::route_to(ends_.peer, &ends_.local)) {
    if (const auto interface = host::interface_at(route->interface)) {
      path_end.interface = interface->name;
      path_end.interface_kind = interface->kind;
    }
  }
  path_end.mtu = mtu();
  return path_end;
}

std::uint64_t Connection::mtu() const {
  const bool v4 = ends_.peer.family() == AF_INET;
  // Failing that, the least that each version of IP must carry.
  const auto of_route =
      static_cast<std::uint64_t>(v4 ? socket_.option(IPPROTO_IP, IP_MTU).value_or(576)
                                    : socket_.option(IPPROTO_IPV6, IPV6_MTU).value_or(1280));
  // A router that clamps the MSS knows of a smaller MTU, of which no ICMP may tell.
  const tcp_info info = host::tcp_info_of(socket_);
  const std::uint64_t mss = host::mss_with_options(info);
  // But the kernel also holds a segment to half of the peer's window.
  if (info.tcpi_snd_wnd > 0 && 2 * mss >= info.tcpi_snd_wnd) return of_route;
  const std::uint64_t full = mss + host::tcp_headers(!v4);
  return mss > 0 && full < largest_real_mtu ? std::min(of_route, full) : of_route;
}

void Connection::send_bytes(std::string_view bytes) {
  const Instant deadline = from_now(silence_limit);
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent >= 0) {
      rest.remove_prefix(static_cast<std::size_t>(sent));
    } else if (!host::would_block()) {
      const std::string problem = describe_errno("lost the connection to " + peer_);
      while (poll()) {  // It may have said why.
      }
      throw MeasureError(problem);
    } else if (Clock::get().now() > deadline) {
      throw_silent();
    } else {
      socket_.wait(POLLOUT, wait_slice);
    }
  }
}

std::optional<Message> Connection::poll() {
  std::optional<Message> message;
  while (!(message = decoder_.next())) {
    std::array<char, 16384> bytes;
    const ssize_t size = ::recv(socket_.get(), bytes.data(), bytes.size(), 0);
    if (size < 0 && host::would_block()) return std::nullopt;
    if (size < 0) throw MeasureError(describe_errno("lost the connection to " + peer_));
    if (size == 0) throw MeasureError(peer_ + " closed the connection");
    decoder_.feed({bytes.data(), static_cast<std::size_t>(size)});
  }
  if (const auto* failure = std::get_if<Failure>(&*message)) {
    const std::string text =
        (quotes_failures_ ? peer_ + " says: " : "") + printable(failure->reason.substr(0, 500));
    if (failure->bad_input) throw InputError(text);
    throw MeasureError(text);
  }
  return message;
}

std::optional<Message> Connection::receive(Seconds timeout) {
  for (const Instant deadline = from_now(timeout);; socket_.wait(POLLIN, wait_slice)) {
    if (auto message = poll()) return message;
    if (interrupted()) throw MeasureError("interrupted before anything was measured");
    if (Clock::get().now() >= deadline) return std::nullopt;
  }
}

Challenge Connection::await_challenge() {
  std::optional<Message> first = receive(wait_slice + 2 * least_round_trip());
  if (first) return as<Challenge>(std::move(first));
  send_bytes(knock());
  return expect<Challenge>();
}

void Connection::throw_silent(Seconds silence) const {
  throw MeasureError(fmt::format("{} has not answered for {:.0f} s", peer_, silence.count()));
}

void Connection::throw_out_of_turn() const {
  throw MeasureError(peer_ + " sent a message out of turn");
}

void Connection::send_failure(const std::exception& error) noexcept {
  try {
    const bool bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
    const std::string frame = encode(Failure{error.what(), bad_input});
    ::send(socket_.get(), frame.data(), frame.size(), MSG_NOSIGNAL);
  } catch (const std::exception&) {
    // The other end will see the connection close.
  }
}

void Connection::linger(Seconds timeout) noexcept {
  ::shutdown(socket_.get(), SHUT_WR);
  for (const Instant deadline = from_now(timeout); Clock::get().now() < deadline;) {
    std::array<char, 4096> ignored;
    const ssize_t size = ::recv(socket_.get(), ignored.data(), ignored.size(), 0);
    if (size == 0 || (size < 0 && !host::would_block())) return;
    socket_.wait(POLLIN, wait_slice);
  }
}

}  // namespace weir::link::control
