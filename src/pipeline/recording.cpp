#include "pipeline/recording.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include <weir/error.hpp>

namespace weir::pipeline {
namespace {

/// About how many of the latest items the recent average covers.
constexpr double recent_items = 20;

template <class T>
void keep_rising(std::optional<T>& now, const std::optional<T>& before) {
  if (before && (!now || *now < *before)) now = before;
}

void carry_totals(Reading& now, const Reading& before) {
  for (std::size_t index = 0; index < before.stages.size(); ++index) {
    using Stage = StageReading;
    Stage& stage = now.stages[index];
    keep_rising(stage.items, before.stages[index].items);
    for (const auto time :
         {&Stage::working, &Stage::starved, &Stage::blocked, &Stage::cpu, &Stage::helper_cpu,
          &Stage::run_queue, &Stage::spinning, &Stage::cpu_while_waiting, &Stage::helper_run_queue,
          &Stage::thread_wait, &Stage::alone}) {
      keep_rising(stage.*time, before.stages[index].*time);
    }
  }
  for (std::size_t index = 0; index < before.channels.size(); ++index) {
    using Channel = ChannelReading;
    for (const auto count : {&Channel::pushes, &Channel::pops, &Channel::drops, &Channel::overflows,
                             &Channel::bytes}) {
      keep_rising(now.channels[index].*count, before.channels[index].*count);
    }
    for (const auto time : {&Channel::starved, &Channel::blocked}) {
      keep_rising(now.channels[index].*time, before.channels[index].*time);
    }
  }
  keep_rising(now.media_time, before.media_time);
}

void check_size(const Graph& graph, const Reading& reading) {
  if (graph.stages.size() > max_stages || graph.channels.size() > max_channels) {
    throw InputError(
        fmt::format("the pipeline has {} stages and {} channels; the most is {} and {}",
                    graph.stages.size(), graph.channels.size(), max_stages, max_channels));
  }
  if (reading.stages.size() > graph.stages.size() ||
      reading.channels.size() > graph.channels.size()) {
    throw InputError("a reading has more stages or channels than the pipeline's graph");
  }
}

void check_references(const Graph& graph) {
  for (const StageInfo& stage : graph.stages) {
    if (stage.pool && *stage.pool >= graph.pools.size()) {
      throw InputError(fmt::format("stage \"{}\" is in a pool that does not exist", stage.name));
    }
  }
  const auto unknown = [&](std::size_t stage) { return stage >= graph.stages.size(); };
  for (const ChannelInfo& channel : graph.channels) {
    if (std::ranges::any_of(channel.from, unknown) || std::ranges::any_of(channel.to, unknown)) {
      throw InputError(
          fmt::format("channel \"{}\" joins a stage that does not exist", channel.name));
    }
  }
}

FillTally tally(const ChannelInfo& info, const ChannelReading& channel, Seconds span) {
  if (!channel.fill) return {};
  const double fill = std::max(*channel.fill, 0.0);
  const bool full = channel.full.value_or(info.capacity > 0.0 && fill >= info.capacity);
  return {.seen = span,
          .full = full ? span : Seconds{},
          .empty = fill == 0 && !full ? span : Seconds{},
          .fill_seconds = fill * span.count(),
          .peak = std::max(fill, channel.peak_fill.value_or(0))};
}

/// Keeps a stretch of each, since single items picked here and there would hide bursts.
std::vector<Seconds> joined(std::vector<Seconds> earlier, const std::vector<Seconds>& later) {
  const std::size_t taken =
      std::min(later.size(), std::max(max_item_times / 2, max_item_times - earlier.size()));
  earlier.resize(std::min(earlier.size(), max_item_times - taken));
  earlier.insert(earlier.end(), later.begin(), later.begin() + static_cast<std::ptrdiff_t>(taken));
  return earlier;
}

void absorb(Window& window, Window later) {
  for (std::size_t stage = 0; stage < window.end.stages.size(); ++stage) {
    std::vector<Seconds>& times = later.end.stages[stage].item_times;
    times = joined(std::move(window.end.stages[stage].item_times), times);
  }
  for (std::size_t channel = 0; channel < window.fills.size(); ++channel) {
    later.fills[channel] += window.fills[channel];
  }
  window = std::move(later);
}

using StageOrder = std::vector<std::size_t>;

/// Items go round a cycle, so its stages finish about as many. The one that is always a little
/// ahead of the others is where they enter it.
StageOrder::iterator head_of_cycle(const Recording& recording, StageOrder::iterator first,
                                   StageOrder::iterator last) {
  if (recording.windows.empty()) return first;
  const auto items = [](const Window& window, std::size_t stage) {
    return static_cast<double>(window.end.stages[stage].items.value_or(0));
  };
  const double usual = items(recording.windows.back(), *first);
  return std::ranges::max_element(first, last, {}, [&](std::size_t stage) {
    if (std::abs(items(recording.windows.back(), stage) - usual) > usual / 10) return 0.0;
    double progress = 0;
    for (const Window& window : recording.windows) progress += items(window, stage);
    return progress;
  });
}

/// Threads name their stages in whatever order they start; a report lists them as items flow.
StageOrder flow_order(const Recording& recording) {
  const Graph& graph = recording.graph;
  std::vector<StageOrder> consumers(graph.stages.size());
  StageOrder feeders_left(graph.stages.size());
  for (const ChannelInfo& channel : graph.channels) {
    for (const std::size_t from : channel.from) {
      for (const std::size_t to : channel.to) {
        if (to == from) continue;
        consumers[from].push_back(to);
        ++feeders_left[to];
      }
    }
  }
  StageOrder order(graph.stages.size());
  std::iota(order.begin(), order.end(), 0);
  for (auto next = order.begin(); next != order.end(); ++next) {
    auto ready =
        std::find_if(next, order.end(), [&](std::size_t at) { return feeders_left[at] == 0; });
    if (ready == order.end()) ready = head_of_cycle(recording, next, order.end());
    std::rotate(next, ready, ready + 1);
    for (const std::size_t consumer : consumers[*next]) --feeders_left[consumer];
  }
  return order;
}

template <class T>
void reorder(std::vector<T>& by_stage, const StageOrder& order) {
  std::vector<T> sorted;
  sorted.reserve(order.size());
  for (const std::size_t stage : order) sorted.push_back(std::move(by_stage[stage]));
  by_stage = std::move(sorted);
}

}  // namespace

void fit(Reading& reading, const Graph& graph) {
  reading.stages.resize(graph.stages.size());
  reading.channels.resize(graph.channels.size());
}

void sort_by_flow(Recording& recording) {
  const StageOrder order = flow_order(recording);
  reorder(recording.graph.stages, order);
  reorder(recording.start.stages, order);
  for (Window& window : recording.windows) reorder(window.end.stages, order);
  reorder(recording.item_times, order);

  StageOrder places(order.size());
  for (std::size_t place = 0; place < order.size(); ++place) places[order[place]] = place;
  for (ChannelInfo& channel : recording.graph.channels) {
    for (std::size_t& stage : channel.from) stage = places[stage];
    for (std::size_t& stage : channel.to) stage = places[stage];
  }
  if (recording.media_stage) recording.media_stage = places[*recording.media_stage];
}

FillTally& FillTally::operator+=(const FillTally& other) {
  seen += other.seen;
  full += other.full;
  empty += other.empty;
  fill_seconds += other.fill_seconds;
  peak = std::max(peak, other.peak);
  swings += other.swings;
  return *this;
}

bool Recorder::Swing::follow(const FillTally& fill, bool moved) {
  const bool is_full = fill.full > Seconds{};
  if (!is_full && fill.empty == Seconds{}) return false;
  const bool has_emptied = std::exchange(was_full, is_full) && !is_full;
  if (has_emptied) return std::exchange(stood_still, false);
  stood_still = stood_still || !moved;
  return false;
}

void Recorder::add(const Graph& graph, Reading reading) {
  const Reading& previous = windows_.empty() ? start_ : windows_.back().end;
  check_size(graph, reading);
  check_size(graph, previous);
  if (!std::isfinite(reading.time.count()) || (sample_count_ > 0 && reading.time < previous.time)) {
    throw InputError(fmt::format("a reading at {} s follows one at {} s; time must not go back",
                                 reading.time.count(), previous.time.count()));
  }
  fit(reading, graph);
  carry_totals(reading, previous);
  for (StageReading& stage : reading.stages) {
    stage.workers = std::vector<WorkerReading>{};
    if (stage.item_times.size() > max_item_times) stage.item_times = joined({}, stage.item_times);
  }
  note_recent(reading);
  if (sample_count_++ == 0) {
    start_ = std::move(reading);
    return;
  }

  const Seconds span = reading.time - previous.time;
  Window window{.end = std::move(reading)};
  swings_.resize(graph.channels.size());
  for (std::size_t index = 0; index < graph.channels.size(); ++index) {
    const ChannelReading& now = window.end.channels[index];
    FillTally& fill = window.fills.emplace_back(tally(graph.channels[index], now, span));
    const bool moved = index >= previous.channels.size() ||
                       now.bytes != previous.channels[index].bytes ||
                       now.pops != previous.channels[index].pops;
    fill.swings = swings_[index].follow(fill, moved) ? 1 : 0;
  }
  const Seconds opened = windows_.size() < 2 ? start_.time : windows_[windows_.size() - 2].end.time;
  if (!windows_.empty() && (span == Seconds{} || previous.time - opened <= window_length_)) {
    absorb(windows_.back(), std::move(window));
    return;
  }
  windows_.push_back(std::move(window));
  if (windows_.size() == max_windows) make_room();
}

void Recorder::note_recent(const Reading& reading) {
  const Reading& previous = windows_.empty() ? start_ : windows_.back().end;
  recent_.resize(reading.stages.size());
  for (std::size_t index = 0; index < reading.stages.size(); ++index) {
    const StageReading& stage = reading.stages[index];
    Recent& recent = recent_[index];
    if (!stage.items || !stage.working) continue;
    if (sample_count_ == 0) {
      recent.working_at_last_item = *stage.working;
      continue;
    }
    const std::uint64_t before =
        index < previous.stages.size() ? previous.stages[index].items.value_or(0) : 0;
    const auto items = static_cast<double>(*stage.items - before);
    if (items == 0) continue;
    const double kept = std::exp(-items / recent_items);
    recent.working = recent.working * kept + (*stage.working - recent.working_at_last_item);
    recent.items = recent.items * kept + items;
    recent.working_at_last_item = *stage.working;
  }
}

void Recorder::make_room() {
  std::vector<Window> merged;
  merged.reserve(max_windows);
  for (std::size_t index = 0; index < windows_.size(); index += 2) {
    absorb(merged.emplace_back(std::move(windows_[index])), std::move(windows_[index + 1]));
  }
  windows_ = std::move(merged);
  // A little under the mean, so that a window does not take one reading more than the others did.
  window_length_ =
      0.99 * (windows_.back().end.time - start_.time) / static_cast<double>(windows_.size());
}

Recording Recorder::recording(Graph graph) const {
  check_size(graph, windows_.empty() ? start_ : windows_.back().end);
  check_references(graph);
  Recording recording{.start = start_, .windows = windows_, .sample_count = sample_count_};
  fit(recording.start, graph);
  for (Window& window : recording.windows) {
    fit(window.end, graph);
    window.fills.resize(graph.channels.size());
  }
  // A stage that was timed from some moment on did nothing before it.
  for (std::size_t later = recording.windows.size(); later-- > 1;) {
    for (std::size_t index = 0; index < graph.stages.size(); ++index) {
      std::optional<Seconds>& working = recording.windows[later - 1].end.stages[index].working;
      if (!working && recording.windows[later].end.stages[index].working) working = Seconds{};
    }
  }
  recording.item_times.resize(graph.stages.size());
  for (std::size_t index = 0; index < recent_.size(); ++index) {
    const Recent& recent = recent_[index];
    if (recent.items > 0) recording.item_times[index].recent = recent.working / recent.items;
  }
  recording.graph = std::move(graph);
  return recording;
}

}  // namespace weir::pipeline
