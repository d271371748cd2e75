// One stage's recorded items, laid out for a replay.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "pipeline/analysis/fitted_replay.hpp"

namespace weir::pipeline {
namespace {

/// With so many items in a stretch, the one in progress at either end does not matter.
constexpr double items_in_a_stretch = 32;
/// With fewer than this share of the items that are due, each stands for several; rounding alone
/// takes off less.
constexpr double lumped_below = 0.75;
/// A little time outside work and waits, as a share of the work, is the loop around them. Much is a
/// wait that went unmarked.
constexpr double most_overhead = 0.1;

double sum(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

/// Something that builds up as a stage finishes items, given by window.
class Accrual {
 public:
  template <class Gain>
  Accrual(const Study& study, std::size_t stage, Gain gain) {
    double total = 0;
    for (std::size_t window = 0; window < study.windows.size(); ++window) {
      total += gain(window);
      const double items = study.windows[window].stages[stage].items.value_or(0);
      if (items == 0) continue;
      items_.push_back(items_.back() + items);
      totals_.push_back(total);
    }
    totals_.back() = total;
  }

  /// The totals at the end of each of `count` equal steps through the items.
  [[nodiscard]] std::vector<double> in_steps(std::size_t count) const {
    std::vector<double> totals;
    std::size_t at = 1;
    for (std::size_t step = 1; step <= count; ++step) {
      const double items = items_.back() * static_cast<double>(step) / static_cast<double>(count);
      while (at + 1 < items_.size() && items_[at] < items) ++at;
      totals.push_back(std::lerp(totals_[at - 1], totals_[at],
                                 (items - items_[at - 1]) / (items_[at] - items_[at - 1])));
    }
    return totals;
  }

 private:
  std::vector<double> items_{0};
  std::vector<double> totals_{0};
};

/// Neighbouring windows.
struct ItemStretch {
  double items = 0;
  double working = 0;
  std::vector<double> samples;

  [[nodiscard]] double sample(std::size_t index, double factor) const {
    return samples.empty() ? working / items : samples[index % samples.size()] * factor;
  }
};

std::vector<ItemStretch> stretches_of(const Study& study, std::size_t stage) {
  // Start-up, such as loading a model inside the first item, will not come again.
  double longest = 0;
  for (std::size_t window = study.flowing.first; window < study.flowing.last; ++window) {
    for (const Seconds time : study.recording.windows[window].end.stages[stage].item_times) {
      longest = std::max(longest, time.count());
    }
  }
  const StageUsage& steady = study.steady.stages[stage];
  const double usual = steady.items > 0.0 ? steady.working.value_or(0) / *steady.items : 0;
  longest = std::max(longest, 2 * usual);

  std::vector<ItemStretch> stretches(1);
  for (std::size_t window = 0; window < study.flowing.last; ++window) {
    if (stretches.back().items >= items_in_a_stretch) stretches.emplace_back();
    ItemStretch& stretch = stretches.back();
    const bool starting = window < study.flowing.first && usual > 0;
    const StageUsage& used = study.windows[window].stages[stage];
    const double items = used.items.value_or(0);
    stretch.items += items;
    stretch.working += starting ? items * usual : used.working.value_or(0);
    for (const Seconds time : study.recording.windows[window].end.stages[stage].item_times) {
      stretch.samples.push_back(starting && time.count() > longest ? usual
                                                                   : std::max(time.count(), 0.0));
    }
  }
  if (stretches.size() > 1 && stretches.back().items == 0) {
    stretches[stretches.size() - 2].working += stretches.back().working;
    stretches.pop_back();
  }
  return stretches;
}

/// In the order and with the variation of the samples, and with the mean of the totals.
std::vector<double> working_times(const Study& study, std::size_t stage, ReplayScale scale) {
  const std::vector<ItemStretch> stretches = stretches_of(study, stage);
  double all_items = 0;
  double all_working = 0;
  for (const ItemStretch& stretch : stretches) {
    all_items += stretch.items;
    all_working += stretch.working;
  }
  const auto count = static_cast<double>(scale.count);
  const bool lumped = count < lumped_below * all_items * scale.share;
  std::vector<double> times;
  double items = 0;
  for (const ItemStretch& stretch : stretches) {
    items += stretch.items;
    const auto samples = static_cast<double>(stretch.samples.size());
    const double sampled = sum(stretch.samples);
    const bool complete = std::abs(samples - stretch.items) <= 0.1 * stretch.items;
    const double factor =
        complete || sampled == 0 ? 1 : stretch.working / stretch.items * samples / sampled;
    const auto until = static_cast<std::size_t>(std::round(items / all_items * count));
    for (std::size_t index = 0; times.size() < until; ++index) {
      times.push_back(lumped || sampled == 0 ? stretch.working / stretch.items
                                             : stretch.sample(index, factor));
    }
  }
  const double total = sum(times);
  for (double& time : times) time *= total > 0 ? all_working * scale.share / total : 0;
  return times;
}

/// How much each item takes from a channel, or gives to it.
std::vector<double> amounts(const Study& study, std::size_t stage, std::size_t channel, bool giving,
                            ReplayScale scale) {
  const auto moved = [&](const PipelineUsage& used) {
    return (giving ? used.channels[channel].offered() : used.channels[channel].pops).value_or(0);
  };
  const ChannelInfo& info = study.graph.channels[channel];
  double items = 0;
  double workers = 0;
  const std::vector<std::size_t>& sharers = giving ? info.from : info.to;
  for (const std::size_t sharer : sharers) {
    items += study.whole.stages[sharer].items.value_or(0);
    workers += study.graph.stages[sharer].workers;
  }
  // A whole number for each item, but for those in progress, is meant to be exact.
  double each = moved(study.whole) / items;
  const double whole = std::round(each);
  const bool exact = whole > 0 && std::abs(each - whole) * items <= whole * (workers + 1);
  if (exact) each = whole;

  const auto moved_in = [&](std::size_t window) {
    const PipelineUsage& used = study.windows[window];
    return exact || sharers.size() > 1 ? each * used.stages[stage].items.value_or(0) : moved(used);
  };
  std::vector<double> totals = Accrual{study, stage, moved_in}.in_steps(scale.count);
  // The count of items was rounded, and this keeps a ratio of 1 from drifting with it.
  const double stage_items = study.whole.stages[stage].items.value_or(0);
  const double played = static_cast<double>(scale.count) / stage_items;
  const double share = played < lumped_below * scale.share ? scale.share : played;
  double given = 0;
  for (double& total : totals) {
    const double until = std::max(given, std::floor(total * share + 1e-6));
    total = until - std::exchange(given, until);
  }
  return totals;
}

/// While a source is held back, its input may be ready long before it is taken.
std::vector<double> arrivals(const Study& study, std::size_t stage, ReplayScale scale) {
  std::vector<double> supply(study.windows.size());
  bool waits = false;
  for (const Range phase : split(study.recording, study.steady_range, 8)) {
    const StageLoad load = loads(study, usage(study.recording, phase)).stages[stage];
    waits = waits || load.waits_for_input();
    const double unblocked = std::max(0.0, 1 - load.blocked / load.workers);
    const double share = load.waits_for_input()                              ? 1
                         : load.input_wait > least_input_wait * load.workers ? unblocked
                                                                             : 0.5 * unblocked;
    for (std::size_t window = phase.first; window < phase.last; ++window) {
      supply[window] = share * study.windows[window].seconds;
    }
  }
  if (!waits) return {};
  // Outside the steady part the input comes at its usual rate.
  const double each = sum(supply) / std::max(1.0, study.steady.stages[stage].items.value_or(0));
  std::vector<double> times = Accrual{
      study, stage, [&](std::size_t window) {
        const bool steady = window >= study.steady_range.first && window < study.steady_range.last;
        return steady ? supply[window]
                      : each * study.windows[window].stages[stage].items.value_or(0);
      }}.in_steps(scale.count);
  for (double& time : times) time *= scale.share;
  return times;
}

double overhead_share(const Study& study, std::size_t stage, const StageLoad& load) {
  const StageUsage& used = study.steady.stages[stage];
  if (study.graph.stages[stage].pool || !(used.working > 0.0)) return 0;
  const double time = study.steady.seconds * load.workers;
  const double idle = time - *used.working - used.starved.value_or(0) - used.blocked.value_or(0);
  return idle > 0 && idle < most_overhead * *used.working ? idle / *used.working : 0;
}

}  // namespace

StageWork work_of(const Study& study, const Loads& steady, std::size_t stage, ReplayScale scale) {
  const StageNode& node = study.shape.nodes[stage];
  const StageLoad& load = steady.stages[stage];
  StageWork work{.seconds = working_times(study, stage, scale)};
  if (node.source) work.arrivals = arrivals(study, stage, scale);
  if (work.arrivals.empty()) {
    work.overhead =
        overhead_share(study, stage, load) * sum(work.seconds) / static_cast<double>(scale.count);
  }
  const double working = study.steady.stages[stage].working.value_or(0) / study.steady.seconds;
  if (working > 0) {
    for (double& time : work.seconds) time *= load.busy / working;
  }
  if (load.busy > 0) {
    work.cpu_share = std::min(1.0, load.cpu / load.busy);
    const bool helped = study.steady.stages[stage].helper_cpu > 0.0;
    work.cpu_width = helped ? std::max(1.0, load.cpu / load.busy) : 1;
    // Locks that are held together are played one after the other.
    const double whole = std::max(load.busy, sum(load.held));
    for (std::size_t lock = 0; lock < load.held.size(); ++lock) {
      if (load.held[lock] > 0) work.holds.push_back({lock, load.held[lock] / whole});
    }
  }

  for (const std::size_t input : node.inputs) {
    if (!study.shape.any_active(study.graph.channels[input].from)) continue;
    work.inputs.push_back({input, amounts(study, stage, input, false, scale)});
  }
  for (const std::size_t output : node.outputs) {
    if (!study.shape.any_active(study.graph.channels[output].to)) continue;
    work.outputs.push_back({output, amounts(study, stage, output, true, scale)});
  }
  const std::vector<double> one_each(scale.count, 1);
  for (std::size_t index = 0; index < study.circuits.size(); ++index) {
    const Circuit& circuit = study.circuits[index];
    const StageWork::Port port{channel_of_circuit(study, index), one_each};
    if (circuit.taker == stage) work.inputs.push_back(port);
    if (std::ranges::count(circuit.givers, stage) > 0) work.outputs.push_back(port);
  }
  return work;
}

}  // namespace weir::pipeline
