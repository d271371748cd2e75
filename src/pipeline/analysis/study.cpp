#include "pipeline/analysis/study.hpp"

#include <algorithm>
#include <cmath>

#include <weir/statistics.hpp>

namespace weir::pipeline {
namespace {

/// A rate over a handful of items would be further off than start-up and drain put it.
constexpr double least_steady_items = 10;
/// A stage that finished nothing in a window was still at work if it spent this share of it.
constexpr double least_time_at_work = 0.05;
/// A sink with less than this share of the largest one's volume does not delay the steady part.
constexpr double main_sink_share = 0.1;
/// The time before the first result is a phase, and no start-up, if it takes in this share of the
/// input and lasts this share of the run.
constexpr double phase_input_share = 0.75;
constexpr double phase_time_share = 0.1;
/// The time after the sources have ended is a drain if it is this short a share of the run; or up
/// to the second, if both it and the time before deliver at this share of the mean rate or more.
constexpr double short_drain = 0.05;
constexpr double longest_drain = 0.8;
constexpr double least_drain_rate = 0.3;

template <class Test>
Range windows_where(const Study& study, Range within, Test test) {
  while (within.size() > 0 && !test(study.windows[within.first])) ++within.first;
  while (within.size() > 0 && !test(study.windows[within.last - 1])) --within.last;
  return within;
}

/// The greatest share, among the sources or the sinks, of a stage's volume that falls in `range`.
double volume_share(const Study& study, Range range, bool StageNode::*end) {
  const PipelineUsage used = usage(study.recording, range);
  double share = 0;
  for (const std::size_t stage : study.shape.order) {
    const double all = volume(study.shape, study.whole, stage);
    if (study.shape.nodes[stage].*end && all > 0) {
      share = std::max(share, volume(study.shape, used, stage) / all);
    }
  }
  return share;
}

/// A stage that is blocked has not finished, nor has a source that waits for more.
bool at_work(const Study& study, const PipelineUsage& used, std::size_t index) {
  const StageUsage& stage = used.stages[index];
  const double waited = study.shape.nodes[index].source ? stage.starved.value_or(0) : 0;
  const double time = stage.working.value_or(stage.all_cpu()) + stage.blocked.value_or(0) + waited;
  return volume(study.shape, used, index) > 0 || time > least_time_at_work * used.seconds;
}

/// The window after the one in which the last of the main sinks finished its first item.
std::size_t after_first_results(const Study& study, Range active) {
  double most = 0;
  for (const std::size_t sink : study.shape.sinks) {
    most = std::max(most, volume(study.shape, study.whole, sink));
  }
  std::size_t first = active.first;
  for (const std::size_t sink : study.shape.sinks) {
    if (most == 0 || volume(study.shape, study.whole, sink) < main_sink_share * most) continue;
    const Range delivering = windows_where(study, active, [&](const PipelineUsage& used) {
      return volume(study.shape, used, sink) > 0;
    });
    first = std::max(first, delivering.first + 1);
  }
  // A stage that takes all its input before it gives anything, as sort does, is not starting up.
  const Range start_up{active.first, first};
  const bool takes_all_first =
      volume_share(study, start_up, &StageNode::source) > phase_input_share &&
      volume_share(study, {first, active.last}, &StageNode::sink) > 0;
  const bool is_phase = (takes_all_first || study.recording.start_up_counts) &&
                        seconds_in(study.recording, start_up) >
                            phase_time_share * seconds_in(study.recording, active);
  return first >= active.last || is_phase ? active.first : first;
}

std::size_t before_drain(const Study& study, Range flowing) {
  const Range fed = windows_where(study, flowing, [&](const PipelineUsage& used) {
    return std::ranges::any_of(study.shape.order, [&](std::size_t stage) {
      return study.shape.nodes[stage].source && at_work(study, used, stage);
    });
  });
  // The sources ended somewhere inside their last window.
  const bool ended = fed.last < study.windows.size();
  if (!ended || fed.size() < 4) return flowing.last;
  const Range drain{fed.last - 1, flowing.last};
  const double time_share =
      seconds_in(study.recording, drain) / seconds_in(study.recording, flowing);
  // An end that delivers little, or nearly everything, is work in its own right, as sort's is.
  const double delivered = volume_share(study, drain, &StageNode::sink);
  const bool is_drain = time_share < short_drain ||
                        (time_share < longest_drain && delivered > least_drain_rate * time_share &&
                         1 - delivered > least_drain_rate * (1 - time_share));
  return is_drain ? drain.first : flowing.last;
}

/// A queue that rises from the start until it is full, and then stays so, was still starting up.
std::size_t after_filling(const Study& study, Range range) {
  std::size_t first = range.first;
  for (std::size_t channel = 0; channel < study.graph.channels.size(); ++channel) {
    const auto fill = [&](std::size_t window) -> const FillTally& {
      return study.windows[window].channels[channel].fill;
    };
    std::size_t window = range.first;
    while (window < range.last && fill(window).full == Seconds{} &&
           fill(window).empty == Seconds{}) {
      ++window;
    }
    if (window == range.first || window >= range.first + range.size() * 2 / 3) continue;
    FillTally rest;
    for (std::size_t later = window; later < range.last; ++later) rest += fill(later);
    if (rest.empty == Seconds{} && rest.full > 0.5 * rest.seen) first = std::max(first, window + 1);
  }
  return first < range.last ? first : range.first;
}

/// A source that waits for the next tick of a clock makes up for each late item with a short one,
/// so neighbouring times correlate at -0.5. Those of a source that is simply slow do not.
bool keeps_a_schedule(const Study& study, std::size_t index) {
  // Only one that sleeps and is seldom blocked, with enough times that are nearly even, may do so.
  constexpr double most_blocked = 0.05;
  constexpr double most_on_cpu = 0.35;
  constexpr std::size_t least_times = 10;
  constexpr double widest_spread = 0.25;
  const StageUsage& stage = study.steady.stages[index];
  if (!stage.working || stage.blocked > most_blocked * study.steady.seconds ||
      stage.all_cpu() > most_on_cpu * *stage.working) {
    return false;
  }
  std::vector<double> times;
  for (std::size_t window = study.steady_range.first; window < study.steady_range.last; ++window) {
    for (const Seconds time : study.recording.windows[window].end.stages[index].item_times) {
      times.push_back(time.count());
    }
  }
  if (times.size() < least_times) return false;
  const double centre = mean(times);
  double square = 0;
  double product = 0;
  for (std::size_t at = 0; at < times.size(); ++at) {
    square += (times[at] - centre) * (times[at] - centre);
    if (at > 0) product += (times[at] - centre) * (times[at - 1] - centre);
  }
  const auto count = static_cast<double>(times.size());
  const double spread = std::sqrt(square / count) / centre;
  // Three standard errors of a correlation, so a run of under 36 items cannot show it.
  const double needed = std::max(3 / std::sqrt(count), 0.25);
  return spread > 1e-9 && spread < widest_spread && product < -needed * square;
}

}  // namespace

Study::Study(const Recording& studied)
    : recording(studied),
      graph(studied.graph),
      whole(usage(studied, {0, studied.windows.size()})),
      shape(topology(graph, whole)) {
  const Range all{0, recording.windows.size()};
  for (std::size_t at = 0; at < all.size(); ++at) windows.push_back(usage(recording, {at, at + 1}));
  flowing = windows_where(*this, all, [&](const PipelineUsage& used) {
    return std::ranges::any_of(shape.order,
                               [&](std::size_t stage) { return at_work(*this, used, stage); });
  });
  if (flowing.size() == 0) flowing = all;
  steady_range = flowing;
  // The steps of a job start and drain all the time.
  if (std::ranges::none_of(graph.stages, &StageInfo::is_step)) {
    flowing.first = after_first_results(*this, flowing);
    steady_range = {flowing.first, before_drain(*this, flowing)};
    steady_range.first = after_filling(*this, steady_range);
  }
  steady = usage(recording, steady_range);
  if (delivery(shape, steady).items.value_or(least_steady_items) < least_steady_items) {
    steady_range = flowing;
    steady = usage(recording, steady_range);
  }

  circuits = find_circuits(*this);
  live.resize(graph.stages.size());
  last_at_work.resize(graph.stages.size());
  for (const std::size_t stage : shape.order) {
    const Range working = windows_where(*this, all, [&](const PipelineUsage& used) {
      // Bytes go on leaving a pipe after its writer has ended, so times tell better.
      const StageUsage& one = used.stages[stage];
      if (one.items || !one.working) return at_work(*this, used, stage);
      return *one.working + one.starved.value_or(0) + one.blocked.value_or(0) > 0;
    });
    last_at_work[stage] = working.size() > 0 ? seconds_in(recording, {0, working.last}) : 0;
    const Circuit* circuit = circuit_of(stage);
    // With no channels every stage looks like a source, and the first is taken to be one.
    live[stage] = shape.nodes[stage].source && (circuit == nullptr || !circuit->waits_in_items) &&
                  (graph.stages[stage].live ||
                   ((stage == 0 || !graph.channels.empty()) && keeps_a_schedule(*this, stage)));
  }
}

std::vector<std::size_t> Study::users_of(std::size_t lock) const {
  std::vector<std::size_t> users = shape.order;
  std::erase_if(users, [&](std::size_t stage) {
    const LockUsage& used = whole.stages[stage].locks[lock];
    return used.waited + used.held == 0;
  });
  return users;
}

std::string Study::lock_name(std::size_t lock) const {
  const std::vector<std::size_t> users = users_of(lock);
  std::size_t number = 1;
  for (std::size_t other = 0; other < lock; ++other) number += users_of(other) == users ? 1U : 0U;
  return "lock of " + join_known(shape.names_of(users)) +
         (number > 1 ? " #" + std::to_string(number) : "");
}

}  // namespace weir::pipeline
