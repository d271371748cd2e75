#include "link/session/client_follower.hpp"

#include <fmt/format.h>

#include "link/analysis/slices.hpp"

namespace weir::link {
namespace {

/// A flow of which nothing has ever arrived is blocked, and not in an outage.
constexpr Seconds first_arrival_patience{10};
/// Once the run is to stop anyway.
constexpr Seconds stopping_patience{3};

/// The others end by themselves, whatever arrives, and a stream that is stopped is cut.
bool waits_for_arrivals(const Flow& flow, const TransportTraits& traits,
                        const RunFollower::Condition& condition) {
  if (flow.role == Role::ping_pong) return condition.is_driving;
  return flow.count && (!traits.datagrams || traits.reliable) && !condition.is_stopping;
}

}  // namespace

ClientFollower::ClientFollower(Record& record, const Watch& watch, Seconds patience,
                               const Ends& ends)
    : record_(record),
      watch_(watch),
      patience_(patience),
      ticks_an_interval_(nearest_tick(std::clamp(watch.interval, tick_time, max_seconds))),
      probe_(ends, record.plan.least_round_trip) {
  record_.timeline = LinkTimeline{record_.plan};
}

std::int64_t ClientFollower::interval_of(const Moment& moment) const {
  const std::int64_t tick = nearest_tick(moment.time);
  if (moment.part == RunPart::warmup) return std::min<std::int64_t>(tick, 0) / ticks_an_interval_;
  return 1 + (std::max<std::int64_t>(tick, 1) - 1) / ticks_an_interval_;
}

void ClientFollower::take(Side side, const Moment& moment) {
  record_.timeline.add(side, moment);
  if (side == Side::client) time_ = moment.time;
  if (!watch_.on_progress || moment.part == RunPart::after) return;
  Intervals& end = side == Side::client ? client_ : server_;
  if (!end.told) {
    end.told = moment;
    return;
  }
  if (!end.waiting.empty() && interval_of(moment) <= interval_of(end.waiting.back())) {
    end.waiting.back().extend_to(moment);
  } else if (interval_of(moment) > interval_of(*end.told) || end.told->part == RunPart::warmup) {
    end.waiting.push_back(moment);
  }
  end.is_whole = end.waiting.empty() || nearest_tick(moment.time) % ticks_an_interval_ == 0;
  while (client_.has_whole() && server_.has_whole()) tell_next();
}

void ClientFollower::tell_next() {
  std::int64_t next = INT64_MAX;
  for (const Intervals* end : {&client_, &server_}) {
    if (!end->waiting.empty()) next = std::min(next, interval_of(end->waiting.front()));
  }
  const std::optional<Moment> client_before = client_.told;
  const std::optional<Moment> server_before = server_.told;
  for (Intervals* end : {&client_, &server_}) {
    if (end->waiting.empty() || interval_of(end->waiting.front()) != next) continue;
    end->told = std::move(end->waiting.front());
    end->waiting.pop_front();
  }
  const auto stretch = [](const std::optional<Moment>& from, const std::optional<Moment>& to) {
    return from && to ? Stretch{&*from, &*to} : Stretch{};
  };
  std::vector<Progress> flows;
  for (std::size_t flow = 0; flow < record_.plan.flows.size(); ++flow) {
    const auto progress = Slicer{record_, flow}.over(stretch(client_before, client_.told),
                                                     stretch(server_before, server_.told));
    if (progress) flows.push_back(*progress);
  }
  if (!flows.empty()) watch_.on_progress(flows);
}

void ClientFollower::finish() {
  while (!client_.waiting.empty() || !server_.waiting.empty()) tell_next();
}

// Datagrams show the path's return by themselves.
void ClientFollower::await_return(Seconds silence) {
  if (record_.plan.traits().datagrams || record_.path.is_in_memory() ||
      record_.returns.size() >= ArrivalWatch::max_outages) {
    return;
  }
  if (const auto ago = probe_.time_since_return(silence)) record_.returns.push_back(time_ - *ago);
}

std::string ClientFollower::review(const Condition& condition) {
  await_return(condition.silence);
  if (!std::exchange(was_silent_, condition.peer_is_silent) && was_silent_ && watch_.on_step) {
    watch_.on_step(fmt::format("nothing heard from the server for {}; waiting for up to {}",
                               to_string(control::silence_limit), to_string(patience_)));
  }
  const Flow& first = record_.plan.flows.front();
  if (condition.peer_is_silent) doubt_until_ = time_ + first_arrival_patience;
  if (time_ < doubt_until_ || !waits_for_arrivals(first, record_.plan.traits(), condition))
    return "";
  // The flows of a throughput run are alike, and one may end long before the other.
  const std::size_t flows = first.role == Role::ping_pong ? 1 : record_.plan.flows.size();
  Seconds overdue = Seconds::max();
  bool has_arrivals = false;
  for (std::size_t flow = 0; flow < flows; ++flow) {
    overdue = std::min(overdue, record_.timeline.arrivals(flow).overdue_at(time_));
    has_arrivals = has_arrivals || record_.timeline.arrivals(flow).has_arrivals();
  }
  const Seconds limit = condition.is_stopping ? stopping_patience
                        : has_arrivals        ? std::max(patience_, first_arrival_patience)
                                              : first_arrival_patience;
  if (overdue < limit) return "";
  throw MeasureError(fmt::format("{} has come for {:.0f} s, though the server answers",
                                 first.role == Role::ping_pong ? "no reply" : "no data",
                                 limit.count()));
}

}  // namespace weir::link
