#include "link/engine/phase.hpp"

#include <cmath>

namespace weir::link {
namespace {

std::uint64_t whole(double count) {
  return static_cast<std::uint64_t>(std::min(count, static_cast<double>(max_count)));
}

}  // namespace

std::uint64_t share_of(std::uint64_t total, const Lane& lane) {
  const std::uint64_t streams = lane.flow->streams;
  return total / streams + (lane.stream < total % streams ? 1 : 0);
}

Phase::Phase(const Flow& flow, Instant start, std::uint64_t limit, std::optional<Seconds> time,
             bool smooth)
    : start_(start), limit_(limit), batch_(flow.batch) {
  if (flow.rate) {
    // A load may be stopped at any moment, so it must not stay behind.
    pace_ = {
        {*flow.rate / static_cast<double>(flow.streams)}, flow.burst, smooth && !flow.is_load()};
    pace_.catch_up = std::min(pace_.catch_up, flow.headroom);
    pacer_.emplace(pace_, start);
    last_stretch_ = whole(0.02 * *flow.rate) / flow.streams + flow.burst;
    // A paced phase ends by its count. The time only stops a sender that cannot keep up.
    if (time) time = *time * 1.01 + Seconds{0.02};
  }
  if (time) deadline_ = start + Clock::get().ticks(*time);
}

void Phase::resume(Instant now) {
  if (!pacer_) return;
  if (deadline_ != Instant::never()) {
    const Seconds behind = Clock::get().seconds(now - pacer_->end_of(pacer_->sent()));
    limit_ -=
        std::min(limit_ - sent_, whole(std::max(behind.count(), 0.0) * pace_.rate.per_second));
  }
  pacer_.emplace(pace_, now);
}

std::uint64_t Phase::warmup_limit(const Flow& flow) {
  if (flow.warmup == Seconds{}) return 0;
  if (!flow.rate) return unlimited;
  const std::uint64_t count = whole(*flow.rate * flow.warmup.count()) / flow.streams;
  return count - count % flow.burst;
}

Phase Phase::warmup(const Lane& lane, Instant start, bool smooth) {
  const Flow& flow = *lane.flow;
  if (flow.rate && flow.burst == 1) {
    // At most a millisecond, since the stagger of a slow stream would lengthen the run.
    const double step = std::min(1 / *flow.rate, 1e-3 / static_cast<double>(flow.streams));
    start = start + Clock::get().ticks(Seconds{step * static_cast<double>(lane.stream)});
  }
  return {flow, start, warmup_limit(flow), flow.warmup, smooth};
}

Phase Phase::window(const Lane& lane, const Phase& warmup, Instant now, bool smooth) {
  const Flow& flow = *lane.flow;
  std::uint64_t limit = flow.count ? share_of(*flow.count, lane) : unlimited;
  if (flow.seconds && flow.rate) {
    limit =
        whole(std::round(*flow.rate * flow.seconds->count() / static_cast<double>(flow.streams)));
  }
  return {flow, warmup.end(now), limit, flow.seconds, smooth};
}

}  // namespace weir::link
