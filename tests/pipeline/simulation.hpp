/// A pipeline stepped tick by tick, and recorded as probes would record it. It shares no code with
/// the replay, so running it again with a change gives a truth to hold predictions against.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "pipeline/recording.hpp"

namespace weir::pipeline::simulation {

inline constexpr Seconds tick{1e-3};

/// The work for each item, in ticks.
using Cost = std::function<double(int item)>;
inline Cost always(double ticks) {
  return [ticks](int) { return ticks; };
}

/// It takes an item from every input, and gives to every output.
struct Stage {
  std::string name;
  Cost cost;
  double cpu_share = 0;
  int workers = 1;
  /// For a source: ticks between arrivals.
  int interval = 0;
  /// It gives only for each item whose number is a multiple of this.
  int keeps_one_in = 1;
  /// For so many ticks at the end of each item, it holds the model's one lock.
  double locked = 0;
};

struct Queue {
  std::size_t from = 0;
  std::size_t to = 0;
  int capacity = 4;
  bool drops = false;
};

struct Model {
  std::vector<Stage> stages;
  /// If empty, the stages are a chain of queues of `capacity`.
  std::vector<Queue> queues;
  int capacity = 4;
  int items = 200;
  /// It is cut short after this many ticks.
  int ticks = 100'000;
  double cores = 8;
  /// If not 0, the first stage takes one of so many for each item, and the last gives it back.
  /// Nothing is recorded of them.
  int tokens = 0;
  bool shares_lock = true;
};

class Simulation {
 public:
  explicit Simulation(Model model) : model_(std::move(model)) {
    for (std::size_t at = model_.queues.empty() ? 1 : model_.stages.size();
         at < model_.stages.size(); ++at) {
      model_.queues.push_back({at - 1, at, model_.capacity});
    }
    for (const Queue& queue : model_.queues) {
      graph_.channels.push_back(
          {.from = {queue.from}, .to = {queue.to}, .capacity = queue.capacity});
      now_.channels.push_back({.fill = 0, .pushes = 0, .pops = 0, .drops = 0});
    }
    for (const Stage& stage : model_.stages) {
      for (int count = 0; count < stage.workers; ++count)
        workers_.push_back({graph_.stages.size()});
      graph_.stages.push_back({.name = stage.name, .workers = stage.workers});
      const Seconds none{};
      now_.stages.push_back({.items = 0,
                             .working = none,
                             .starved = none,
                             .blocked = none,
                             .cpu = none,
                             .run_queue = none});
    }
    const auto locks = [](const Stage& stage) { return stage.locked > 0; };
    if (std::ranges::any_of(model_.stages, locks)) graph_.locks = {{.shows_holder = true}};
    started_.resize(model_.stages.size());
  }

  Recording record() {
    Recorder recorder;
    recorder.add(graph_, now_);
    for (bool going = true; going && clock_ < model_.ticks;) {
      going = step();
      now_.time = tick * ++clock_;
      if (clock_ % 7 != 0 && going) continue;
      recorder.add(graph_, now_);
      for (StageReading& stage : now_.stages) stage.item_times.clear();
    }
    Recording recording = recorder.recording(graph_);
    recording.cores = model_.cores;
    return recording;
  }

  /// Of the last stage, without a recording.
  double items_per_tick() {
    while (step() && ++clock_ < model_.ticks) {
    }
    return static_cast<double>(now_.stages.back().items.value_or(0)) / clock_;
  }

 private:
  enum class State { taking, working, giving, idle };
  struct Worker {
    std::size_t stage;
    State state = State::taking;
    int item = 0;
    double left = 0;
    int began = 0;
    std::size_t next_queue = 0;
  };

  template <class T, class U>
  static void add(std::optional<T>& total, U amount) {
    total = total.value_or(T{}) + static_cast<T>(amount);
  }

  bool give(Worker& worker) {
    if (worker.item % model_.stages[worker.stage].keeps_one_in != 0) return true;
    for (; worker.next_queue < model_.queues.size(); ++worker.next_queue) {
      const Queue& queue = model_.queues[worker.next_queue];
      ChannelReading& channel = now_.channels[worker.next_queue];
      if (queue.from != worker.stage) continue;
      if (channel.fill < queue.capacity) {
        add(channel.fill, 1);
        add(channel.pushes, 1);
      } else if (queue.drops) {
        add(channel.drops, 1);
      } else {
        return false;
      }
    }
    return true;
  }

  State take(std::size_t stage) {
    bool source = true;
    for (std::size_t at = 0; at < model_.queues.size(); ++at) {
      if (model_.queues[at].to != stage) continue;
      if (now_.channels[at].fill == 0.0) return State::taking;
      source = false;
    }
    if (source) {
      const bool due = started_[stage] * model_.stages[stage].interval <= clock_;
      const auto finished = static_cast<int>(now_.stages.back().items.value_or(0));
      const bool has_token = model_.tokens == 0 || started_[stage] - finished < model_.tokens;
      return started_[stage] < model_.items && due && has_token ? State::working : State::idle;
    }
    for (std::size_t at = 0; at < model_.queues.size(); ++at) {
      if (model_.queues[at].to != stage) continue;
      add(now_.channels[at].fill, -1);
      add(now_.channels[at].pops, 1);
    }
    return State::working;
  }

  bool waits_for_lock(const Worker& worker, StageReading& stage) {
    if (worker.left > model_.stages[worker.stage].locked || !model_.shares_lock) return false;
    if (holder_ == nullptr) holder_ = &worker;
    stage.locks.resize(1);
    (holder_ == &worker ? stage.locks[0].held : stage.locks[0].waited) += tick;
    return holder_ != &worker;
  }

  /// Returns whether there is more to do.
  bool step() {
    for (bool moved = true; moved;) {
      moved = false;
      for (Worker& worker : workers_) {
        const State before = worker.state;
        if (worker.state == State::giving && give(worker)) worker.state = State::taking;
        if (worker.state == State::taking || worker.state == State::idle) {
          worker.state = take(worker.stage);
          if (worker.state == State::working) {
            const int item = started_[worker.stage]++;
            worker = {worker.stage, State::working, item, model_.stages[worker.stage].cost(item),
                      clock_};
          }
        }
        moved = moved || worker.state != before;
      }
    }
    if (holder_ != nullptr && (holder_->state != State::working || holder_->began == clock_)) {
      holder_ = nullptr;
    }
    double wanted = 0;
    for (const Worker& worker : workers_) {
      if (worker.state == State::working) wanted += model_.stages[worker.stage].cpu_share;
    }
    bool going = started_.front() < model_.items;
    for (Worker& worker : workers_) {
      StageReading& stage = now_.stages[worker.stage];
      if (worker.state == State::taking) add(stage.starved, tick);
      if (worker.state == State::giving) add(stage.blocked, tick);
      if (worker.state != State::working) continue;
      going = true;
      const double cpu_share = model_.stages[worker.stage].cpu_share;
      const double pace = cpu_share > 0 && wanted > model_.cores ? model_.cores / wanted : 1;
      add(stage.working, tick);
      if (waits_for_lock(worker, stage)) continue;
      add(stage.cpu, tick * pace * cpu_share);
      add(stage.run_queue, tick * (1 - pace));
      if ((worker.left -= pace) > 1e-6) continue;
      add(stage.items, 1);
      const Seconds began = tick * worker.began;
      stage.last_item = {began, tick * (clock_ + 1),
                         began - stage.last_item.value_or(LastItem{}).began};
      stage.item_times.push_back(tick * (clock_ + 1 - worker.began));
      worker.state = State::giving;
    }
    return going;
  }

  Model model_;
  Graph graph_;
  Reading now_;
  std::vector<Worker> workers_;
  std::vector<int> started_;
  const Worker* holder_ = nullptr;
  int clock_ = 0;
};

}  // namespace weir::pipeline::simulation
