#include "pipeline/waits.hpp"

#include <algorithm>

namespace weir::pipeline {
namespace {

/// The clock is read a little apart for a reading and for a worker's time in its state.
constexpr double duration_slack = 0.9;

bool holds_a_thread(const WorkerReading& worker) {
  return worker.state != WorkerState::idle && worker.state != WorkerState::finished;
}

class ReadingPair {
 public:
  ReadingPair(const Graph& graph, const Reading& earlier, const Reading& now)
      : graph_(graph), earlier_(earlier), now_(now), length_(now.time - earlier.time) {}

  [[nodiscard]] Standing standing(std::size_t stage) const {
    const std::vector<WorkerReading>& workers = now_.stages[stage].workers;
    const auto count = [&](WorkerState state) {
      return static_cast<std::size_t>(std::ranges::count(workers, state, &WorkerReading::state));
    };
    if (moved(stage)) return {StageState::moving};
    if (!workers.empty() && count(WorkerState::finished) == workers.size())
      return {StageState::ended};

    Standing standing{.duration = duration(stage)};
    const bool times_grew = now_.stages[stage].working > earlier_.stages[stage].working;
    if (count(WorkerState::working) > 0 || (workers.empty() && times_grew)) {
      standing.is = StageState::working;
      return standing;
    }
    for (const WorkerReading& worker : workers) {
      if (!holds_a_thread(worker) || !worker.channel) continue;
      if (*worker.channel >= graph_.channels.size()) continue;
      const Wait wait = worker.state == WorkerState::starved ? for_item(*worker.channel, stage)
                                                             : for_room(*worker.channel);
      if (std::ranges::count(standing.waits, wait) == 0) standing.waits.push_back(wait);
    }
    if (standing.waits.empty()) standing.waits = waits_of_sleeper(stage);
    standing.is = standing.waits.empty() ? StageState::idle : StageState::waiting;
    return standing;
  }

 private:
  [[nodiscard]] bool moved(std::size_t stage) const {
    const StageReading& before = earlier_.stages[stage];
    const StageReading& after = now_.stages[stage];
    if (after.items.value_or(0) != before.items.value_or(0)) return true;
    for (std::size_t index = 0; index < graph_.channels.size(); ++index) {
      const ChannelInfo& info = graph_.channels[index];
      const ChannelReading& was = earlier_.channels[index];
      const ChannelReading& is = now_.channels[index];
      const bool pushed = is.pushes.value_or(0) != was.pushes.value_or(0) ||
                          is.bytes.value_or(0) != was.bytes.value_or(0);
      if (pushed && info.from == std::vector{stage}) return true;
      if (is.pops.value_or(0) != was.pops.value_or(0) && info.to == std::vector{stage}) return true;
    }
    // A wait that times out and starts again is no progress, but a wait of another kind is.
    return std::ranges::any_of(after.workers, [&](const WorkerReading& worker) {
      if (!holds_a_thread(worker)) return false;
      if (worker.duration >= length_ * duration_slack) return false;
      return std::ranges::none_of(before.workers, [&](const WorkerReading& other) {
        return other.state == worker.state && other.channel == worker.channel;
      });
    });
  }

  [[nodiscard]] Seconds duration(std::size_t stage) const {
    std::optional<Seconds> least;
    for (const WorkerReading& worker : now_.stages[stage].workers) {
      if (worker.duration && (!least || worker.duration < least)) least = worker.duration;
    }
    return std::max(length_, least.value_or(length_));
  }

  /// A stage that takes a batch at a time is not ready with less than that.
  [[nodiscard]] double batch_of(std::size_t channel, std::size_t stage) const {
    const std::uint64_t items = now_.stages[stage].items.value_or(0);
    if (items == 0 || graph_.channels[channel].to.size() != 1) return 1;
    const std::uint64_t whole = now_.channels[channel].pops.value_or(0) / items;
    return static_cast<double>(std::max<std::uint64_t>(whole, 1));
  }

  [[nodiscard]] Wait for_item(std::size_t channel, std::size_t stage) const {
    const ChannelReading& was = earlier_.channels[channel];
    const ChannelReading& is = now_.channels[channel];
    const double batch = batch_of(channel, stage);
    return {Wait::For::item, channel, graph_.channels[channel].from,
            was.fill >= batch && is.fill >= batch && was.pops == is.pops};
  }

  /// Only an empty channel surely has room: a queue may wait to drain before it takes more.
  [[nodiscard]] Wait for_room(std::size_t channel) const {
    const ChannelReading& was = earlier_.channels[channel];
    const ChannelReading& is = now_.channels[channel];
    const bool empty = was.fill == 0.0 && is.fill == 0.0 && !is.full.value_or(false);
    return {Wait::For::room, channel, graph_.channels[channel].to,
            empty && was.pushes == is.pushes && graph_.channels[channel].capacity > 0.0};
  }

  [[nodiscard]] bool refuses_pushes(std::size_t channel) const {
    const ChannelReading& is = now_.channels[channel];
    const std::optional<double>& capacity = graph_.channels[channel].capacity;
    return is.drops.value_or(0) == 0 && is.full.value_or(capacity > 0.0 && is.fill >= capacity);
  }

  /// The wait for a thread, if others hold every one in the stage's pool.
  [[nodiscard]] std::optional<Wait> for_thread(std::size_t stage) const {
    const std::optional<std::size_t>& pool = graph_.stages[stage].pool;
    if (!pool || *pool >= graph_.pools.size()) return std::nullopt;
    Wait wait{Wait::For::thread, *pool};
    std::ptrdiff_t held = 0;
    for (std::size_t other = 0; other < graph_.stages.size(); ++other) {
      if (other == stage || graph_.stages[other].pool != pool) continue;
      const auto threads = std::ranges::count_if(now_.stages[other].workers, holds_a_thread);
      if (threads > 0) wait.stages.push_back(other);
      held += threads;
    }
    return held >= graph_.pools[*pool].threads ? std::optional{wait} : std::nullopt;
  }

  /// A stage that does not say what it waits for needs an item on each input, room in each output
  /// and a thread.
  [[nodiscard]] std::vector<Wait> waits_of_sleeper(std::size_t stage) const {
    std::vector<Wait> lacking;
    std::vector<Wait> ready;
    for (std::size_t channel = 0; channel < graph_.channels.size(); ++channel) {
      const ChannelInfo& info = graph_.channels[channel];
      if (std::ranges::count(info.to, stage) > 0) {
        const Wait wait = for_item(channel, stage);
        (wait.satisfied ? ready : lacking).push_back(wait);
      }
      if (std::ranges::count(info.from, stage) > 0 && refuses_pushes(channel)) {
        lacking.push_back(for_room(channel));
      }
    }
    if (!lacking.empty() || ready.empty()) return lacking;
    const std::optional<Wait> thread = for_thread(stage);
    return thread ? std::vector{*thread} : ready;
  }

  const Graph& graph_;
  const Reading& earlier_;
  const Reading& now_;
  Seconds length_;
};

}  // namespace

std::vector<Standing> standings(const Graph& graph, const Reading& earlier, const Reading& now) {
  const ReadingPair pair(graph, earlier, now);
  std::vector<Standing> all;
  all.reserve(graph.stages.size());
  for (std::size_t stage = 0; stage < graph.stages.size(); ++stage) {
    all.push_back(pair.standing(stage));
  }
  return all;
}

}  // namespace weir::pipeline
