#include "pipeline/analysis/what_if.hpp"

#include <algorithm>
#include <functional>

#include "pipeline/analysis/fitted_replay.hpp"
#include "pipeline/analysis/load_gains.hpp"

namespace weir::pipeline {
namespace {

constexpr std::size_t most_stages_tried = 8;
constexpr std::size_t most_queues_tried = 4;
/// A queue is made this many times deeper, again and again while that gains as much as the second.
constexpr double deepening = 4;
constexpr double gain_of_deepening = 0.05;
constexpr double most_deepening = 256;
/// A little CPU in waits, in cores, is the cost of handing items on. Much is spinning, which would
/// shrink.
constexpr double most_handing_on = 0.1;
/// With this share of the CPU time outside the items, their times no longer decide the pace.
constexpr double heavy_handing_on = 0.25;
/// No queue gives more time to what has this load, and so none to spare.
constexpr double full_load = 0.97;

/// For a stage that shares one thread, another worker is a thread of its own; for a serial one, a
/// thread that its pool has free. A pool's new thread is also open to each other stage that ran on
/// all of the pool's.
template <class Stage>
void try_another_worker(std::vector<Stage>& stages, Stage& grown, std::vector<int>& threads,
                        bool is_serial) {
  const std::optional<std::size_t> pool = is_serial ? std::nullopt : grown.pool;
  if (pool && threads[*pool] == 1) return grown.pool.reset();
  for (Stage& one : stages) {
    if (&one == &grown || (pool && one.pool == pool && one.workers == threads[*pool]))
      ++one.workers;
  }
  if (pool) ++threads[*pool];
}

/// With twice the tokens, a stage of a pool that took several items at once can take twice as many.
/// One that never did may be serial.
template <class Stage>
void widen_parallel_stages(std::vector<Stage>& stages, const std::vector<int>& threads) {
  for (Stage& one : stages) {
    if (one.pool && one.workers > 1) {
      one.workers = std::max(one.workers, std::min(2 * one.workers, threads[*one.pool]));
    }
  }
}

/// The most that the cores allow. A replay that runs a little slow would otherwise promise more.
double within_cores(const Study& study, const Loads& after, double gain) {
  double cpu = 0;
  for (const StageLoad& stage : after.stages) cpu += stage.cpu * stage.needed;
  for (const StageUsage& stage : study.steady.stages) {
    const double handing_on = stage.cpu_while_waiting.value_or(0) / study.steady.seconds;
    if (handing_on < most_handing_on) cpu += handing_on;
  }
  // Where items are dropped, more can come out with no more work ahead of the drop.
  const bool loses = std::ranges::any_of(study.steady.channels,
                                         [](const ChannelUsage& used) { return used.drops > 0.0; });
  const double cores = study.recording.cores.value_or(0);
  return cores > 0 && cpu > 0 && !loses ? std::min(gain, std::max(0.0, cores / cpu - 1)) : gain;
}

template <class Score>
void sort_by(std::vector<std::size_t>& indices, Score score) {
  std::vector<double> scores(indices.empty() ? 0 : std::ranges::max(indices) + 1);
  for (const std::size_t index : indices) scores[index] = score(index);
  std::ranges::stable_sort(indices, std::greater<>{}, [&](std::size_t at) { return scores[at]; });
}

/// Depth helps a queue that is both full and empty at times, so those come first.
std::vector<std::size_t> queues_to_try(const Study& study) {
  std::vector<std::size_t> queues;
  for (std::size_t index = 0; index < study.graph.channels.size(); ++index) {
    const ChannelInfo& info = study.graph.channels[index];
    const ChannelUsage& used = study.steady.channels[index];
    const bool filled = used.fill.full > Seconds{} || used.overflows > 0.0 || used.drops > 0.0 ||
                        used.fill.seen == Seconds{};
    if (info.capacity > 0.0 && !info.from.empty() && !info.to.empty() && filled &&
        std::ranges::count(study.shape.ways_back, index) == 0) {
      queues.push_back(index);
    }
  }
  sort_by(queues, [&](std::size_t index) {
    const FillTally& fill = study.steady.channels[index].fill;
    return (std::min(fill.full, fill.empty) + 0.01 * fill.full).count();
  });
  queues.resize(std::min(queues.size(), most_queues_tried));
  return queues;
}

std::optional<Obstacle> obstacle_in(const Study& study, const Loads& steady) {
  const PipelineUsage& used = study.steady;
  const Tightest limit = tightest(study, steady);
  if (limit.limit == Resource::input) return std::nullopt;
  const StageUsage& busiest = used.stages[limit.stage];
  for (std::size_t lock = 0; lock < study.graph.locks.size(); ++lock) {
    if (study.graph.locks[lock].shows_holder || !(busiest.working > 0.0)) continue;
    const double share = busiest.locks[lock].waited / *busiest.working;
    if (share > costly_wait) return Obstacle{Obstacle::Kind::hidden_holder, lock, share};
  }
  for (const std::size_t channel : study.shape.ways_back) {
    const double share = used.channels[channel].starved.value_or(0) / used.seconds;
    if (share > costly_wait && limit.load < near_limit && used.channels[channel].pops &&
        std::ranges::count(study.circuits, channel, &Circuit::channel) == 0) {
      return Obstacle{Obstacle::Kind::unknown_cycle, channel, share};
    }
  }
  // A queue may also spin on a core that nothing else wants. Then no stage waits for one.
  double cpu = 0;
  double outside = 0;
  double queued = 0;
  for (const StageUsage& stage : used.stages) {
    cpu += stage.cpu_with_waits();
    outside += stage.cpu_while_waiting.value_or(0);
    queued += stage.run_queue.value_or(0);
  }
  double workers = 0;
  for (const std::size_t stage : study.shape.order) workers += steady.stages[stage].workers;
  const double cores = study.recording.cores.value_or(workers);
  if (workers > cores && outside > heavy_handing_on * cpu && cpu > cores / 2 * used.seconds &&
      (limit.load < near_limit || queued > costly_wait * used.seconds)) {
    return Obstacle{Obstacle::Kind::handing_on, 0, outside / cpu};
  }
  return std::nullopt;
}

/// Makes each change to the replay if there is one, and to the loads.
class Trials {
 public:
  Trials(const Study& study, const Loads& steady, const LoadGains& by_load)
      : study_(study),
        steady_(steady),
        by_load_(by_load),
        fitted_(FittedReplay::of(study, steady)) {}

  [[nodiscard]] bool has_replay() const { return fitted_.has_value(); }

  void try_stage(std::size_t stage, std::vector<WhatIf>& into) const {
    into.push_back(faster(Change::faster_20_percent, stage, 1.2));
    into.push_back(faster(Change::twice_as_fast, stage, 2));
    // What another worker would get of cores that others have, or of what another thread does for
    // this one, is not known.
    const StageUsage& used = study_.steady.stages[stage];
    const double lost = lost_to_neighbours(study_, stage);
    const double delegated = used.thread_wait.value_or(0) - held_up(study_, study_.steady, stage);
    if (lost > costly_wait) {
      into.push_back(faster(Change::own_core, stage, 1 / (1 - lost)));
    } else if (!has_surplus_threads(study_, stage) &&
               delegated <= costly_wait * used.working.value_or(0)) {
      into.push_back(another_worker(stage));
    }
  }

  [[nodiscard]] WhatIf unshared(std::size_t lock) const {
    return tried(
        {Change::unshared_lock, lock},
        [&](ReplayModel& model) { model.lock_holders[lock] = std::numeric_limits<int>::max(); },
        [&](Loads loads) {
          for (const std::size_t stage : study_.shape.order) loads.stages[stage].held[lock] = 0;
          return loads;
        });
  }

  [[nodiscard]] WhatIf doubled(std::size_t index) const {
    const Circuit& circuit = study_.circuits[index];
    const Change change =
        circuit.kind == Resource::pool ? Change::larger_pool : Change::more_tokens;
    return tried(
        {.change = change, .subject = index, .capacity = 2 * circuit.count},
        [&](ReplayModel& model) {
          model.channels[channel_of_circuit(study_, index)].fill *= 2;
          widen_parallel_stages(model.stages, model.pool_threads);
        },
        [&](Loads loads) {
          loads.tokens[index] *= 2;
          widen_parallel_stages(loads.stages, loads.threads);
          return loads;
        });
  }

  [[nodiscard]] std::optional<WhatIf> deeper(std::size_t channel) const {
    const ChannelInfo& info = study_.graph.channels[channel];
    const double now = info.capacity.value_or(0);
    WhatIf what_if{Change::deeper_queue, channel, 0, tightest(study_, steady_), deepening * now};
    if (fitted_) {
      const auto gain_at = [&](double capacity) {
        ReplayModel model = fitted_->model();
        model.channels[channel].capacity = fitted_->scaled_capacity(channel, capacity);
        return fitted_->gain(model);
      };
      Amount gain = gain_at(deepening * now);
      if (!gain) return std::nullopt;
      // A queue that holds much of the run only puts its work off.
      const double most =
          std::min(most_deepening * now, study_.whole.channels[channel].pops.value_or(0) / 4);
      for (int step = 2; now * std::pow(deepening, step) <= most; ++step) {
        const double size = now * std::pow(deepening, step);
        const Amount more = gain_at(size);
        if (!(more > *gain + gain_of_deepening)) break;
        gain = more;
        what_if.capacity = size;
      }
      what_if.gain = gain.value_or(0);
    } else if (const auto buffer = by_load_.buffer_for(channel)) {
      what_if.gain = buffer->gain;
      what_if.capacity = buffer->capacity;
    } else if (what_if.next.load <= full_load || info.is_fixed) {
      return std::nullopt;
    }
    return what_if;
  }

 private:
  [[nodiscard]] WhatIf faster(Change change, std::size_t stage, double speed) const {
    const auto in_loads = [&](Loads loads) {
      StageLoad& load = loads.stages[stage];
      load.busy = (load.busy - load.output_wait) / speed + load.output_wait;
      for (double& held : load.held) held /= speed;
      if (change != Change::own_core) load.cpu /= speed;
      return loads;
    };
    return tried(
        {change, stage}, [&](ReplayModel& model) { model.stages[stage].speed = speed; }, in_loads,
        speed);
  }

  [[nodiscard]] WhatIf another_worker(std::size_t stage) const {
    const bool serial = is_serial(steady_, stage);
    return tried(
        {Change::another_worker, stage},
        [&](ReplayModel& model) {
          try_another_worker(model.stages, model.stages[stage], model.pool_threads, serial);
        },
        [&](Loads loads) {
          StageLoad& load = loads.stages[stage];
          const double workers = load.workers;
          try_another_worker(loads.stages, load, loads.threads, serial);
          for (double* wait : {&load.input_wait, &load.blocked}) *wait *= load.workers / workers;
          return loads;
        });
  }

  [[nodiscard]] WhatIf tried(WhatIf what_if, const std::function<void(ReplayModel&)>& in_replay,
                             const LoadChange& in_loads, double speed = 1) const {
    const Loads after = in_loads(steady_);
    what_if.next = tightest(study_, after);
    Amount replayed;
    if (fitted_) {
      ReplayModel model = fitted_->model();
      in_replay(model);
      replayed = fitted_->gain(model);
    }
    // Waits for locks and tokens are sampled, so the replay may have them a little off.
    if (replayed && what_if.is_of_structure() && what_if.next.load > 0) {
      replayed = std::min(*replayed, std::max(0.0, 1 / what_if.next.load - 1));
    }
    const auto stage = what_if.is_of_structure() ? std::nullopt : std::optional{what_if.subject};
    what_if.gain =
        replayed ? within_cores(study_, after, *replayed) : by_load_.gain(in_loads, stage, speed);
    // Steps that run one after the other each have a low load, and so have the cores.
    if (what_if.next.limit == Resource::cores &&
        what_if.next.load * (1 + what_if.gain) < near_limit) {
      what_if.next.limit = Resource::stage;
    }
    return what_if;
  }

  const Study& study_;
  const Loads& steady_;
  const LoadGains& by_load_;
  std::optional<FittedReplay> fitted_;
};

void try_structure(const Study& study, const Trials& trials, std::vector<WhatIf>& into) {
  for (std::size_t lock = 0; lock < study.graph.locks.size(); ++lock) {
    if (study.graph.locks[lock].shows_holder) into.push_back(trials.unshared(lock));
  }
  for (std::size_t index = 0; index < std::min(study.circuits.size(), most_queues_tried); ++index) {
    if (study.circuits[index].count < study.whole.stages[study.circuits[index].taker].items) {
      into.push_back(trials.doubled(index));
    }
  }
  for (const std::size_t channel : queues_to_try(study)) {
    if (const auto what_if = trials.deeper(channel)) into.push_back(*what_if);
  }
}

}  // namespace

const WhatIf* GainForecast::find(Change change, std::size_t subject) const {
  const auto found = std::ranges::find_if(what_ifs, [&](const WhatIf& what_if) {
    return what_if.change == change && what_if.subject == subject;
  });
  return found == what_ifs.end() ? nullptr : &*found;
}

double GainForecast::gain(Change change, std::size_t subject) const {
  const WhatIf* what_if = find(change, subject);
  return what_if != nullptr ? what_if->gain : 0;
}

GainForecast forecast(const Study& study, const Loads& steady) {
  GainForecast result{.ranking = study.shape.order};
  sort_by(result.ranking, [&](std::size_t stage) {
    const StageLoad& load = steady.stages[stage];
    return load.untimed && !load.pressure ? -1 : load.load() + 1e-3 * load.pressure.value_or(-1);
  });
  if (std::ranges::any_of(result.ranking,
                          [&](std::size_t stage) { return steady.stages[stage].guessed; })) {
    result.evidence = RankedBy::pressure;
  }
  if (steady.stages[result.ranking.front()].untimed) return result;
  result.obstacle = obstacle_in(study, steady);
  if (result.obstacle) return result;

  const LoadGains by_load{study};
  const std::size_t heaviest = tightest(study, steady).stage;
  sort_by(result.ranking, [&](std::size_t stage) {
    double peak = 0;
    for (const TimeSlice& phase : by_load.phases()) {
      peak = std::max(peak, phase.loads.stages[stage].load());
    }
    return stage == heaviest ? 3 : steady.stages[stage].load() + peak;
  });
  const auto tried_count = std::min(result.ranking.size(), most_stages_tried);
  std::vector<std::size_t> tried{result.ranking.begin(),
                                 result.ranking.begin() + static_cast<std::ptrdiff_t>(tried_count)};

  const Trials trials{study, steady, by_load};
  if (trials.has_replay()) result.evidence = RankedBy::replay;
  for (const std::size_t stage : tried) {
    if (!steady.stages[stage].untimed) trials.try_stage(stage, result.what_ifs);
  }
  // Load settles it where the gains are the same, as with two stages that are both at their limit.
  sort_by(tried, [&](std::size_t stage) {
    return result.gain(Change::faster_20_percent, stage) + 0.02 * steady.stages[stage].load();
  });
  std::ranges::copy(tried, result.ranking.begin());
  const auto place = [&](const WhatIf& one) { return std::ranges::find(tried, one.subject); };
  std::ranges::stable_sort(result.what_ifs, {}, place);
  try_structure(study, trials, result.what_ifs);
  return result;
}

}  // namespace weir::pipeline
