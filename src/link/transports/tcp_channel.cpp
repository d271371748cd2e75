#include "link/transports/tcp_channel.hpp"

#include <linux/mptcp.h>
#include <linux/sock_diag.h>
#include <sys/sendfile.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "core/printable.hpp"
#include "core/require.hpp"
#include "host/kernel_file.hpp"
#include "host/tcp.hpp"

namespace weir::link {
namespace {

constexpr int least_unsent = 16 << 10;
constexpr double unsent_seconds = 0.02;
/// On average half of this waits, so a run that its window limits loses about 1%.
constexpr double unread_share = 1.0 / 64;
constexpr double unread_seconds = 0.005;
/// A fast link delivers this much at once anyway. A mark of that size then saves no wake-up, and
/// the kernel acknowledges more often while bytes wait: a sender on the same host loses a third.
constexpr double most_unread = 64 << 10;
/// Only a far higher one pays there, for a thread that sleeps and has a window to spare.
constexpr double fast_unread = 512 << 10;
/// The kernel lets a write overrun the send buffer, by an amount that depends on the write's size.
/// Where that buffer is the limit, writes of 1 MiB got from 0.85 to 1.5 times the rate of those of
/// 128 KiB, which iperf3 makes. It takes a long path to be that limit, and on a short one larger
/// writes save the processor.
constexpr std::size_t write_on_long_path = 128 << 10;
constexpr Seconds long_round_trip{0.001};

TcpReading reading_of(const tcp_info& info) {
  using std::chrono::microseconds;
  return {.round_trip = microseconds{info.tcpi_rtt},
          .window_bytes = std::uint64_t{info.tcpi_snd_cwnd} * info.tcpi_snd_mss,
          // tcpi_data_segs_out has 32 bits, which 100 Gbit/s fill in eight minutes.
          .segments = std::max<std::uint64_t>(
              info.tcpi_data_segs_out, info.tcpi_bytes_sent / std::max(info.tcpi_snd_mss, 1U)),
          .retransmits = info.tcpi_total_retrans,
          .window_limited = microseconds{info.tcpi_rwnd_limited},
          .buffer_limited = microseconds{info.tcpi_sndbuf_limited}};
}

std::string congestion_of(const host::Socket& socket) {
  auto name = socket.option_as<std::array<char, 17>>(IPPROTO_TCP, TCP_CONGESTION);
  return name ? name->data() : "";
}

}  // namespace

// A name that is not loaded is never passed on, since the kernel would load a
// module of that name for root.
void set_congestion(const host::Socket& socket, const std::string& name) {
  const auto listed = [](const std::string& list) {
    return host::read_kernel_file("/proc/sys/net/ipv4/tcp_" + list + "_congestion_control");
  };
  const std::string shown = printable(name.substr(0, 20));
  const std::optional<std::string> available = listed("available");
  require(!available || has_word(*available, name),
          fmt::format("the sender has no congestion control \"{0}\", only {1}; modprobe tcp_{0} "
                      "loads one that its kernel knows",
                      shown, available.value_or("")));
  if (setsockopt(socket.get(), IPPROTO_TCP, TCP_CONGESTION, name.data(),
                 static_cast<socklen_t>(name.size())) == 0) {
    return;
  }
  throw InputError(
      describe_errno(fmt::format("the sender cannot use --congestion {}", shown)) +
      (errno == EPERM ? "; add it to its sysctl net.ipv4.tcp_allowed_congestion_control" : ""));
}

// The handshake has fitted the largest window to the buffer of that time.
void fit_window_to_buffer(const host::Socket& socket) {
  if (const auto buffer = socket.option(SOL_SOCKET, SO_RCVBUF)) {
    socket.try_set(IPPROTO_TCP, TCP_WINDOW_CLAMP, *buffer);
  }
}

TcpChannel::TcpChannel(host::Socket connected, const ChannelSetup& setup)
    : StreamChannel(std::move(connected), setup),
      sends_(setup.sends),
      receives_(setup.receives),
      by_clock_(setup.by_clock),
      may_spin_(setup.may_spin),
      is_multipath_(socket().option(SOL_SOCKET, SO_PROTOCOL) == IPPROTO_MPTCP) {
  if (setup.prompt) socket().set(IPPROTO_TCP, TCP_NODELAY, 1, "TCP_NODELAY");
  if (sends_ && !receives_ && !setup.by_clock) set_unsent_limit(least_unsent);
  if (by_clock_ && host::least_round_trip(host::tcp_info_of(socket())) >= long_round_trip) {
    longest_write_ = write_on_long_path;
  }
}

std::size_t TcpChannel::send(Bytes messages) {
  if (is_full_) return 0;
  std::size_t sent = 0;
  for (bool has_room = true; has_room && sent < messages.size();) {
    // The rest of a write that fell short goes first, by itself.
    const Bytes piece = messages.subspan(sent, (messages.size() - sent - 1) % longest_write_ + 1);
    const std::size_t taken = StreamChannel::send(piece);
    has_room = taken == piece.size();
    sent += taken;
  }
  if (sent < messages.size() && unsent_limit_ > 0) fit_unsent_limit();
  return sent;
}

// MSG_ZEROCOPY would be copied after all on loopback and veth, and needs locked memory.
std::size_t TcpChannel::send_from(int file, std::size_t offset, std::size_t size) {
  if (is_full_) return 0;
  auto position = static_cast<off_t>(offset);
  ssize_t sent = sendfile(socket().get(), file, &position, size);
  if (sent < 0 && host::would_block()) sent = 0;
  checked(sent, "the data connection broke");
  if (std::cmp_less(sent, size) && unsent_limit_ > 0) fit_unsent_limit();
  return static_cast<std::size_t>(sent);
}

// The kernel wakes a writer only when a third of its buffer is free. To top it up whenever a wait
// timed out would keep more in flight than any application does: BBR then overflowed a queue that
// it otherwise fits.
void TcpChannel::wait(Await what, Seconds timeout) {
  if (!by_clock_ || what != Await::room) return StreamChannel::wait(what, timeout);
  is_full_ = !socket().wait(POLLOUT, timeout);
}

// A socket buffer can hold many seconds of a slow link. The sender would then run that far ahead,
// and each stream's range would cross the link at another time. So what waits unsent is held to
// 20 ms at the rate so far; what is in flight is not limited.
void TcpChannel::fit_unsent_limit() {
  const tcp_info info = host::tcp_info_of(socket());
  // The kernel counts this time in ticks of up to 4 ms.
  const double mean = static_cast<double>(info.tcpi_bytes_acked) /
                      (static_cast<double>(info.tcpi_busy_time) * 1e-6 + 0.004);
  // In slow start the mean is far behind.
  const double rate = std::max(mean, static_cast<double>(info.tcpi_delivery_rate));
  const double wanted = std::clamp<double>(rate * unsent_seconds, least_unsent, 1 << 30);
  if (std::abs(wanted / unsent_limit_ - 1) > 0.25) set_unsent_limit(static_cast<int>(wanted));
}

void TcpChannel::set_unsent_limit(int bytes) {
  unsent_limit_ = socket().try_set(IPPROTO_TCP, TCP_NOTSENT_LOWAT, bytes) ? bytes : 0;
}

std::optional<std::uint64_t> TcpChannel::subflows() const {
  if (!is_multipath_) return std::nullopt;
  // It fails once the connection has fallen back to TCP.
  const auto info = socket().option_as<mptcp_info>(SOL_MPTCP, MPTCP_INFO);
  return info ? std::optional<std::uint64_t>{info->mptcpi_subflows + 1} : std::nullopt;
}

ChannelCounters TcpChannel::counters() const {
  ChannelCounters counters = StreamChannel::counters();
  counters.overflows = socket().memory({SK_MEMINFO_DROPS});
  counters.subflows = subflows();
  const tcp_info info = host::tcp_info_of(socket());
  counters.tcp = {reading_of(info),
                  congestion_of(socket()),
                  host::least_round_trip(info),
                  info.tcpi_snd_mss,
                  info.tcpi_dsack_dups,
                  info.tcpi_reord_seen,
                  std::max<std::uint64_t>(peer_window_, info.tcpi_snd_wnd)};
  return counters;
}

// What waits behind a lost segment has crossed the link, and can be a round trip's worth: a tenth
// of a run, behind a deep queue. The kernel has no count of it. So it is what the segments held
// beyond the bytes that came in order, within what the socket's memory and its count of segments
// out of order allow. Each closed gap makes that exact again.
std::uint64_t TcpChannel::arrived(const tcp_info& info) {
  const auto bytes_in = [&](std::uint32_t segments) {
    return std::uint64_t{segments} * info.tcpi_rcv_mss;
  };
  const std::uint64_t held =
      std::min({less(last_.held + bytes_in(info.tcpi_data_segs_in - last_.segments),
                     less(info.tcpi_bytes_received, last_.in_order)),
                last_.held + bytes_in(info.tcpi_rcv_ooopack - last_.out_of_order),
                socket().memory({SK_MEMINFO_RMEM_ALLOC}).value_or(0)});
  last_ = {info.tcpi_data_segs_in, info.tcpi_rcv_ooopack, info.tcpi_bytes_received, held};
  return info.tcpi_bytes_received + held;
}

// Waking for each segment is most of what a slow stream costs its receiver. Where the kernel does
// the counting, nothing is lost by waking less often, if what waits takes little of the window.
void TcpChannel::fit_wake_ups(std::uint64_t bytes_a_tick, Seconds round_trip) const {
  const double rate = static_cast<double>(bytes_a_tick) / tick_time.count();
  const double buffer = socket().option(SOL_SOCKET, SO_RCVBUF).value_or(0);
  double bytes = std::min({rate * unread_seconds, buffer * unread_share, most_unread});
  if (rate > fast_bytes_a_second) {
    // As little as half of the buffer is window.
    const double spare = buffer / 2 - 2 * rate * round_trip.count();
    bytes = !may_spin_ && spare >= 2 * fast_unread ? fast_unread : 1;
  }
  socket().try_set(SOL_SOCKET, SO_RCVLOWAT, std::max(static_cast<int>(bytes), 1));
}

// With MPTCP the kernel's account is of the first subflow alone.
Glance TcpChannel::glance() {
  Glance seen = StreamChannel::glance();
  if (sends_ == receives_ || subflows() > 1U) return seen;
  const tcp_info info = host::tcp_info_of(socket());
  if (sends_) {
    seen.tcp = reading_of(info);
    peer_window_ = std::max<std::uint64_t>(peer_window_, info.tcpi_snd_wnd);
  } else if (!is_multipath_ && info.tcpi_bytes_received > 0) {
    if (by_clock_) {
      fit_wake_ups(less(info.tcpi_bytes_received, last_.in_order), host::least_round_trip(info));
    }
    seen.arrived = arrived(info);
  }
  return seen;
}

void TcpChannel::hurry(Seconds patience) {
  const tcp_info info = host::tcp_info_of(socket());
  host::retransmit_often(socket(), patience,
                         std::chrono::microseconds{2 * info.tcpi_rtt + 4 * info.tcpi_rttvar});
}

void TcpChannel::drop_unsent() {
  const sockaddr nowhere{.sa_family = AF_UNSPEC};
  [[maybe_unused]] const int ignored = socket().begin_connect(&nowhere, sizeof nowhere);
}

}  // namespace weir::link
