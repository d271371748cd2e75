#include "pipeline/analysis/what_if.hpp"

#include <algorithm>
#include <functional>

#include "pipeline/analysis/fitted_replay.hpp"
#include "pipeline/analysis/timeline.hpp"

namespace weir::pipeline {
namespace {

constexpr std::size_t most_stages_tried = 8;
constexpr std::size_t most_queues_tried = 4;
constexpr double deepening = 4;
/// A little CPU in waits, in cores, is the cost of handing items on. Much is spinning, which would
/// shrink.
constexpr double most_handing_on = 0.1;
/// A run is cut into phases of at least so many items, so that chance does not set their loads.
constexpr double items_in_a_phase = 50;
constexpr double most_phases = 16;
/// No queue gives more time to what has this load, and so none to spare.
constexpr double full_load = 0.97;

double speed_after(Change change) {
  if (change == Change::faster_20_percent) return 1.2;
  return change == Change::twice_as_fast ? 2 : 1;
}

/// For a stage that shares one thread, another worker is a thread of its own. A pool's new thread
/// is also open to each other stage that ran on all of the pool's.
template <class Stage>
void try_another_worker(std::vector<Stage>& stages, Stage& grown, std::vector<int>& threads) {
  const std::optional<std::size_t> pool = grown.pool;
  if (pool && threads[*pool] == 1) return grown.pool.reset();
  for (Stage& one : stages) {
    if (&one == &grown || (pool && one.pool == pool && one.workers == threads[*pool]))
      ++one.workers;
  }
  if (pool) ++threads[*pool];
}

Loads changed(Loads loads, Change change, std::size_t stage) {
  StageLoad& load = loads.stages[stage];
  load.busy = (load.busy - load.output_wait) / speed_after(change) + load.output_wait;
  load.cpu /= speed_after(change);
  const double workers = load.workers;
  if (change == Change::another_worker) try_another_worker(loads.stages, load, loads.threads);
  for (double* wait : {&load.input_wait, &load.blocked}) *wait *= load.workers / workers;
  return loads;
}

ReplayModel changed(ReplayModel model, Change change, std::size_t index) {
  ReplayModel::Stage& stage = model.stages[index];
  stage.speed = speed_after(change);
  if (change == Change::another_worker) try_another_worker(model.stages, stage, model.pool_threads);
  return model;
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

std::vector<TimeSlice> phases_of(const Study& study) {
  const double items = delivery(study.shape, study.steady).items.value_or(1e9);
  const auto count = static_cast<std::size_t>(std::min(items / items_in_a_phase, most_phases));
  return slices_of(study, study.steady_range, count);
}

/// Without a replay: each phase of the run shortens by what its tightest limit is relieved of.
double gain_by_load(const Study& study, const std::vector<TimeSlice>& phases, Change change,
                    std::size_t stage) {
  const auto load = [&](const Loads& loads) { return std::min(1.0, tightest(study, loads).load); };
  double saved = 0;
  for (const TimeSlice& phase : phases) {
    saved += phase.used.seconds * (load(phase.loads) - load(changed(phase.loads, change, stage)));
  }
  return 1 / (1 - std::clamp(saved / study.steady.seconds, 0.0, 0.5)) - 1;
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
    if (info.capacity > 0.0 && !info.from.empty() && !info.to.empty() && !info.is_fixed && filled) {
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

void try_queues(const Study& study, const Loads& steady, const std::optional<FittedReplay>& fitted,
                GainForecast& result) {
  const Tightest limit = tightest(study, steady);
  for (const std::size_t channel : queues_to_try(study)) {
    const double capacity = deepening * study.graph.channels[channel].capacity.value_or(0);
    Amount gain;
    if (fitted) {
      ReplayModel model = fitted->model();
      model.channels[channel].capacity = fitted->scaled_capacity(channel, capacity);
      gain = fitted->gain(model);
    } else if (limit.load > full_load) {
      gain = 0;
    }
    if (gain) result.what_ifs.push_back({Change::deeper_queue, channel, *gain, limit, capacity});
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

  const std::vector<TimeSlice> phases = phases_of(study);
  const std::size_t heaviest = tightest(study, steady).stage;
  sort_by(result.ranking, [&](std::size_t stage) {
    double peak = 0;
    for (const TimeSlice& phase : phases) peak = std::max(peak, phase.loads.stages[stage].load());
    return stage == heaviest ? 3 : steady.stages[stage].load() + peak;
  });
  const auto tried_count = std::min(result.ranking.size(), most_stages_tried);
  std::vector<std::size_t> tried{result.ranking.begin(),
                                 result.ranking.begin() + static_cast<std::ptrdiff_t>(tried_count)};

  const std::optional<FittedReplay> fitted = FittedReplay::of(study, steady);
  if (fitted) result.evidence = RankedBy::replay;
  for (const std::size_t stage : tried) {
    if (steady.stages[stage].untimed) continue;
    for (const Change change :
         {Change::faster_20_percent, Change::twice_as_fast, Change::another_worker}) {
      const Amount replayed =
          fitted ? fitted->gain(changed(fitted->model(), change, stage)) : std::nullopt;
      const Loads after = changed(steady, change, stage);
      const double gain = replayed ? within_cores(study, after, *replayed)
                                   : gain_by_load(study, phases, change, stage);
      result.what_ifs.push_back({change, stage, gain, tightest(study, after)});
    }
  }
  // Load settles it where the gains are the same, as with two stages that are both at their limit.
  sort_by(tried, [&](std::size_t stage) {
    return result.gain(Change::faster_20_percent, stage) + 0.02 * steady.stages[stage].load();
  });
  std::ranges::copy(tried, result.ranking.begin());
  const auto place = [&](const WhatIf& one) { return std::ranges::find(tried, one.subject); };
  std::ranges::stable_sort(result.what_ifs, {}, place);
  try_queues(study, steady, fitted, result);
  return result;
}

}  // namespace weir::pipeline
