#include "link/diagnosis/signs.hpp"

namespace weir::link::diagnosis {
namespace {

/// Two short runs on one path can differ by less than this ratio.
constexpr double real_gain = 1.25;
/// Fewer events than this can be one mishap.
constexpr double least_events = 3;
/// A mishap does not hold both round trips this high for as long as a queue stands.
constexpr Seconds standing_delay = visible_delay / 2;
/// Less reordering comes from a thread that changes its core, and costs TCP nothing.
constexpr double harmful_reordering = 0.005;
/// TCP probes for a link's limit at the cost of a few packets. It loses this share only where
/// nothing warns it.
constexpr double heavy_loss = 0.005;

bool is_cpu(Restraint restraint) {
  return restraint == Restraint::sender_cpu || restraint == Restraint::receiver_cpu;
}

/// The link was full: its queue rose, and then dropped packets.
bool overflowed_queue(const LoadSeen& load) { return load.delay_at_loss >= visible_delay; }

bool began_faster(const LoadSeen& load, BitRate later) {
  return load.opening_rate.per_second >= real_gain * later.per_second;
}

std::vector<const LoadSeen*> loads_of(const WaySeen& way) {
  std::vector<const LoadSeen*> loads;
  if (way.one_stream) loads.push_back(&*way.one_stream);
  if (way.many_streams) loads.push_back(&*way.many_streams);
  return loads;
}

}  // namespace

bool needs_more_streams(const LoadSeen& one_stream) {
  if (one_stream.restraint == Restraint::asked_rate) return false;
  if (one_stream.queue_delay >= bloat_delay) return false;
  return one_stream.restraint != Restraint::path || !overflowed_queue(one_stream) ||
         one_stream.peak_queue_delay >= bloat_delay || began_faster(one_stream, one_stream.rate);
}

bool began_with_burst(const WaySeen& way) {
  return way.one_stream && way.many_streams &&
         began_faster(*way.one_stream, way.many_streams->rate);
}

double gain_of_streams(const WaySeen& way) {
  if (!way.one_stream || !way.many_streams) return 1;
  return way.many_streams->rate.per_second / std::max(way.one_stream->rate.per_second, 1.0);
}

bool gains_from_streams(const WaySeen& way) { return gain_of_streams(way) >= real_gain; }

const LoadSeen* bloated_load(const WaySeen& way) {
  const LoadSeen* worst = nullptr;
  for (const LoadSeen* load : loads_of(way)) {
    // Packets that wait for a core are not in the path's queue.
    if (is_cpu(load->restraint) && lacks_cpu(way)) continue;
    if (load->queue_delay >= (worst != nullptr ? worst->queue_delay : bloat_delay)) worst = load;
  }
  return worst;
}

bool is_bloated_by_duplex(const Evidence& evidence) {
  return std::ranges::all_of(each_way, [&](Direction direction) {
    const WaySeen& way = evidence.way(direction);
    return way.duplex && way.duplex->queue_delay >= 2 * bloat_delay &&
           bloated_load(way) == nullptr && !lacks_cpu(way);
  });
}

bool loses_packets(const WaySeen& way) {
  if (!way.paced || way.paced->lost < least_events) return false;
  // Some paths drop UDP alone. TCP must have had at least a fair part of the same fate.
  double expected = 0;
  double retransmits = 0;
  for (const LoadSeen* load : loads_of(way)) {
    expected += load->segments * way.paced->lost_share();
    retransmits += load->retransmits;
  }
  return retransmits + least_events >= expected / 4;
}

bool reorders_packets(const WaySeen& way) {
  return way.paced && way.paced->reordered >= least_events &&
         way.paced->reordered_share() >= harmful_reordering;
}

// A full queue drops packets too, but first delays them; and a faulty link drops them at any rate.
const LoadSeen* policed_load(const WaySeen& way) {
  if (!way.one_stream || !way.paced) return nullptr;
  // It got all that it asked for, and a slow stream's few needless retransmits are a large share.
  if (way.one_stream->restraint == Restraint::asked_rate) return nullptr;
  if (loses_packets(way) || reorders_packets(way) || lacks_cpu(way)) return nullptr;
  std::vector<const LoadSeen*> loads = loads_of(way);
  // Many streams keep even a short queue standing, and a policer's bucket empty.
  if (way.many_streams && way.many_streams->queue_delay >= standing_delay) return nullptr;
  // That bucket passes a burst, and more whenever one stream pauses. Those overflow the queue of
  // any link behind it, which then tells nothing.
  if (began_with_burst(way)) {
    loads.erase(loads.begin());
  } else if (std::ranges::any_of(loads, [](const auto* load) { return overflowed_queue(*load); })) {
    return nullptr;
  }
  // Many streams overrun any short queue. That is a fault only if one stream suffers too, and not
  // from a window or a buffer.
  const bool harms_one = way.one_stream->retransmitted_share() >= heavy_loss ||
                         (way.one_stream->restraint == Restraint::path && gains_from_streams(way));
  const LoadSeen* worst = std::ranges::max(loads, {}, &LoadSeen::retransmitted_share);
  const bool is_heavy =
      worst->retransmits >= least_events && worst->retransmitted_share() >= heavy_loss;
  return harms_one && is_heavy ? worst : nullptr;
}

BitRate lasting_rate(const WaySeen& way) {
  return way.many_streams && policed_load(way) != nullptr ? way.many_streams->rate
                                                          : way.fastest().rate;
}

bool is_held_by(const WaySeen& way, Restraint window_or_buffer) {
  return way.one_stream && way.one_stream->restraint == window_or_buffer && gains_from_streams(way);
}

bool lacks_cpu(const WaySeen& way) {
  if (!way.one_stream || !way.many_streams || !is_cpu(way.one_stream->restraint)) return false;
  return way.one_stream->queue_delay < visible_delay && !overflowed_queue(*way.one_stream) &&
         (gains_from_streams(way) || is_cpu(way.many_streams->restraint));
}

}  // namespace weir::link::diagnosis
