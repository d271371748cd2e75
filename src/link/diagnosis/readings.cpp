#include "link/diagnosis/readings.hpp"

#include "core/median_of.hpp"
#include "link/kind/drop_counters.hpp"
#include "link/kind/keys.hpp"

namespace weir::link::diagnosis {
namespace {

/// A level is held if it lasts this many slices, which a burst or a stalled thread does not.
constexpr std::size_t holding_slices = 3;
/// The kernel's account of the time for which a window was full counts from this share.
constexpr double full_window_percent = 30;
/// Its account of the send buffer misses a sender that is let go in bursts. But it keeps a buffer
/// that may still grow at three times what is in flight, so one that is fuller than this may not.
constexpr double full_buffer_share = 0.45;

using Slices = std::span<const Node>;

Slices second_half(Slices slices) { return slices.subspan(slices.size() / 2); }

std::vector<double> figures_in(Slices slices, const Key& key) {
  std::vector<double> figures;
  for (const Node slice : slices) {
    if (const std::optional<double> figure = slice[key].number()) figures.push_back(*figure);
  }
  return figures;
}

double mean_over_time(Slices slices, const Key& key) {
  double sum = 0;
  double time = 0;
  for (const Node slice : slices) {
    const double seconds = link_keys().slice.seconds.in(slice).value_or(0);
    sum += slice[key].number().value_or(0) * seconds;
    time += seconds;
  }
  return time > 0 ? sum / time : 0;
}

BitRate opening_rate(Slices slices) {
  double highest = 0;
  for (std::size_t count = holding_slices; count <= slices.size(); ++count) {
    highest = std::max(highest, mean_over_time(slices.first(count), link_keys().slice.received));
  }
  return {highest};
}

/// What each slice added to the least round trip. Each of the two round trips can be too long, for
/// reasons of its own. The requests' includes their retransmits and the wait for a core; TCP's
/// includes delayed ACKs, and a queue that a fair scheduler keeps for the load alone. A queue that
/// others feel is in both.
std::vector<Seconds> added_delays(Slices load, Slices requests, Seconds least) {
  const Field<double>& round_trip = link_keys().slice.round_trip;
  std::vector<Seconds> delays;
  double of_load = 0;
  double of_requests = 0;
  for (const Node slice : load) {
    // While a queue grows, some slices have no reply.
    of_load = round_trip.in(slice).value_or(of_load);
    of_requests = round_trip.in(slice_beside(requests, slice)).value_or(of_requests);
    delays.push_back(std::max<Seconds>(Nanoseconds{std::min(of_load, of_requests)} - least, {}));
  }
  return delays;
}

Seconds highest_held(std::span<const Seconds> delays, std::size_t slices) {
  Seconds highest{};
  for (; delays.size() >= slices; delays = delays.subspan(1)) {
    highest = std::max(highest, std::ranges::min(delays.first(slices)));
  }
  return highest;
}

/// The median over the slices with retransmits. The queue that dropped a packet may have drained by
/// the time that it is sent again, so the slice before counts too.
Seconds delay_at_loss(Slices load, std::span<const Seconds> delays) {
  std::vector<double> at_loss;
  for (std::size_t index = 1; index < load.size(); ++index) {
    if (link_keys().slice.retransmits.in(load[index]) > 0U) {
      at_loss.push_back(std::max(delays[index - 1], delays[index]).count());
    }
  }
  const double typical = at_loss.empty() ? 0 : median_of(std::move(at_loss));
  return Seconds{typical};
}

// The run's verdict takes in slow start, which hides a small buffer on a long path.
Restraint restraint_of(const Run& load, Slices late) {
  const ThroughputKind& keys = throughput_kind();
  const std::optional<LinkLimit> limit = keys.limit.in(keys.verdict.of(load));
  if (limit == LinkLimit::rate) return Restraint::asked_rate;
  if (limit == LinkLimit::sender) return Restraint::sender_cpu;
  if (limit == LinkLimit::receiver) return Restraint::receiver_cpu;
  if (limit == LinkLimit::cores) {
    return keys.sender.busy_percent.of(load) > keys.receiver.busy_percent.of(load)
               ? Restraint::sender_cpu
               : Restraint::receiver_cpu;
  }
  if (mean_over_time(late, keys.slice.window_limited_percent) >= full_window_percent) {
    return Restraint::receiver_window;
  }
  const Seconds round_trip = Nanoseconds{mean_over_time(late, keys.slice.round_trip)};
  const double in_flight = mean_over_time(late, keys.slice.received) / 8 * round_trip.count();
  const double buffers = keys.sender.buffer_bytes.of(load).value_or(INFINITY) *
                         static_cast<double>(keys.streams.of(load).value_or(1));
  return in_flight >= full_buffer_share * buffers ? Restraint::send_buffer : Restraint::path;
}

}  // namespace

Node slice_beside(std::span<const Node> slices, Node other) {
  const SliceKeys& keys = link_keys().slice;
  const auto time_at = [&](Node slice, double share) {
    return keys.start.in(slice).value_or(0) + share * keys.seconds.in(slice).value_or(0);
  };
  const auto found = std::ranges::upper_bound(slices, time_at(other, 0.5), {},
                                              [&](Node slice) { return time_at(slice, 1); });
  return found != slices.end() ? *found : Node{};
}

LoadSeen read_load(const Run& load, const Run& requests, Seconds least_round_trip) {
  const ThroughputKind& keys = throughput_kind();
  const std::vector<Node> slices = keys.timeline.of(load);
  const std::vector<Node> trips = keys.timeline.of(requests);
  const Slices late = second_half(slices);
  // On a busy host, even the quickest idle request has waited for a core.
  const Nanoseconds of_kernel{keys.tcp.least_round_trip.of(load).value_or(INFINITY)};
  const std::vector<Seconds> delays =
      added_delays(slices, trips, std::min<Seconds>(least_round_trip, of_kernel));
  LoadSeen seen{
      .streams = keys.streams.of(load).value_or(1),
      .rate = {mean_over_time(late, keys.slice.received)},
      .queue_delay = highest_held(std::span{delays}.subspan(delays.size() / 2), holding_slices),
      .opening_rate = opening_rate(slices),
      .peak_queue_delay = highest_held(delays, 1),
      .delay_at_loss = delay_at_loss(slices, delays),
      .segments = keys.tcp.sent_segments.of(load).value_or(0),
      .retransmits = keys.retransmits.of(load).value_or(0),
      .restraint = restraint_of(load, late)};
  if (auto late_trips = figures_in(second_half(trips), keys.slice.round_trip);
      !late_trips.empty()) {
    const double typical = median_of(std::move(late_trips));
    seen.round_trip = Nanoseconds{typical};
  }
  const bool at_sender =
      seen.restraint == Restraint::send_buffer || seen.restraint == Restraint::sender_cpu;
  const EndMetrics& end = at_sender ? keys.sender : keys.receiver;
  seen.buffer = static_cast<std::uint64_t>(end.buffer_bytes.of(load).value_or(0));
  seen.busy_percent = end.busy_percent.of(load).value_or(0);
  seen.lacked_cores = keys.limit.in(keys.verdict.of(load)) == LinkLimit::cores;
  return seen;
}

PacedSeen read_paced(const Run& run) {
  const ThroughputKind& keys = throughput_kind();
  const BitRate rate{keys.sent.bit_rate.of(run).value_or(0)};
  if (!counts_packets(run)) {
    return {rate, keys.tcp.sent_segments.of(run).value_or(0), keys.retransmits.of(run).value_or(0)};
  }
  const double at_socket = keys.drops.of(run)[socket_buffer_drops.name].number().value_or(0);
  return {rate, keys.sent.packets.of(run).value_or(0),
          std::max(keys.lost_packets.of(run).value_or(0) - at_socket, 0.0),
          keys.reordered.of(run).value_or(0)};
}

}  // namespace weir::link::diagnosis
