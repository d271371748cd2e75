#include "pipeline/analysis/usage.hpp"

#include <algorithm>

namespace weir::pipeline {
namespace {

/// A total that first appears during the run started from nothing.
Amount rise(std::optional<std::uint64_t> from, std::optional<std::uint64_t> to) {
  return to ? Amount{static_cast<double>(*to - from.value_or(0))} : std::nullopt;
}

Amount rise(std::optional<Seconds> from, std::optional<Seconds> to) {
  return to ? Amount{(*to - from.value_or(Seconds{})).count()} : std::nullopt;
}

std::vector<LockUsage> lock_usage(const StageReading& from, const StageReading& to,
                                  std::size_t count) {
  std::vector<LockUsage> locks(count);
  for (std::size_t lock = 0; lock < std::min(count, to.locks.size()); ++lock) {
    const LockTimes before = lock < from.locks.size() ? from.locks[lock] : LockTimes{};
    locks[lock] = {(to.locks[lock].waited - before.waited).count(),
                   (to.locks[lock].held - before.held).count()};
  }
  return locks;
}

}  // namespace

Amount ChannelUsage::offered() const {
  // Whether `pushes` has the lost items depends on whether they were refused or thrown out.
  if (drops > 0.0 && pops) return std::max(*pops, *pops + *drops + growth);
  return pushes;
}

const Reading& boundary(const Recording& recording, std::size_t index) {
  return index == 0 ? recording.start : recording.windows[index - 1].end;
}

PipelineUsage usage(const Recording& recording, Range range) {
  const Reading& from = boundary(recording, range.first);
  const Reading& to = boundary(recording, range.last);
  PipelineUsage used{.start = (from.time - recording.start.time).count(),
                     .seconds = (to.time - from.time).count(),
                     .media_time = rise(from.media_time, to.media_time)};
  used.stages.reserve(to.stages.size());
  for (std::size_t index = 0; index < to.stages.size(); ++index) {
    const StageReading& before = from.stages[index];
    const StageReading& after = to.stages[index];
    used.stages.push_back(
        {rise(before.items, after.items), rise(before.working, after.working),
         rise(before.starved, after.starved), rise(before.blocked, after.blocked),
         rise(before.cpu, after.cpu), rise(before.helper_cpu, after.helper_cpu),
         rise(before.run_queue, after.run_queue), rise(before.spinning, after.spinning),
         rise(before.cpu_while_waiting, after.cpu_while_waiting),
         rise(before.helper_run_queue, after.helper_run_queue),
         rise(before.thread_wait, after.thread_wait), rise(before.alone, after.alone),
         lock_usage(before, after, recording.graph.locks.size())});
  }
  used.channels.reserve(to.channels.size());
  for (std::size_t index = 0; index < to.channels.size(); ++index) {
    const ChannelReading& before = from.channels[index];
    const ChannelReading& after = to.channels[index];
    used.channels.push_back(
        {rise(before.pushes, after.pushes), rise(before.pops, after.pops),
         rise(before.drops, after.drops), rise(before.overflows, after.overflows),
         rise(before.bytes, after.bytes), rise(before.starved, after.starved),
         rise(before.blocked, after.blocked), after.fill.value_or(0) - before.fill.value_or(0)});
    for (std::size_t window = range.first; window < range.last; ++window) {
      used.channels.back().fill += recording.windows[window].fills[index];
    }
  }
  return used;
}

double seconds_in(const Recording& recording, Range range) {
  return (boundary(recording, range.last).time - boundary(recording, range.first).time).count();
}

std::vector<Range> split(const Recording& recording, Range range, std::size_t count) {
  std::vector<Range> parts;
  for (count = std::max<std::size_t>(count, 1); range.size() > 0; --count) {
    const double wanted = seconds_in(recording, range) / static_cast<double>(count);
    Range part{range.first, count == 1 ? range.last : range.first + 1};
    // It takes the next window if the greater half of that fits.
    while (part.last < range.last &&
           seconds_in(recording, part) + seconds_in(recording, {part.last, part.last + 1}) / 2 <
               wanted) {
      ++part.last;
    }
    parts.push_back(part);
    range.first = part.last;
  }
  return parts;
}

Amount fill_share(const ChannelInfo& info, const FillTally& fill) {
  if (fill.seen <= Seconds{} || !info.capacity || *info.capacity <= 0) return std::nullopt;
  const double mean = fill.fill_seconds / fill.seen.count() / *info.capacity;
  return std::min(1.0, std::max(mean, fill.full / fill.seen));
}

}  // namespace weir::pipeline
