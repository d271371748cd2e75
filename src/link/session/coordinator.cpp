#include "link/session/coordinator.hpp"

#include <fmt/format.h>

#include "core/printable.hpp"
#include "host/interfaces.hpp"
#include "host/protocol_counters.hpp"

namespace weir::link {
namespace {

constexpr int ticks_a_heartbeat = 5;
constexpr int ticks_a_port_visit = 10 * ticks_a_second;
/// Time for every thread to wake before the first message is due.
constexpr Seconds head_start{0.002};
/// How long a run may take to drain once it should have ended.
constexpr Seconds drain_limit{60};
/// How long after its end the rest of a stream's range is awaited, on top of two round trips. Past
/// that, the receiver's clock sets the window.
constexpr Seconds range_patience{1};
/// Once a run's time is up, its report is not worth a longer wait for a silent peer.
constexpr Seconds report_patience{10};
/// Some 6 KiB.
constexpr std::size_t max_moments_a_heartbeat = 24;
/// Over six minutes. Only a flood that starves the control connection holds up more.
constexpr std::size_t max_untold_moments = 4096;

/// From an end's start to that of its window. What the server sends reaches the client a round trip
/// after the client's Start.
Seconds time_to_window(const Plan& plan, Side side) {
  const Flow& last = plan.flows.back();
  const bool waits = side == Side::client && last.role == Role::reverse && !last.is_load() &&
                     !plan.traits().datagrams;
  return plan.flows.front().warmup + (waits ? plan.least_round_trip : Seconds{});
}

/// To the microsecond, which halves the length of a heartbeat.
Seconds rounded(Seconds time) { return Seconds{std::round(time.count() * 1e6) / 1e6}; }

}  // namespace

std::optional<PortTraffic> growth(const std::optional<PortTraffic>& before,
                                  std::optional<PortTraffic> after) {
  if (!before || !after) return std::nullopt;
  for (const auto count : {&PortTraffic::sent_packets, &PortTraffic::sent_bytes,
                           &PortTraffic::received_packets, &PortTraffic::received_bytes}) {
    if ((*after).*count < (*before).*count) return std::nullopt;  // The device was reset.
    (*after).*count -= (*before).*count;
  }
  return after;
}

HostDrops read_host_drops(const Ends& ends) {
  HostDrops drops{.protocol = host::protocol_drops(ends.peer.family())};
  if (const auto route = host::route_to(ends.peer, &ends.local)) {
    drops.qdisc = host::qdisc_drops(route->interface);
    host::refresh_counters(host::interface_at(route->interface).value_or(host::Interface{}).name);
    if (const auto interface = host::interface_at(route->interface)) {
      drops.interface_transmit = interface->transmit_drops;
      drops.interface_receive = interface->receive_drops - interface->receive_errors;
      drops.interface_damaged = interface->receive_errors;
    }
  }
  return drops;
}

Coordinator::Coordinator(control::Connection& connection, const Plan& plan, Side side,
                         const Endpoint& endpoint, LaneThreads& threads, const ServerLimits& limits,
                         RunFollower& follower)
    : connection_(connection),
      plan_(plan),
      side_(side),
      endpoint_(endpoint),
      threads_(threads),
      limits_(limits),
      follower_(follower),
      time_(-time_to_window(plan, side)) {
  outcome_.log.drops_at_start = outcome_.log.drops_at_window_start = host_drops();
  outcome_.log.port = port_at_visit_ = endpoint.traffic();
}

Coordinator::Outcome Coordinator::run() {
  try {
    conduct();
  } catch (const MeasureError& error) {
    if (side_ == Side::server) throw;
    connection_.send_failure(error);
    threads_.cut();
    outcome_.server.reset();
    if (outcome_.stop_reason.empty()) outcome_.stop_reason = error.what();
  }
  while (!untold_.empty()) send_heartbeat();
  complete_log();
  return std::move(outcome_);
}

void Coordinator::conduct() {
  const Clock& clock = Clock::get();
  paused_before_window_ = quota_.paused();
  take_moment();
  if (time_ == Seconds{}) part_ = RunPart::window;
  const Instant start = clock.now() + clock.ticks(head_start);
  const Instant window_start = start + clock.ticks(-time_);
  threads_.start(start);
  for (Seconds due = next_moment(); !is_done();) {
    std::array<pollfd, 2> waits{
        {{connection_.socket().get(), POLLIN, 0}, {threads_.event().get(), POLLIN, 0}}};
    host::wait_for(waits, due - clock.seconds(clock.now() - window_start));
    threads_.event().clear();
    time_ = clock.seconds(clock.now() - window_start);

    const bool is_due = time_ >= due;
    if (is_due) {
      take_moment();
      due = next_moment();
    }
    read_messages();
    if (connection_.interrupted()) {
      stop(side_ == Side::client ? "it was interrupted" : "the server was shut down", true);
    }
    announce_progress();
    if (is_due && !is_done()) tick();
  }
}

void Coordinator::complete_log() {
  outcome_.log.paused = quota_.paused() - paused_before_window_;
  outcome_.log.lanes = threads_.take_logs();
  endpoint_.await_counters();
  outcome_.log.drops_at_close = host_drops();
  const std::optional<PortTraffic> port = endpoint_.traffic();
  outcome_.log.port = growth(port_at_visit_, port) ? growth(outcome_.log.port, port) : std::nullopt;
  for (std::size_t flow = 0; flow < plan_.flows.size(); ++flow) {
    outcome_.log.parameters.push_back(endpoint_.parameters(flow));
  }
}

bool Coordinator::is_done() const { return peer_finished_ && told_sent_ && threads_.finished(); }

// On every tenth of a second from the window's start, and at both of its edges.
Seconds Coordinator::next_moment() const {
  const Seconds next = tick_time * static_cast<double>(nearest_tick(time_) + 1);
  if (part_ == RunPart::warmup) return std::min(next, Seconds{});
  const std::optional<Seconds> end = plan_.flows.front().seconds;
  return part_ == RunPart::window && end && time_ < *end ? std::min(next, *end) : next;
}

void Coordinator::take_moment() {
  Moment moment{rounded(time_), part_, threads_.read(part_)};
  follower_.take(side_, moment);
  std::uint64_t bytes = 0;
  for (std::size_t flow = 0; flow < plan_.flows.size(); ++flow) {
    if (!plan_.flows[flow].is_one_sided()) bytes += moment.flows[flow].received_bytes;
    if (std::optional<TcpReading>& tcp = moment.flows[flow].tcp) {
      for (Seconds* time : {&tcp->round_trip, &tcp->window_limited, &tcp->buffer_limited}) {
        *time = rounded(*time);
      }
    }
  }
  if (std::exchange(bytes_from_peer_, bytes) != bytes) ticks_without_life_ = 0;
  if (side_ == Side::server && part_ != RunPart::after) {
    untold_.size() < max_untold_moments ? untold_.push_back(std::move(moment))
                                        : untold_.back().extend_to(std::move(moment));
  }

  // Round trips last until their last reply, and their load as long.
  const Flow& first = plan_.flows.front();
  if (part_ == RunPart::warmup && time_ > Seconds{}) {
    open_window();
  } else if (first.role != Role::ping_pong && first.seconds && time_ >= *first.seconds) {
    close_window();
  }
}

void Coordinator::open_window() {
  part_ = RunPart::window;
  // A pause that has made this late lies in the window.
  if (time_ < head_start) paused_before_window_ = quota_.paused();
  outcome_.log.drops_at_window_start = host_drops();
}

void Coordinator::close_window() {
  if (std::exchange(part_, RunPart::after) != RunPart::after) cut_streams(true);
}

void Coordinator::cut_streams(bool only_by_clock) {
  if (has_enough_ || !threads_.cut_stream_receivers(only_by_clock)) return;
  has_enough_ = true;
  send_heartbeat();
}

void Coordinator::read_messages() {
  // Bounded, so that a peer that never stops talking cannot hold off the time limits.
  for (int count = 0; count < 1000 && !is_done(); ++count) {
    std::optional<control::Message> message = connection_.poll();
    if (!message) return;
    ticks_without_message_ = ticks_without_life_ = 0;
    if (auto* heartbeat = std::get_if<control::Heartbeat>(&*message)) {
      peer_has_enough_ = peer_has_enough_ || heartbeat->has_enough;
      if (side_ == Side::server) continue;
      for (const Moment& moment : heartbeat->moments) follower_.take(Side::server, moment);
    } else if (const auto* order = std::get_if<control::Stop>(&*message)) {
      stop(printable(order->reason.substr(0, 200)), false);
    } else if (const auto* sent = std::get_if<control::Sent>(&*message)) {
      threads_.expect(sent->counts);
    } else if (side_ == Side::client && told_drained_) {
      outcome_.server = connection_.as<control::FinalReport>(std::move(message));
      peer_finished_ = true;
    } else if (side_ == Side::server && std::holds_alternative<control::Drained>(*message)) {
      peer_finished_ = true;
    } else {
      connection_.throw_out_of_turn();
    }
  }
}

void Coordinator::check_threads() {
  try {
    threads_.check();
  } catch (const MeasureError&) {
    // A broken data connection is mostly the first sign of a peer's death, which explains more.
    connection_.socket().wait(POLLIN, tick_time);
    read_messages();
    throw;
  }
}

void Coordinator::announce_progress() {
  const bool window_over = threads_.drivers_finished(false);
  const bool all_sent = threads_.drivers_finished();
  const bool all_received = threads_.finished();
  check_threads();  // After the looks above, so that a thread that failed is not taken for
                    // finished.
  if (const char* fault = threads_.fault()) stop(fault, true);

  if (side_ == Side::client && window_over && plan_.flows.back().is_load()) stop("", true);
  if (part_ != RunPart::after && (stopped_at_ || all_received)) {
    if (part_ == RunPart::window) take_moment();
    close_window();
  }
  if (peer_has_enough_) threads_.drop_streams();
  if (all_sent && !std::exchange(told_sent_, true)) {
    connection_.send(control::Sent{threads_.sent_counts()});
  }
  if (side_ == Side::client && told_sent_ && all_received && !std::exchange(told_drained_, true)) {
    connection_.send(control::Drained{});
  }
}

void Coordinator::stop(const std::string& reason, bool tell_peer) {
  if (outcome_.stop_reason.empty()) outcome_.stop_reason = reason;
  if (stopped_at_) return;
  stopped_at_ = time_;
  threads_.stop();
  if (tell_peer) connection_.send(control::Stop{reason});
}

void Coordinator::tick() {
  const bool is_due = ++ticks_without_heartbeat_ >= ticks_a_heartbeat ||
                      nearest_tick(time_) % ticks_a_heartbeat == 0 ||
                      untold_.size() > ticks_a_heartbeat;
  if (is_due && !connection_.is_congested()) send_heartbeat();
  const Flow& first = plan_.flows.front();
  if (stopped_at_ || (first.seconds && time_ >= *first.seconds)) ++ticks_past_end_;
  if (part_ == RunPart::after &&
      ticks_past_end_ * tick_time > range_patience + 2 * plan_.least_round_trip) {
    cut_streams(false);
  }
  watch_peer();
  if (++ticks_ % ticks_a_port_visit == 0) visit_port();

  if (time_ > (first.seconds ? *first.seconds * 1.01 + drain_limit : limits_.seconds)) {
    stop(first.seconds ? "it ran far over its time" : "it reached the server's --max-seconds",
         true);
  }
  if (stopped_at_ && time_ - *stopped_at_ > drain_limit) {
    throw MeasureError(
        fmt::format("the run had not ended {} s after it was stopped", drain_limit.count()));
  }
}

void Coordinator::send_heartbeat() {
  control::Heartbeat heartbeat{.has_enough = has_enough_};
  for (; !untold_.empty() && heartbeat.moments.size() < max_moments_a_heartbeat;
       untold_.pop_front()) {
    heartbeat.moments.push_back(std::move(untold_.front()));
  }
  connection_.send(heartbeat);
  ticks_without_heartbeat_ = 0;
}

void Coordinator::watch_peer() {
  ++ticks_without_life_;
  if (++ticks_without_message_ > ticks_a_second && threads_.heard_peer()) ticks_without_life_ = 0;
  const Seconds silence = ticks_without_life_ * tick_time;
  const bool is_silent = silence >= control::silence_limit;
  // Whoever has the client's address now has not asked for anything.
  const bool keeps_quiet = is_silent && side_ == Side::server;
  threads_.hold(keeps_quiet);
  if (ticks_without_message_ > ticks_a_second && !keeps_quiet) threads_.greet();
  if (ticks_without_life_ == ticks_a_second) threads_.hurry(limits_.silence + report_patience);

  // The server closes its device before it reports, which can take the link down for a while.
  const Seconds since_end = std::min(ticks_without_life_, ticks_past_end_) * tick_time;
  if (silence >= limits_.silence || (is_silent && connection_.interrupted()) ||
      since_end >= std::max(report_patience, opening_time(plan_))) {
    connection_.throw_silent(silence);
  }
  const std::string reason =
      follower_.review({is_silent, stopped_at_.has_value(), !threads_.drivers_finished(false),
                        threads_.kernel_bytes(), silence});
  if (!reason.empty()) stop(reason, true);
}

// What a kernel does for its own ports. A switch forgets a port that only receives, and then floods
// the stream to all. And a NIC's counters of bytes can wrap within a minute.
void Coordinator::visit_port() {
  if (!plan_.traits().frames) return;
  if (ticks_without_life_ * tick_time < control::silence_limit) threads_.greet();
  threads_.heard_peer();  // Or the greetings would fill a sender's queue.
  const std::optional<PortTraffic> before = std::exchange(port_at_visit_, endpoint_.traffic());
  if (before && !growth(before, port_at_visit_)) outcome_.log.port.reset();
}

HostDrops Coordinator::host_drops() const {
  const TransportTraits& traits = plan_.traits();
  HostDrops drops;
  if (traits.datagrams && traits.sockets) drops = read_host_drops(connection_.ends());
  drops.device = endpoint_.drops();
  return drops;
}

}  // namespace weir::link
