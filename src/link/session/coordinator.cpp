#include "link/session/coordinator.hpp"

#include <fmt/core.h>

#include "core/printable.hpp"
#include "host/interfaces.hpp"
#include "host/protocol_counters.hpp"

namespace weir::link {
namespace {

constexpr int ticks_a_second = 10;
constexpr Seconds tick_time{1.0 / ticks_a_second};
constexpr int ticks_a_heartbeat = 5;
constexpr int ticks_a_port_visit = 10 * ticks_a_second;
/// Time for every thread to wake before the first message is due.
constexpr Seconds head_start{0.002};
/// How long a run may take to drain once it should have ended.
constexpr Seconds drain_limit{60};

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

/// The shared drop counters on the path to the peer, now.
HostDrops read_host_drops(const Ends& ends) {
  HostDrops drops{.protocol = host::protocol_drops(ends.peer.family())};
  if (const auto route = host::route_to(ends.peer, &ends.local)) {
    drops.qdisc = host::qdisc_drops(route->interface);
    host::refresh_counters(host::interface_at(route->interface).value_or(host::Interface{}).name);
    if (const auto interface = host::interface_at(route->interface)) {
      drops.interface_transmit = interface->transmit_drops;
      drops.interface_receive = interface->receive_drops;
    }
  }
  return drops;
}

}  // namespace

Coordinator::Coordinator(control::Connection& connection, const Plan& plan, Side side,
                         const Endpoint& endpoint, LaneThreads& threads, Seconds time_limit)
    : connection_(connection),
      plan_(plan),
      side_(side),
      endpoint_(endpoint),
      threads_(threads),
      time_limit_(time_limit),
      last_shown_(plan.flows.size()),
      series_(plan.flows.size()) {
  outcome_.log.drops_at_start = outcome_.log.drops_at_window_start = host_drops();
  outcome_.log.port = port_at_visit_ = endpoint.traffic();
  window_began_ = plan.flows.front().warmup == Seconds{};
}

Coordinator::Outcome Coordinator::run(const decltype(Watch::on_progress)& on_progress) {
  const Clock& clock = Clock::get();
  paused_before_window_ = quota_.paused();
  const Instant start = clock.now() + clock.ticks(head_start);
  const Seconds warmup = plan_.flows.front().warmup;
  threads_.start(start);
  for (Seconds next_tick = tick_time; !is_done();) {
    std::array<pollfd, 2> waits{
        {{connection_.socket().get(), POLLIN, 0}, {threads_.event().get(), POLLIN, 0}}};
    const Seconds wake = window_began_ ? next_tick : std::min(next_tick, warmup);
    host::wait_for(waits, wake - clock.seconds(clock.now() - start));
    threads_.event().clear();
    elapsed_ = clock.seconds(clock.now() - start);

    if (!window_began_ && elapsed_ >= warmup) {
      // A pause that has made this late lies in the window.
      if (elapsed_ < warmup + head_start) paused_before_window_ = quota_.paused();
      outcome_.log.drops_at_window_start = host_drops();
      window_began_ = true;
    }
    read_messages();
    if (connection_.interrupted()) {
      stop(side_ == Side::client ? "it was interrupted" : "the server was shut down", true);
    }
    announce_progress();
    if (elapsed_ >= next_tick && !is_done()) {
      next_tick = std::max(next_tick + tick_time, elapsed_ + tick_time / 2);
      tick();
      if (on_progress && ticks_ % ticks_a_second == 0 && !told_drained_) {
        on_progress(progress());
      }
    }
  }
  outcome_.log.paused = quota_.paused() - paused_before_window_;
  outcome_.log.lanes = threads_.take_logs();
  endpoint_.await_counters();
  outcome_.log.drops_at_close = host_drops();
  const std::optional<PortTraffic> port = endpoint_.traffic();
  outcome_.log.port = growth(port_at_visit_, port) ? growth(outcome_.log.port, port) : std::nullopt;
  for (std::size_t flow = 0; flow < plan_.flows.size(); ++flow) {
    outcome_.log.rate_samples.push_back(series_[flow].bits_per_second());
    outcome_.log.parameters.push_back(endpoint_.parameters(flow));
  }
  return std::move(outcome_);
}

bool Coordinator::is_done() const { return peer_finished_ && told_sent_ && threads_.finished(); }

void Coordinator::read_messages() {
  // Bounded, so that a peer that never stops talking cannot hold off the time limits.
  for (int count = 0; count < 1000 && !is_done(); ++count) {
    std::optional<control::Message> message = connection_.poll();
    if (!message) return;
    ticks_without_message_ = ticks_without_life_ = 0;
    if (auto* heartbeat = std::get_if<control::Heartbeat>(&*message)) {
      heartbeat_ = std::move(*heartbeat);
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
  stopped_at_ = elapsed_;
  threads_.stop();
  if (tell_peer) connection_.send(control::Stop{reason});
}

void Coordinator::tick() {
  control::Heartbeat heartbeat{elapsed_};
  for (std::size_t flow = 0; flow < plan_.flows.size(); ++flow) {
    const FlowGauge gauge = threads_.gauge(flow);
    heartbeat.bytes.push_back(gauge.bytes);
    if (gauge.in_window) series_[flow].add(elapsed_, gauge.bytes);
  }
  // One tick early, so that the client has it for its live line.
  if (++ticks_ % ticks_a_heartbeat == ticks_a_heartbeat - 1) connection_.send(heartbeat);
  watch_peer();
  if (ticks_ % ticks_a_port_visit == 0) visit_port();

  const Flow& first = plan_.flows.front();
  const Seconds window = elapsed_ - first.warmup;
  if (window > (first.seconds ? *first.seconds * 1.01 + drain_limit : time_limit_)) {
    stop(first.seconds ? "it ran far over its time" : "it reached the server's --max-seconds",
         true);
  }
  if (stopped_at_ && elapsed_ - *stopped_at_ > drain_limit) {
    throw MeasureError(
        fmt::format("the run had not ended {} s after it was stopped", drain_limit.count()));
  }
}

void Coordinator::watch_peer() {
  ++ticks_without_life_;
  if (++ticks_without_message_ > ticks_a_second) {
    threads_.greet();
    if (threads_.heard_peer()) ticks_without_life_ = 0;
  }
  // The server closes its device before it reports, which can take the link down for a while.
  const Seconds limit = told_drained_ ? opening_time(plan_) : control::silence_limit;
  if (ticks_without_life_ * tick_time >= limit) connection_.throw_silent();
}

// What a kernel does for its own ports. A switch forgets a port that only receives, and then floods
// the stream to all. And a NIC's counters of bytes can wrap within a minute.
void Coordinator::visit_port() {
  if (!plan_.traits().frames) return;
  threads_.greet();
  threads_.heard_peer();  // Or the greetings would fill a sender's queue.
  const std::optional<PortTraffic> before = std::exchange(port_at_visit_, endpoint_.traffic());
  if (before && !growth(before, port_at_visit_)) outcome_.log.port.reset();
}

std::vector<Progress> Coordinator::progress() {
  std::vector<Progress> all;
  for (std::size_t index = 0; index < plan_.flows.size(); ++index) {
    const Flow& flow = plan_.flows[index];
    Reading now{elapsed_, threads_.gauge(index)};
    // Forward flows are counted at the server.
    if (flow.role != Role::ping_pong && flow.counter() == Side::server) {
      if (index >= heartbeat_.bytes.size()) continue;
      now = {heartbeat_.elapsed, {heartbeat_.bytes[index]}};
    }
    const Reading before = std::exchange(last_shown_[index], now);
    const double seconds = (now.time - before.time).count();
    if (seconds <= 0) continue;  // No news is not a rate of zero.

    const auto bytes = static_cast<double>(now.gauge.bytes - before.gauge.bytes);
    const double messages = bytes / static_cast<double>(flow.size);
    Progress& progress = all.emplace_back(Progress{elapsed_,
                                                   elapsed_ < flow.warmup,
                                                   flow.label(),
                                                   {8 * bytes / seconds},
                                                   {messages / seconds}});
    if (flow.role == Role::ping_pong && messages > 0) {
      progress.mean_round_trip =
          Clock::get().seconds(now.gauge.round_trip_time - before.gauge.round_trip_time) / messages;
    }
  }
  return all;
}

HostDrops Coordinator::host_drops() const {
  const TransportTraits& traits = plan_.traits();
  HostDrops drops;
  if (traits.datagrams && traits.sockets) drops = read_host_drops(connection_.ends());
  drops.device = endpoint_.drops();
  return drops;
}

}  // namespace weir::link
