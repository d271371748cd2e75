#include "link/analysis/slices.hpp"

#include <algorithm>

#include "core/median_of.hpp"

namespace weir::link {
namespace {

/// Two crystals, and the calibrations of both. A delay that changes faster is the path's.
constexpr double max_drift = 200e-6;

std::optional<Seconds> least_delay(const Moment& moment, std::size_t flow) {
  return moment.flows[flow].delays.value_or(Delays{}).least;
}

/// By how much a counter grew.
template <class Part>
double growth_of(const Part& from, const Part& to, std::uint64_t Part::*counter) {
  return static_cast<double>(less(to.*counter, from.*counter));
}

Progress::Tcp tcp_between(const TcpReading& from, const TcpReading& to, Seconds length) {
  const auto percent = [&](Seconds TcpReading::*time) {
    return std::clamp(100 * (to.*time - from.*time) / length, 0.0, 100.0);
  };
  return {to.round_trip,
          to.window_bytes,
          less(to.segments, from.segments),
          less(to.retransmits, from.retransmits),
          percent(&TcpReading::window_limited),
          percent(&TcpReading::buffer_limited)};
}

bool has_length(Stretch stretch) {
  return stretch.from != nullptr && stretch.to != nullptr && stretch.to->time > stretch.from->time;
}

bool is_in_outage(const ArrivalWatch& arrivals, Seconds time) {
  const auto covers = [time](const Outage& one) { return one.start <= time && time <= one.end(); };
  return covers(arrivals.open_outage().value_or(Outage{Seconds::max()})) ||
         std::ranges::any_of(arrivals.past_outages(), covers);
}

}  // namespace

// The drift is the median slope between slices half a run apart. A queue that fills at the start
// and then stands, or one that comes and goes, does not move that.
DelayFloor::DelayFloor(const MomentSeries& series, std::size_t flow) {
  struct Low {
    Seconds from;
    Seconds to;
    Seconds delay;
  };
  std::vector<Low> lows;
  const Moment* previous = nullptr;
  for (const Moment& moment : series.moments()) {
    if (const auto least = least_delay(moment, flow)) {
      lows.push_back({(previous != nullptr ? *previous : moment).time, moment.time, *least});
    }
    previous = &moment;
  }
  if (lows.empty()) return;
  std::vector<double> slopes;
  for (std::size_t early = 0, late = (lows.size() + 1) / 2; late < lows.size(); ++early, ++late) {
    slopes.push_back((lows[late].delay - lows[early].delay) / (lows[late].to - lows[early].to));
  }
  if (!slopes.empty()) drift_ = std::clamp(median_of(std::move(slopes)), -max_drift, max_drift);
  at_zero_ = Seconds::max();
  for (const Low& low : lows) {
    at_zero_ = std::min(at_zero_, low.delay - drift_ * (drift_ > 0 ? low.from : low.to));
  }
}

Slicer::Slicer(const Record& record, std::size_t flow)
    : record_(record),
      index_(flow),
      flow_(record.plan.flows[flow]),
      floor_(record.timeline.at(opposite(flow_.driver())), flow) {
  for (const Moment& moment : record.timeline.at(Side::client).moments()) {
    least_round_trip_ =
        std::min(least_round_trip_, least_delay(moment, flow).value_or(Seconds::max()));
  }
}

std::optional<Seconds> Slicer::mean_delay(Stretch stretch) const {
  if (!has_length(stretch)) return std::nullopt;
  const Delays from = stretch.from->flows[index_].delays.value_or(Delays{});
  const Delays to = stretch.to->flows[index_].delays.value_or(Delays{});
  if (to.count <= from.count) return std::nullopt;
  return (to.sum - from.sum) / growth_of(from, to, &Delays::count);
}

std::optional<Progress> Slicer::over(Stretch client, Stretch server) const {
  const Stretch witness = flow_.witness() == Side::client ? client : server;
  const Stretch sender = flow_.driver() == Side::client ? client : server;
  if (!has_length(witness)) return std::nullopt;
  const Seconds length = witness.to->time - witness.from->time;
  const double rate = growth_of(witness.from->flows[index_], witness.to->flows[index_],
                                &FlowReading::received_bytes) /
                      length.count();
  Progress slice{.elapsed = witness.to->time + record_.plan.flows.front().warmup,
                 .warming_up = witness.to->part == RunPart::warmup,
                 .traffic = flow_.label(),
                 .received_bits = {8 * rate},
                 .received_messages = {rate / static_cast<double>(flow_.arriving_size())},
                 .start = witness.from->time,
                 .length = length};
  add_loss(slice, sender, witness);
  add_delays(slice, client, server);
  if (has_length(sender)) {
    const std::optional<TcpReading>& from = sender.from->flows[index_].tcp;
    const std::optional<TcpReading>& to = sender.to->flows[index_].tcp;
    if (from && to) slice.tcp = tcp_between(*from, *to, sender.to->time - sender.from->time);
  }
  return slice;
}

// A loss shows only when a later datagram arrives. So that of an outage is put where it happened,
// by what was sent then.
void Slicer::add_loss(Progress& slice, Stretch sender, Stretch witness) const {
  if (!record_.plan.traits().datagrams || slice.warming_up) return;
  const FlowReading& from = witness.from->flows[index_];
  const FlowReading& to = witness.to->flows[index_];
  const auto size = static_cast<double>(flow_.size);
  const double received = growth_of(from, to, &FlowReading::received_bytes) / size;
  double lost = growth_of(from, to, &FlowReading::missing);
  const ArrivalWatch& arrivals = record_.timeline.arrivals(index_);
  if (has_length(sender) &&
      (is_in_outage(arrivals, slice.start) || is_in_outage(arrivals, slice.start + slice.length))) {
    const double sent =
        growth_of(sender.from->flows[index_], sender.to->flows[index_], &FlowReading::sent_bytes);
    lost = std::max(sent / size - received, 0.0);
  }
  if (lost + received > 0) slice.lost_percent = 100 * lost / (lost + received);
}

// A reply bears no stamp of the server's, so its way back is the rest of its round trip.
void Slicer::add_delays(Progress& slice, Stretch client, Stretch server) const {
  const Stretch far = flow_.driver() == Side::client ? server : client;
  if (const auto mean = mean_delay(far)) {
    slice.one_way_delay =
        std::max(*mean - floor_.at((far.from->time + far.to->time) / 2), Seconds{});
  }
  if (flow_.role != Role::ping_pong) return;
  slice.mean_round_trip = mean_delay(client);
  if (!slice.mean_round_trip) return;
  slice.longest_round_trip = client.to->flows[index_].delays.value_or(Delays{}).most;
  if (!slice.one_way_delay) return;
  slice.return_delay =
      std::max(*slice.mean_round_trip - least_round_trip_ - *slice.one_way_delay, Seconds{});
}

std::vector<Progress> Slicer::all() const {
  const std::vector<Moment>& own = record_.timeline.at(flow_.witness()).moments();
  const MomentSeries& other = record_.timeline.at(opposite(flow_.witness()));
  // A counted run ends with its last arrival, and not with the wait for stragglers.
  const ArrivalWatch& arrivals = record_.timeline.arrivals(index_);
  const bool is_trimmed = !flow_.seconds && !record_.lost_server && !arrivals.open_outage();
  std::vector<Progress> slices;
  for (std::size_t end = 1; end < own.size(); ++end) {
    const Stretch seen{&own[end - 1], &own[end]};
    if (is_trimmed && end > 1 && seen.from->time >= arrivals.last_arrival()) break;
    const Stretch beside{other.nearest(seen.from->time), other.nearest(seen.to->time)};
    const auto slice = flow_.witness() == Side::client ? over(seen, beside) : over(beside, seen);
    if (slice) slices.push_back(*slice);
  }
  return slices;
}

std::vector<Progress> Slicer::equally_long() const {
  std::vector<Progress> slices = all();
  if (!slices.empty() && (!flow_.seconds || slices.back().length < slices.front().length / 2)) {
    slices.pop_back();
  }
  return slices;
}

std::vector<double> bit_rates_of(std::span<const Progress> slices) {
  std::vector<double> rates;
  for (const Progress& slice : slices) rates.push_back(slice.received_bits.per_second);
  return rates;
}

OneWayDelays Slicer::delays() const {
  const auto whole = [this](Side side) {
    const std::vector<Moment>& moments = record_.timeline.at(side).moments();
    return moments.empty() ? Stretch{} : Stretch{&moments.front(), &moments.back()};
  };
  Progress window;
  add_delays(window, whole(Side::client), whole(Side::server));
  OneWayDelays delays{.mean = window.one_way_delay, .mean_return = window.return_delay};
  for (const Moment& moment : record_.timeline.at(opposite(flow_.driver())).moments()) {
    const std::optional<Seconds> most = moment.flows[index_].delays.value_or(Delays{}).most;
    if (most && delays.mean && moment.part == RunPart::window) {
      delays.most =
          std::max({*most - floor_.at(moment.time), *delays.mean, delays.most.value_or(Seconds{})});
    }
  }
  return delays;
}

}  // namespace weir::link
