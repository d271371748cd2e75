#include "pipeline/analysis/fitted_replay.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace weir::pipeline {
namespace {

/// Items in one replay: over all stages, and the bounds for a usual stage.
constexpr double replay_items = 40'000;
constexpr double least_items = 100;
constexpr double most_items = 4'000;
/// Each port holds an amount for each item, so this bounds the memory.
constexpr std::size_t max_ports = 16'384;
/// A replay is slowed until it takes this share of the run's time. It does not explain the run, and
/// is not used, if it ends outside the other two.
constexpr double fitted_time = 0.997;
constexpr double shortest_time = 0.7;
constexpr double longest_time = 1.15;
/// The most, in seconds, that fitting may put down to waking a thread.
constexpr double longest_wake = 300e-6;

bool can_replay(const Study& study, const Loads& steady) {
  for (const std::size_t channel : study.shape.ways_back) {
    const auto circuit = std::ranges::find(study.circuits, channel, &Circuit::channel);
    if (circuit == study.circuits.end() || !circuit->is_one_to_one) return false;
  }
  std::size_t ports = 0;
  bool sampled = false;
  for (const std::size_t stage : study.shape.order) {
    const StageNode& node = study.shape.nodes[stage];
    const auto counted = [&](std::size_t channel) {
      const ChannelInfo& info = study.graph.channels[channel];
      const ChannelUsage& used = study.whole.channels[channel];
      return info.from.empty() || info.to.empty() ||
             (info.unit == FillUnit::items && used.pushes && used.pops);
    };
    if (steady.stages[stage].guessed || (node.source && node.sink) ||
        (!node.source && steady.stages[stage].waits_for_input()) ||
        !(study.whole.stages[stage].items > 0.0) || !std::ranges::all_of(node.inputs, counted) ||
        !std::ranges::all_of(node.outputs, counted)) {
      return false;
    }
    ports += node.inputs.size() + node.outputs.size();
    sampled = sampled || std::ranges::any_of(study.recording.windows, [&](const Window& window) {
                return !window.end.stages[stage].item_times.empty();
              });
  }
  return sampled && ports <= max_ports;
}

/// Finds where `too_fast`, which holds at `low` and not at `high`, stops holding.
template <class Test>
void bisect(double& knob, double low, double high, Test too_fast) {
  for (int step = 0; step < 6; ++step) {
    knob = (low + high) / 2;
    (too_fast() ? low : high) = knob;
  }
  knob = low;
}

}  // namespace

std::optional<FittedReplay> FittedReplay::of(const Study& study, const Loads& steady) {
  if (!can_replay(study, steady)) return std::nullopt;
  FittedReplay fitted;
  fitted.lay_out(study, steady);
  if (fitted.groups_.empty() || !fitted.calibrate(study, steady)) return std::nullopt;
  return fitted;
}

void FittedReplay::lay_out(const Study& study, const Loads& steady) {
  const Graph& graph = study.graph;
  const Topology& shape = study.shape;
  const auto items = [&](std::size_t stage) { return study.whole.stages[stage].items.value_or(0); };
  const double each =
      std::clamp(replay_items / static_cast<double>(shape.order.size()), least_items, most_items);
  // The share leaves the sinks enough items. A stage with far more plays them in lumps.
  double most = 0;
  double delivered = 0;
  for (const std::size_t stage : shape.order) most = std::max(most, items(stage));
  for (const std::size_t sink : shape.sinks) delivered = std::max(delivered, items(sink));
  share_ = std::min(1.0, std::max(each / most, each / 8 / delivered));

  bool loses = false;
  bool competing = false;
  for (std::size_t channel = 0; channel < graph.channels.size(); ++channel) {
    const bool drops = study.whole.channels[channel].drops > 0.0;
    model_.channels.push_back({.drops = drops});
    loses = loses || drops;
    competing = competing || graph.channels[channel].to.size() > 1;
    rooms_.push_back({.always_kept = study.whole.channels[channel].pops.value_or(0) * share_ / 40});
  }
  for (const Circuit& circuit : study.circuits) {
    model_.channels.push_back({.capacity = 1e15, .fill = circuit.count});
    rooms_.emplace_back();
  }
  model_.lock_holders.assign(graph.locks.size(), 1);
  model_.stages.resize(graph.stages.size());
  std::vector<double> counts(graph.stages.size());
  for (const std::size_t stage : shape.order) {
    const double wanted = items(stage) * share_;
    const bool lumped = wanted > 2 * each;
    counts[stage] = lumped ? each : std::max(1.0, std::round(wanted));
    StageWork work =
        work_of(study, steady, stage, {share_, static_cast<std::size_t>(counts[stage])});
    work.ends = !loses && !competing;
    for (const auto* ports : {&work.inputs, &work.outputs}) {
      for (const StageWork::Port& port : *ports) {
        double& least = rooms_[port.channel].least;
        if (lumped) least = std::max(least, 2 * std::ranges::max(port.amounts));
      }
    }
    model_.stages[stage] = {.work = std::make_shared<const StageWork>(std::move(work)),
                            .workers = steady.stages[stage].workers,
                            .pool = graph.stages[stage].pool};
  }
  for (std::size_t channel = 0; channel < graph.channels.size(); ++channel) {
    const ChannelUsage& used = study.whole.channels[channel];
    const double unbounded = model_.channels[channel].drops ? used.fill.peak : 1e15;
    model_.channels[channel].capacity =
        scaled_capacity(channel, graph.channels[channel].capacity.value_or(unbounded));
  }
  model_.pool_threads = steady.threads;
  set_goals(study, counts, competing);
}

double FittedReplay::scaled_capacity(std::size_t channel, double capacity) const {
  // In a shortened run, a queue at its full size would smooth over phases that it really did not.
  const Room& room = rooms_[channel];
  const double kept = std::max({capacity * share_, room.always_kept, 16.0});
  return std::ceil(std::max(room.least, std::min(capacity, kept)));
}

void FittedReplay::set_goals(const Study& study, const std::vector<double>& counts,
                             bool competing) {
  const Loads overall = loads(study, study.whole);
  const PipelineUsage start_up = usage(study.recording, {0, study.flowing.first});
  std::map<std::size_t, Group> groups;
  for (const std::size_t sink : study.shape.sinks) {
    const double items = study.whole.stages[sink].items.value_or(0);
    const double before = start_up.stages[sink].items.value_or(0);
    const double from = std::round(counts[sink] * before / items);
    const double to = std::round(counts[sink] * overall.stages[sink].needed);
    if (to - from < 8) continue;
    Group& group = groups[study.shape.nodes[sink].group];
    // Stages that take from one queue may trade items, so only their sum is fixed.
    if (group.goals.empty() || !competing) {
      group.goals.push_back(model_.goals.size());
      model_.goals.emplace_back();
    }
    model_.stages[sink].goal = group.goals.back();
    model_.goals[group.goals.back()].from += static_cast<std::uint64_t>(from);
    model_.goals[group.goals.back()].to += static_cast<std::uint64_t>(to);
    group.items += (to - from) / counts[sink] * items * share_;
  }
  for (auto& [leader, group] : groups) groups_.push_back(std::move(group));
}

Amount FittedReplay::seconds(const ReplayModel& model) const {
  const auto times = replay(model);
  if (!times) return std::nullopt;
  double rate = 0;
  for (const Group& group : groups_) {
    double slowest = 0;
    for (const std::size_t goal : group.goals) slowest = std::max(slowest, (*times)[goal]);
    if (slowest <= 0) return std::nullopt;
    rate += group.items / slowest;
  }
  return 1 / rate;
}

bool FittedReplay::calibrate(const Study& study, const Loads& steady) {
  double items = 0;
  for (const Group& group : groups_) items += group.items / share_;
  // The run ended somewhere inside its last window: in the middle, if it ended at all.
  const bool ended = study.flowing.last < study.windows.size();
  const double observed = (usage(study.recording, study.flowing).seconds -
                           (ended ? study.windows[study.flowing.last - 1].seconds / 2 : 0)) /
                          items;
  const auto too_fast = [&] { return seconds(model_).value_or(observed) < fitted_time * observed; };

  // What a replay cannot know is fitted: the cores that other programs left, or the time to wake.
  if (study.recording.cores > 0.0) model_.cores = study.recording.cores.value_or(0);
  if (crowded(study)) {
    const double cores = model_.cores;
    if (steady.cpu < cores && too_fast()) bisect(model_.cores, cores, steady.cpu, too_fast);
  } else if (too_fast()) {
    bisect(model_.wake_seconds, 0, std::min(longest_wake, 4 * observed), too_fast);
  }
  const Amount replayed = seconds(model_);
  if (!replayed) return false;
  replayed_ = *replayed;
  unexplained_ = std::max(0.0, observed - replayed_);
  return replayed_ > shortest_time * observed && replayed_ < longest_time * observed;
}

Amount FittedReplay::gain(const ReplayModel& changed) const {
  const Amount time = seconds(changed);
  if (!time) return std::nullopt;
  return (replayed_ + unexplained_) / (*time + unexplained_) - 1;
}

}  // namespace weir::pipeline
