#include "pipeline/analysis/replay.hpp"

#include <algorithm>
#include <deque>
#include <functional>
#include <queue>
#include <utility>

namespace weir::pipeline {
namespace {

constexpr double never = std::numeric_limits<double>::infinity();

enum class Step { next_item, take, compute, wait, next_part, give };

struct ReplayedWorker {
  std::size_t stage = 0;
  Step step = Step::next_item;
  std::size_t item = 0;
  std::size_t port = 0;
  /// Of the item: 0 is the work outside any lock, and each hold follows.
  std::size_t part = 0;
  /// What is still to be taken or given at that port; negative before it has been looked up.
  double owed = -1;
};

using Waiters = std::deque<std::size_t>;

struct ReplayedQueue {
  double fill = 0;
  Waiters takers;
  Waiters givers;
};

struct Pool {
  int free = 0;
  Waiters waiters;
};

/// Workers by the time at which each goes on.
using Due = std::pair<double, std::size_t>;
using Agenda = std::priority_queue<Due, std::vector<Due>, std::greater<>>;

class Replayer {
 public:
  explicit Replayer(const ReplayModel& model)
      : model_(model),
        queues_(model.channels.size()),
        started_(model.stages.size()),
        finished_(model.goals.size()),
        goal_seconds_(model.goals.size()),
        goals_left_(model.goals.size()) {
    for (const int threads : model.pool_threads) pools_.push_back({.free = threads});
    for (const int holders : model.lock_holders) locks_.push_back({.free = holders});
    for (std::size_t at = 0; at < queues_.size(); ++at) queues_[at].fill = model.channels[at].fill;
    for (std::size_t index = 0; index < model.stages.size(); ++index) {
      const ReplayModel::Stage& stage = model.stages[index];
      if (!stage.work) continue;
      steps_left_ += (50 + 4 * stage.work->holds.size()) * stage.work->seconds.size();
      const auto workers = static_cast<std::size_t>(stage.workers);
      for (std::size_t count = std::min(workers, stage.work->seconds.size()); count > 0; --count) {
        timers_.emplace(0, workers_.size());
        workers_.push_back({.stage = index});
      }
    }
  }

  std::optional<std::vector<double>> play() {
    for (; goals_left_ > 0; --steps_left_) {
      if (steps_left_ == 0) return std::nullopt;
      if (timers_.empty() && computing_.empty()) {
        if (!unstick()) return std::nullopt;
      } else {
        run(pass_time());
      }
    }
    return goal_seconds_;
  }

 private:
  /// Moves on to the next thing that happens, and returns whom it happens to.
  std::size_t pass_time() {
    const double pace = cpu_demand_ > model_.cores ? model_.cores / cpu_demand_ : 1;
    const double timer = timers_.empty() ? never : timers_.top().first;
    const double computed =
        computing_.empty() ? never : now_ + (computing_.top().first - cpu_clock_) / pace;
    Agenda& agenda = computed < timer ? computing_ : timers_;
    const double then = std::max(now_, std::min(timer, computed));
    cpu_clock_ += (then - now_) * pace;
    now_ = then;
    const std::size_t id = agenda.top().second;
    agenda.pop();
    if (computed < timer) cpu_demand_ -= model_.stages[workers_[id].stage].work->cpu_width;
    return id;
  }

  /// Amounts are rounded, so a worker can wait for an item that nobody will send. It goes without.
  bool unstick() {
    // The queues take turns, as one worker may be starved only because another is.
    for (std::size_t tried = 0; tried < queues_.size(); ++tried) {
      ReplayedQueue& queue = queues_[turn_++ % queues_.size()];
      if (queue.takers.empty()) continue;
      workers_[queue.takers.front()].owed = 0;
      wake(queue.takers, 1);
      steps_left_ -= std::min(tried / 8, steps_left_ - 1);
      return true;
    }
    return false;
  }

  void wake(Waiters& waiters, double count) {
    for (std::size_t woken = 0; static_cast<double>(woken) < count && !waiters.empty(); ++woken) {
      timers_.emplace(now_ + model_.wake_seconds, waiters.front());
      waiters.pop_front();
    }
  }

  /// Returns whether it has got through all its ports; if not, it now waits at one.
  bool exchange(std::size_t id, const std::vector<StageWork::Port>& ports, bool giving) {
    ReplayedWorker& worker = workers_[id];
    for (; worker.port < ports.size(); ++worker.port, worker.owed = -1) {
      const StageWork::Port& port = ports[worker.port];
      const ReplayModel::Channel& channel = model_.channels[port.channel];
      ReplayedQueue& queue = queues_[port.channel];
      if (worker.owed < 0) worker.owed = port.amounts[worker.item];
      const double moved =
          std::min(worker.owed, giving ? channel.capacity - queue.fill : queue.fill);
      queue.fill += giving ? moved : -moved;
      worker.owed -= moved;
      wake(giving ? queue.takers : queue.givers, moved);
      if (worker.owed > 0 && !(giving && channel.drops)) {
        // One that has part of what it needs stays first in line.
        Waiters& line = giving ? queue.givers : queue.takers;
        moved > 0 ? line.push_front(id) : line.push_back(id);
        return false;
      }
    }
    worker.port = 0;
    return true;
  }

  void count_finished(std::size_t goal) {
    const std::uint64_t count = ++finished_[goal];
    if (count == model_.goals[goal].from) goal_seconds_[goal] -= now_;
    if (count != model_.goals[goal].to) return;
    goal_seconds_[goal] += now_;
    --goals_left_;
  }

  /// Takes a worker as far as it can go at this instant.
  void run(std::size_t id) {
    ReplayedWorker& worker = workers_[id];
    const ReplayModel::Stage& stage = model_.stages[worker.stage];
    const StageWork& work = *stage.work;
    if (worker.step == Step::next_part && !start_next_part(id)) return;
    if (worker.step == Step::give) {
      if (!exchange(id, work.outputs, true)) return;
      worker.step = Step::next_item;
    }
    if (worker.step == Step::next_item) {
      const std::size_t count = work.seconds.size();
      const std::size_t number = started_[worker.stage]++;
      if (work.ends && number >= count) return;
      worker.item = number % count;
      worker.step = Step::take;
      if (!work.arrivals.empty()) {
        const std::size_t laps = number / count;
        const double due =
            static_cast<double>(laps) * work.arrivals.back() + work.arrivals[worker.item];
        if (due > now_) return timers_.emplace(due, id);
      }
    }
    if (worker.step == Step::take) {
      if (!exchange(id, work.inputs, false)) return;
      worker.step = Step::compute;
      if (stage.pool && !acquire(pools_[*stage.pool], id)) return;
    }
    do_part(id);
  }

  void do_part(std::size_t id) {
    ReplayedWorker& worker = workers_[id];
    const ReplayModel::Stage& stage = model_.stages[worker.stage];
    const StageWork& work = *stage.work;
    double unlocked = 1;
    for (const StageWork::Hold& hold : work.holds) unlocked -= hold.share;
    const double share = worker.part > 0 ? work.holds[worker.part - 1].share : unlocked;
    const double seconds = work.seconds[worker.item] / stage.speed * std::max(share, 0.0);
    if (worker.step == Step::compute && work.cpu_share > 0) {
      worker.step = Step::wait;
      cpu_demand_ += work.cpu_width;
      return computing_.emplace(cpu_clock_ + seconds * work.cpu_share, id);
    }
    worker.step = Step::next_part;
    const double overhead = worker.part == 0 ? work.overhead : 0;
    timers_.emplace(now_ + seconds * (1 - work.cpu_share) + overhead, id);
  }

  /// Returns false if it now waits for a lock.
  bool start_next_part(std::size_t id) {
    ReplayedWorker& worker = workers_[id];
    const ReplayModel::Stage& stage = model_.stages[worker.stage];
    const std::vector<StageWork::Hold>& holds = stage.work->holds;
    if (worker.part > 0) release(locks_[holds[worker.part - 1].lock], model_.wake_seconds);
    if (worker.part < holds.size()) {
      worker.step = Step::compute;
      return acquire(locks_[holds[worker.part++].lock], id);
    }
    worker.part = 0;
    worker.step = Step::give;
    if (stage.goal) count_finished(*stage.goal);
    if (stage.pool) release(pools_[*stage.pool], 0);
    return true;
  }

  static bool acquire(Pool& pool, std::size_t id) {
    if (pool.free == 0) {
      pool.waiters.push_back(id);
      return false;
    }
    --pool.free;
    return true;
  }

  void release(Pool& pool, double delay) {
    if (pool.waiters.empty()) {
      ++pool.free;
    } else {
      timers_.emplace(now_ + delay, pool.waiters.front());
      pool.waiters.pop_front();
    }
  }

  const ReplayModel& model_;
  std::vector<ReplayedWorker> workers_;
  std::vector<ReplayedQueue> queues_;
  std::vector<Pool> pools_;
  std::vector<Pool> locks_;
  std::size_t turn_ = 0;
  /// Items by stage, and by goal.
  std::vector<std::size_t> started_;
  std::vector<std::uint64_t> finished_;
  std::vector<double> goal_seconds_;
  std::size_t goals_left_;
  std::size_t steps_left_ = 0;

  double now_ = 0;
  Agenda timers_;
  /// It runs slower than `now_` while more cores are wanted than there are.
  double cpu_clock_ = 0;
  double cpu_demand_ = 0;
  Agenda computing_;
};

}  // namespace

std::optional<std::vector<double>> replay(const ReplayModel& model) {
  return Replayer{model}.play();
}

}  // namespace weir::pipeline
