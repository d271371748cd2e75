#include "link/iperf3/test_end.hpp"

#include <sys/resource.h>

#include <thread>

#include "host/tcp.hpp"
#include "link/iperf3/channels.hpp"
#include "link/iperf3/opening.hpp"
#include "link/session/coordinator.hpp"
#include "link/transports/socket_transport.hpp"

namespace weir::link::iperf3 {
namespace {

/// An iperf3 client gives up on the results after 10 s.
constexpr Seconds longest_wait_for_rest{5};
constexpr Seconds look_for_rest{0.0005};
/// Timers that are meant to end together differ by less.
constexpr Seconds same_time{0.001};

/// Nothing for MPTCP, whose account is of its first subflow alone.
std::optional<tcp_info> account_of(int socket) {
  int protocol = 0;
  tcp_info info{};
  socklen_t protocol_size = sizeof protocol;
  socklen_t info_size = sizeof info;
  if (getsockopt(socket, SOL_SOCKET, SO_PROTOCOL, &protocol, &protocol_size) != 0 ||
      protocol != IPPROTO_TCP ||
      getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &info_size) != 0) {
    return std::nullopt;
  }
  return info;
}

SenderState sender_state(const tcp_info& info, Side side) {
  // The kernel counts the client's SYN too.
  const std::uint64_t acknowledged =
      less(info.tcpi_bytes_acked, side == Side::client ? cookie_size + 1 : 0);
  return {.retransmits = info.tcpi_total_retrans,
          .reorderings = info.tcpi_reord_seen,
          .acknowledged = acknowledged,
          .delivered = acknowledged + std::uint64_t{info.tcpi_sacked} * info.tcpi_snd_mss,
          .congestion_window = std::uint64_t{info.tcpi_snd_cwnd} * info.tcpi_snd_mss,
          .peer_window = info.tcpi_snd_wnd,
          .mtu = info.tcpi_pmtu,
          .round_trip = info.tcpi_rtt,
          .round_trip_variation = info.tcpi_rttvar};
}

}  // namespace

TestEnd::TestEnd(const Plan& plan, Side side, const TestSettings& settings,
                 std::vector<host::Socket> sockets, ControlLine& line, Transcript& transcript)
    : plan_(plan),
      side_(side),
      settings_(settings),
      line_(line),
      transcript_(transcript),
      threads_(plan, side, std::vector<LaneKey>(settings.lanes()),
               open_channels(std::move(sockets))),
      is_omitting_(settings.omit > 0),
      opening_(settings.lanes()),
      told_(opening_) {
  log_.drops_at_start = log_.drops_at_window_start = host_drops();
  log_.port = traffic_at(line.connection().ends());
  log_.parameters.resize(plan.flows.size());
}

Channels TestEnd::open_channels(std::vector<host::Socket> sockets) {
  const std::vector<ChannelSetup> lanes = lane_setups(plan_, side_, settings_);
  Channels channels;
  for (host::Socket& socket : sockets) {
    stream_ends_.push_back({socket.get(), host::Address::local_of(socket.get()),
                            host::Address::peer_of(socket.get()),
                            socket.option(SOL_SOCKET, SO_SNDBUF).value_or(0),
                            socket.option(SOL_SOCKET, SO_RCVBUF).value_or(0)});
    channels.push_back(open_channel(std::move(socket), lanes[channels.size()], settings_));
    channels_.push_back(channels.back().get());
  }
  return channels;
}

void TestEnd::send_opening(std::size_t lane, std::string_view bytes) const {
  checked(::send(stream_ends_[lane].socket, bytes.data(), bytes.size(), MSG_NOSIGNAL),
          "cannot open a stream");
}

TestEnd::ProcessTimes TestEnd::process_times() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval time) {
    return std::chrono::seconds{time.tv_sec} + std::chrono::microseconds{time.tv_usec};
  };
  return {seconds(usage.ru_utime), seconds(usage.ru_stime)};
}

HostDrops TestEnd::host_drops() const {
  return settings_.udp ? read_host_drops(line_.connection().ends()) : HostDrops{};
}

Seconds TestEnd::time() const { return Clock::get().seconds(Clock::get().now() - start_); }

bool TestEnd::sends(std::size_t lane) const {
  return settings_.server_sends(lane) == (side_ == Side::server);
}

void TestEnd::start(std::optional<Seconds> planned) {
  planned_ = planned;
  start_ = Clock::get().now();
  times_at_start_ = process_times();
  log_.paused = quota_.paused();
  next_interval_ = transcript_.interval_length();
  take_moment();
  threads_.start(start_);
  transcript_.begin(stream_ends_);
}

StreamTally TestEnd::tally(std::size_t lane) const {
  const Gauges& gauges = threads_.gauges(lane);
  StreamTally seen{time(), (sends(lane) ? gauges.sent_bytes : gauges.received_bytes).get()};
  if (settings_.udp) {
    seen.lost = gauges.missing.get();
    seen.packets = seen.bytes / settings_.block_size + seen.lost;
    seen.reordered = gauges.reordered.get();
    if (gauges.last_jitter.get() >= Seconds{}) seen.jitter = gauges.last_jitter.get();
  } else if (const std::optional<tcp_info> info = account_of(stream_ends_[lane].socket)) {
    if (sends(lane)) seen.tcp = sender_state(*info, side_);
    // What has arrived counts, whether or not a thread has had its turn to read it.
    const std::uint64_t arrived =
        less(info->tcpi_bytes_received, side_ == Side::server ? cookie_size : 0);
    if (!sends(lane)) seen.bytes = std::max(seen.bytes, arrived);
  }
  return seen;
}

Tallies TestEnd::tallies() const {
  Tallies all;
  for (std::size_t lane = 0; lane < settings_.lanes(); ++lane) all.push_back(tally(lane));
  return all;
}

void TestEnd::take_moment() {
  const Seconds now = time();
  const Seconds warmup = plan_.flows.front().warmup;
  const Moment moment{now - warmup, part_, threads_.read(part_)};
  const Tallies seen = tallies();
  if (part_ == RunPart::warmup && now >= warmup) part_ = RunPart::window;
  next_tick_ = tick_time * static_cast<double>(nearest_tick(now) + 1);
  if (on_moment) on_moment(moment, seen);

  const bool receives = settings_.bidirectional || !sends(0);
  std::uint64_t progress = 0;
  for (std::size_t lane = 0; lane < seen.size(); ++lane) {
    if (sends(lane) == receives) continue;
    progress += seen[lane].tcp ? seen[lane].tcp->delivered : seen[lane].bytes;
  }
  if (std::exchange(progress_, progress) != progress) progress_time_ = now;
}

Seconds TestEnd::stalled_for() const {
  const Flow& flow = plan_.flows.front();
  const Seconds gap{flow.rate ? static_cast<double>(flow.streams * flow.burst) / *flow.rate : 0};
  // The last tick has not seen what came since.
  return time() - progress_time_ - gap - tick_time;
}

void TestEnd::end_interval() {
  const Seconds omit{settings_.omit};
  const Tallies seen = tallies();
  transcript_.add_interval(opening_, told_, seen, is_omitting_);
  told_ = seen;
  if (is_omitting_ && seen.front().time >= omit - same_time) {
    is_omitting_ = false;
    opening_ = seen;
    next_interval_ = omit;
  }
  while (next_interval_ <= seen.front().time + same_time) {
    next_interval_ += transcript_.interval_length();
  }
}

std::optional<Cue> TestEnd::advance(Seconds until) {
  Seconds interval_end =
      is_omitting_ ? std::min(next_interval_, Seconds{settings_.omit}) : next_interval_;
  if (planned_ && std::chrono::abs(interval_end - *planned_) < same_time) {
    interval_end += transcript_.interval_length();
  }
  const host::Socket& control = line_.connection().socket();
  std::array<pollfd, 2> waits{{{control.get(), POLLIN, 0}, {threads_.event().get(), POLLIN, 0}}};
  host::wait_for(waits, std::min({until, next_tick_, interval_end}) - time());
  threads_.event().clear();
  if (time() >= next_tick_) take_moment();
  if (time() >= interval_end) end_interval();
  try {
    threads_.check();
  } catch (const MeasureError&) {
    // A broken stream is mostly the first sign of a peer that has left, which explains more.
    control.wait(POLLIN, tick_time);
    if (const std::optional<Cue> cue = line_.poll()) return cue;
    throw;
  }
  return line_.poll();
}

void TestEnd::close() {
  if (part_ == RunPart::after) return;
  threads_.stop();
  take_moment();
  part_ = RunPart::after;
  closing_ = tallies();
  const ProcessTimes now = process_times();
  cpu_.user = 100 * (now.user - times_at_start_.user) / time();
  cpu_.system = 100 * (now.system - times_at_start_.system) / time();
  cpu_.total = cpu_.user + cpu_.system;
  // A sender may be in the middle of a write, and its receiver will count that too.
  while (!threads_.drivers_finished()) std::this_thread::sleep_for(look_for_rest);
  for (std::size_t lane = 0; lane < closing_.size(); ++lane) {
    if (!sends(lane)) continue;
    const StreamTally last = tally(lane);
    closing_[lane].bytes = last.bytes;
    closing_[lane].packets = last.packets;
    // After its end an older client reads on, and waits for the rest of a block.
    if (side_ == Side::server && !settings_.udp) shutdown(stream_ends_[lane].socket, SHUT_WR);
  }
}

void TestEnd::await_stream_rest(const TestResults& peer) {
  const auto is_whole = [&](std::size_t lane) {
    return sends(lane) || closing_[lane].bytes - opening_[lane].bytes >= peer.streams[lane].bytes;
  };
  const Seconds deadline = time() + longest_wait_for_rest;
  for (std::size_t lane = 0; lane < closing_.size(); ++lane) {
    while (!is_whole(lane) && time() < deadline && !line_.connection().interrupted()) {
      std::this_thread::sleep_for(look_for_rest);
      for (std::size_t each = lane; each < closing_.size(); ++each) {
        if (!is_whole(each)) closing_[each] = tally(each);
      }
    }
  }
}

void TestEnd::await_datagram_rest(const TestResults& peer) {
  // The count of bytes is the surer one, but it leaves out the omitted part.
  std::vector<std::uint64_t> sent;
  for (const StreamResult& stream : peer.streams) {
    sent.push_back(settings_.omit > 0 ? stream.packets : stream.bytes / settings_.block_size);
  }
  threads_.expect(sent);
  for (const Seconds deadline = time() + longest_wait_for_rest;;) {
    const bool is_last = threads_.finished() || time() > deadline;
    for (std::size_t lane = 0; lane < closing_.size(); ++lane) {
      if (sends(lane)) continue;
      StreamTally seen = tally(lane);
      if (seen.bytes == closing_[lane].bytes) seen.time = closing_[lane].time;
      closing_[lane] = seen;
    }
    if (is_last) break;
    std::this_thread::sleep_for(look_for_rest);
  }
  for (std::size_t lane = 0; lane < closing_.size() && settings_.omit == 0; ++lane) {
    if (sends(lane)) continue;
    const std::uint64_t tail = less(sent[lane], closing_[lane].packets);
    closing_[lane].packets += tail;
    closing_[lane].lost += tail;
  }
}

void TestEnd::await_rest(const TestResults& peer) {
  if (settings_.udp) {
    await_datagram_rest(peer);
  } else if (settings_.is_counted() && settings_.omit == 0 && side_ == Side::server) {
    await_stream_rest(peer);
  }
}

EndLog TestEnd::finish() {
  threads_.cut();
  transcript_.add_last_interval(opening_, told_, closing_, is_omitting_);
  log_.paused = quota_.paused() - log_.paused;
  log_.lanes = threads_.take_logs();
  log_.drops_at_close = host_drops();
  log_.port = growth(log_.port, traffic_at(line_.connection().ends()));
  return std::move(log_);
}

TestResults TestEnd::results() const {
  TestResults own{.cpu = cpu_};
  for (std::size_t lane = 0; lane < closing_.size(); ++lane) {
    const StreamTally& from = opening_[lane];
    const StreamTally& to = closing_[lane];
    own.streams.push_back({.bytes = to.bytes - from.bytes,
                           .time = to.time - from.time,
                           .packets = to.packets,
                           .lost = to.lost,
                           .omitted_packets = from.packets,
                           .omitted_lost = std::min(from.lost, to.lost),
                           .jitter = to.jitter});
    if (to.tcp) {
      own.streams.back().retransmits =
          to.tcp->retransmits - from.tcp.value_or(SenderState{}).retransmits;
    }
  }
  // The counters of a channel of datagrams are its thread's.
  if (!settings_.udp)
    own.congestion = channels_.front()->counters().tcp.value_or(TcpCounters{}).congestion;
  return own;
}

}  // namespace weir::link::iperf3
