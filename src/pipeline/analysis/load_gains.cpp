#include "pipeline/analysis/load_gains.hpp"

#include <algorithm>
#include <cmath>

namespace weir::pipeline {
namespace {

/// A run is cut into phases of at least so many items, or bursts, so that chance does not set their
/// loads.
constexpr double items_in_a_phase = 50;
constexpr double bursts_in_a_phase = 3;
constexpr double most_phases = 16;
/// With fewer, they are the phases of a job, which no buffer of a sensible size would join.
constexpr double least_bursts = 4;

double tightest_load(const Study& study, const Loads& loads) {
  return std::min(1.0, tightest(study, loads).load);
}

/// No change does more than double the pace, unless it gives a stage a greater `speed`.
double gain_from(const Study& study, double saved, double speed = 1) {
  const double most = 1 - 1 / std::max(speed, 2.0);
  return 1 / (1 - std::clamp(saved / study.steady.seconds, 0.0, most)) - 1;
}

/// The windows in which a channel swings, and the longest stretch between two swings.
struct Bursts {
  Range range;
  double longest_seconds = 0;
  /// How many of that length there is time for.
  double count = 0;
  Amount largest;
};

Bursts bursts_of(const Study& study, std::size_t channel) {
  Bursts bursts;
  const bool is_in_bytes = study.graph.channels[channel].unit == FillUnit::bytes;
  for (std::size_t at = study.steady_range.first; at < study.steady_range.last; ++at) {
    if (study.windows[at].channels[channel].fill.swings == 0) continue;
    if (bursts.range.last == 0) {
      bursts.range = {at + 1, at + 1};
      continue;
    }
    const PipelineUsage burst = usage(study.recording, {bursts.range.last, at + 1});
    const ChannelUsage& passed = burst.channels[channel];
    bursts.longest_seconds = std::max(bursts.longest_seconds, burst.seconds);
    bursts.largest = std::max(bursts.largest, is_in_bytes ? passed.bytes : passed.pops);
    bursts.range.last = at + 1;
  }
  // There was one more before the first swing, and another after the last.
  const Range between = bursts.range;
  const auto fits = [&](Range more) {
    return seconds_in(study.recording, more) <= bursts.longest_seconds;
  };
  bursts.count = bursts.longest_seconds > 0
                     ? seconds_in(study.recording, between) / bursts.longest_seconds
                     : 0;
  Range& range = bursts.range;
  while (range.first > study.steady_range.first && fits({range.first - 1, between.first}))
    --range.first;
  while (range.last < study.steady_range.last && fits({between.last, range.last + 1})) ++range.last;
  return bursts;
}

}  // namespace

LoadGains::LoadGains(const Study& study) : study_(study) {
  const double items = delivery(study.shape, study.steady).items.value_or(1e9);
  const auto count = static_cast<std::size_t>(std::min(items / items_in_a_phase, most_phases));
  phases_ = slices_of(study, study.steady_range, count);
}

double LoadGains::gain(const LoadChange& change, std::optional<std::size_t> stage,
                       double speed) const {
  if (const auto gain = stage ? gain_behind_drops(change, *stage) : std::nullopt) return *gain;
  double saved = 0;
  for (const TimeSlice& phase : phases_) {
    const double relief =
        tightest_load(study_, phase.loads) - tightest_load(study_, change(phase.loads));
    // Where stages take turns, none is near its limit, but all wait for the one that works alone.
    const bool is_paced = tightest(study_, phase.loads).limit == Resource::input;
    const double alone = stage && !is_paced ? phase.used.stages[*stage].alone.value_or(0) : 0;
    saved += std::max(phase.used.seconds * relief, alone * (1 - 1 / speed));
  }
  // A job that no channel ties to those beside it finishes sooner, until they are what is left.
  if (stage && study_.shape.nodes[*stage].source && study_.shape.nodes[*stage].sink) {
    const StageUsage& job = study_.steady.stages[*stage];
    const double working = job.working.value_or(0) / study_.graph.stages[*stage].workers;
    saved = std::max(saved, std::min(working * (1 - 1 / speed), job.alone.value_or(0)));
  }
  return gain_from(study_, saved, speed);
}

/// A branch behind a queue that drops has a pace of its own, up to that at which it is fed.
std::optional<double> LoadGains::gain_behind_drops(const LoadChange& change,
                                                   std::size_t stage) const {
  const Topology& shape = study_.shape;
  const auto is_in_branch = [&](std::size_t other) {
    return shape.nodes[other].group == shape.nodes[stage].group;
  };
  Amount headroom;
  for (std::size_t index = 0; index < study_.graph.channels.size(); ++index) {
    const ChannelInfo& info = study_.graph.channels[index];
    const ChannelUsage& used = study_.steady.channels[index];
    if (used.drops > 0.0 && used.pops > 0.0 && std::ranges::any_of(info.to, is_in_branch) &&
        std::ranges::none_of(info.from, is_in_branch)) {
      headroom = std::max<Amount>(headroom, used.offered().value_or(0) / *used.pops);
    }
  }
  const Amount all = delivery(shape, study_.steady).items;
  if (!headroom || !(all > 0.0)) return std::nullopt;

  double items = 0;
  for (const std::size_t sink : shape.sinks) {
    if (is_in_branch(sink)) items += study_.steady.stages[sink].items.value_or(0);
  }
  Loads branch = loads(study_, study_.steady);
  for (const std::size_t other : shape.order) {
    if (!is_in_branch(other)) branch.stages[other] = {};
  }
  const double relief = tightest_load(study_, branch) - tightest_load(study_, change(branch));
  return items / *all * std::min(gain_from(study_, relief * study_.steady.seconds), *headroom - 1);
}

std::optional<LoadGains::Buffer> LoadGains::buffer_for(std::size_t channel) const {
  const Bursts bursts = bursts_of(study_, channel);
  if (bursts.count < least_bursts) return std::nullopt;
  const auto count =
      static_cast<std::size_t>(std::min(bursts.count / bursts_in_a_phase, most_phases));
  double saved = 0;
  for (const TimeSlice& phase : slices_of(study_, bursts.range, count)) {
    const ChannelUsage& used = phase.used.channels[channel];
    saved += std::min({used.blocked.value_or(used.fill.full.count()),
                       used.starved.value_or(used.fill.empty.count()),
                       phase.used.seconds * (1 - tightest_load(study_, phase.loads))});
  }
  Buffer buffer{gain_from(study_, saved)};
  // Room for a few bursts, since neither end keeps an even pace.
  if (bursts.largest > 0.0) {
    const double now = study_.graph.channels[channel].capacity.value_or(0);
    buffer.capacity = std::exp2(std::ceil(std::log2(4 * std::max(*bursts.largest, now))));
  }
  return buffer;
}

}  // namespace weir::pipeline
