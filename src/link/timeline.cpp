#include "link/timeline.hpp"

#include <algorithm>
#include <utility>

namespace weir::link {
namespace {

/// A gap must also be this many of the flow's usual ones: a burst of loss can take three.
constexpr double gaps_in_an_outage = 4;

}  // namespace

std::int64_t MomentSeries::slice_of(const Moment& moment) const {
  if (moment.part == RunPart::warmup) return 0;
  return 1 + (std::max<std::int64_t>(nearest_tick(moment.time), 1) - 1) / ticks_a_slice_;
}

void MomentSeries::place(const Moment& moment) {
  if (moments_.empty() || slice_of(moment) > slice_of(moments_.back())) {
    moments_.push_back(moment);
  } else if (moment.time > moments_.back().time) {
    moments_.back().extend_to(moment);
  }
}

void MomentSeries::add(const Moment& moment) {
  if (moment.part == RunPart::after) return;
  place(moment);
  while (moments_.size() > max_slices + 1) {
    ticks_a_slice_ *= 2;
    for (const Moment& kept : std::exchange(moments_, {})) place(kept);
  }
}

const Moment* MomentSeries::nearest(Seconds time) const {
  if (moments_.empty()) return nullptr;
  auto found = std::ranges::lower_bound(moments_, time, {}, &Moment::time);
  if (found == moments_.end() ||
      (found != moments_.begin() && time - std::prev(found)->time < found->time - time)) {
    --found;
  }
  return &*found;
}

// Large messages on a slow link leave gaps that no plan foretells.
Seconds ArrivalWatch::longest_own_gap() const {
  const Seconds mean = sound_time_ / static_cast<double>(std::max<std::uint64_t>(arrivals_, 1));
  return gaps_in_an_outage * std::max(usual_gap_, mean);
}

std::optional<Outage> ArrivalWatch::open_outage() const {
  if (gap_ && gap_->length >= std::max(shortest_outage, longest_own_gap())) return gap_;
  return std::nullopt;
}

void ArrivalWatch::add(Seconds time, RunPart part, const FlowReading& reading) {
  const std::optional<Moment> before = std::exchange(previous_, Moment{time, part, {reading}});
  if (!before) {
    last_arrival_ = time;
  } else if (reading.received_bytes > before->flows.front().received_bytes) {
    if (part == RunPart::window && before->part == RunPart::window) last_sound_ = before;
    const std::optional<Outage> outage = open_outage();
    if (!outage) sound_time_ += time - last_arrival_;
    // Arrivals resumed, on average, halfway between two moments.
    const Seconds rest = part == RunPart::window ? tick_time / 2 : Seconds{};
    if (outage && outages_.size() < max_outages) {
      outages_.push_back({outage->start, outage->length + rest});
    }
    gap_.reset();
    last_arrival_ = time;
    ++arrivals_;
  } else if (part == RunPart::window && has_arrivals()) {
    const Seconds start = std::max(last_arrival_ - tick_time / 2, Seconds{});
    gap_ = {start, time - start};
  }
}

LinkTimeline::LinkTimeline(const Plan& plan) {
  for (const Flow& flow : plan.flows) {
    const Seconds pace{flow.rate ? static_cast<double>(flow.streams * flow.burst) / *flow.rate : 0};
    witnesses_.push_back(flow.witness());
    arrivals_.emplace_back(std::max(pace, plan.least_round_trip));
  }
}

void LinkTimeline::add(Side side, const Moment& moment) {
  if (moment.flows.size() != arrivals_.size() ||
      !(std::chrono::abs(moment.time) <= 2 * max_seconds)) {
    throw MeasureError("the server reported on the wrong streams");
  }
  (side == Side::client ? client_ : server_).add(moment);
  for (std::size_t flow = 0; flow < arrivals_.size(); ++flow) {
    if (witnesses_[flow] == side) arrivals_[flow].add(moment.time, moment.part, moment.flows[flow]);
  }
}

}  // namespace weir::link
