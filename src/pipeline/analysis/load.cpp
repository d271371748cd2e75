#include "pipeline/analysis/load.hpp"

#include <algorithm>
#include <utility>

namespace weir::pipeline {
namespace {

/// So many items may be on their way through a channel that loses none.
constexpr double items_in_transit = 3;
/// From this share of the cores in use, a stage's wait for one is put down to the other stages.
constexpr double crowding_share = 0.6;
/// The input's load is under 1, so that a stage that is always busy is blamed first. It is lower
/// where no channel shows that the stage which waits is a source.
constexpr double greatest_input_load = 0.98;
constexpr double unconnected_input_load = 0.85;
/// A pool with a thread for each core is full when they are, and more threads would not help. So
/// the cores are the limit from this share of its load.
constexpr double cores_before_pool = 0.9;

struct Fills {
  Amount least_input;
  Amount greatest_output;
  /// The greatest share of the time that an output was full.
  double output_full = 0;
};

Fills fills_around(const Study& study, const PipelineUsage& used, const StageNode& node) {
  Fills fills;
  if (node.inputs.empty()) fills.least_input = 1;
  if (node.outputs.empty()) fills.greatest_output = 0;
  for (const std::size_t input : node.inputs) {
    if (const Amount share = fill_share(study.graph.channels[input], used.channels[input].fill)) {
      fills.least_input = std::min(*share, fills.least_input.value_or(1));
    }
  }
  for (const std::size_t output : node.outputs) {
    const FillTally& fill = used.channels[output].fill;
    if (const Amount share = fill_share(study.graph.channels[output], fill)) {
      fills.greatest_output = std::max(*share, fills.greatest_output.value_or(0));
      if (used.channels[output].drops > 0.0) continue;
      fills.output_full = std::max(fills.output_full, fill.full / fill.seen);
    }
  }
  // An end that lies outside the pipeline, such as a file, has no fill.
  if (node.source && !fills.least_input) fills.least_input = 1;
  if (node.sink && !fills.greatest_output) fills.greatest_output = 0;
  return fills;
}

/// Where the working time is missing, or may hide blocked pushes.
void guess_busy(StageLoad& load, const StageUsage& stage, const Fills& fills, double seconds) {
  const double room = 1 - fills.greatest_output.value_or(0);
  const double by_fill = stage.working ? *stage.working / seconds * room
                                       : std::max(load.pressure.value_or(0), 0.0) * load.workers;
  load.busy = std::max(by_fill, (stage.cpu.value_or(0) + stage.run_queue.value_or(0)) / seconds);
  load.blocked = std::max(load.workers - load.busy, 0.0) * (1 - room);
  load.guessed = true;
  load.untimed = !stage.working && !stage.cpu;
}

/// Sorts a source's time outside its items into more work, waits for room and waits for input.
void account_for_source(StageLoad& load, const StageUsage& stage, const Fills& fills, bool live,
                        double seconds) {
  const double on_core = (stage.cpu.value_or(0) + stage.run_queue.value_or(0)) / seconds;
  if (live) load.busy = std::min(load.busy, on_core);
  const double starved = stage.starved.value_or(0) / seconds;
  double idle = std::max(0.0, load.workers - load.busy - load.blocked - starved);
  if (load.blocked == 0) load.blocked = std::min(idle, fills.output_full * load.workers);
  idle = std::max(0.0, load.workers - load.busy - load.blocked - starved);
  const double untimed_work = std::clamp(on_core - load.busy, 0.0, idle);
  load.busy += untimed_work;
  load.input_wait = starved + idle - untimed_work;
}

/// A stage further on that keeps to a clock, as a display does, waits though its input is there.
double clock_wait(const Study& study, const PipelineUsage& used, std::size_t stage) {
  double wait = used.stages[stage].starved.value_or(0) / used.seconds;
  for (const std::size_t input : study.shape.nodes[stage].inputs) {
    const FillTally& fill = used.channels[input].fill;
    if (fill.seen > Seconds{} && study.graph.channels[input].capacity != 0.0)
      wait *= 1 - fill.empty / fill.seen;
  }
  return wait;
}

/// Whether what a source does not spend on its items or its outputs may be a wait for input.
bool may_wait_for_input(const Study& study, std::size_t stage) {
  const StageNode& node = study.shape.nodes[stage];
  const Circuit* circuit = study.circuit_of(stage);
  if (circuit == nullptr) return node.source && !node.fed_back;
  return node.source && (!circuit->waits_between_items || study.live[stage]);
}

StageLoad stage_load(const Study& study, const PipelineUsage& used, std::size_t index,
                     bool is_crowded) {
  const StageInfo& info = study.graph.stages[index];
  const StageUsage& stage = used.stages[index];
  const StageNode& node = study.shape.nodes[index];
  const Fills fills = fills_around(study, used, node);
  const double seconds = used.seconds;
  StageLoad load{.cpu = stage.all_cpu() / seconds,
                 .blocked = stage.blocked.value_or(0) / seconds,
                 .workers = std::max(info.workers, 1),
                 .pool = info.pool};
  if (fills.least_input && fills.greatest_output) {
    load.pressure = *fills.least_input - *fills.greatest_output;
  }
  if (stage.working && !info.working_includes_blocked) {
    load.busy = *stage.working / seconds;
  } else {
    guess_busy(load, stage, fills, seconds);
  }
  if (std::ranges::all_of(node.outputs,
                          [&](std::size_t out) { return study.graph.channels[out].to.empty(); }) &&
      !load.guessed && node.sink) {
    load.output_wait = std::exchange(load.blocked, 0);
    load.busy += load.output_wait;
  }
  // A wait for a free buffer is one for room.
  StageUsage source = stage;
  if (const Circuit* circuit = study.circuit_of(index); circuit != nullptr && circuit->channel) {
    const double waited = used.channels[*circuit->channel].starved.value_or(0);
    source.starved = std::max(0.0, stage.starved.value_or(0) - waited);
    load.blocked += waited / seconds;
  }
  if (!may_wait_for_input(study, index)) {
    if (info.live) load.input_wait = clock_wait(study, used, index);
  } else if (!info.pool && !info.is_step) {
    account_for_source(load, source, fills, study.live[index], seconds);
  } else {
    const double worked = load.busy;
    if (study.live[index]) load.busy = std::min(load.busy, load.cpu);
    load.input_wait = source.starved.value_or(0) / seconds + worked - load.busy;
  }
  if (const double waited = held_up(study, used, index); waited > 0) {
    // Waits are sampled and CPU time is not, so that bounds them.
    load.busy = std::max(load.busy - waited / seconds, std::min(load.busy, load.cpu));
  }
  const double with_core_waits = load.busy;
  if (const auto parts = split_of_work(stage, load.busy * seconds); parts && is_crowded) {
    load.busy *= 1 - parts->core_wait;
  }
  load.busy = std::min<double>(load.busy, load.workers);
  for (const LockUsage& lock : stage.locks) {
    const double share = with_core_waits > 0 ? lock.held / seconds / with_core_waits : 0;
    load.held.push_back(std::min(share, 1.0) * load.busy);
  }
  return load;
}

/// A source on a shared thread waits for input whenever that thread has nothing to do.
void add_pool_waits(const Study& study, const PipelineUsage& used, Loads& all) {
  std::vector<double> spare(all.threads.begin(), all.threads.end());
  std::vector<double> blocked(all.threads.size());
  for (const std::size_t stage : study.shape.order) {
    if (const auto pool = study.graph.stages[stage].pool) {
      spare[*pool] -= used.stages[stage].working.value_or(0) / used.seconds;
      blocked[*pool] += all.stages[stage].blocked;
    }
  }
  for (const std::size_t stage : study.shape.order) {
    const StageNode& node = study.shape.nodes[stage];
    const auto pool = study.graph.stages[stage].pool;
    if (!pool || !may_wait_for_input(study, stage) || study.circuit_of(stage) != nullptr) continue;
    StageLoad& load = all.stages[stage];
    load.blocked = std::max(blocked[*pool], fills_around(study, used, node).output_full);
    const double idle = std::min(spare[*pool], load.workers - load.busy) - load.blocked;
    load.input_wait = std::max(load.input_wait, idle);
  }
}

/// A source that has finished waits for nothing.
void forget_waits_after_the_end(const Study& study, const PipelineUsage& used, Loads& all) {
  for (const std::size_t stage : study.shape.order) {
    StageLoad& load = all.stages[stage];
    const double after = (used.start + used.seconds - study.last_at_work[stage]) / used.seconds;
    if (after <= 0 || !study.shape.nodes[stage].source) continue;
    load.input_wait = std::max(0.0, load.input_wait - after * load.workers);
  }
}

/// The share of what a channel was offered that came out. A few items may always be on their way.
double passed_share(const ChannelUsage& channel) {
  const Amount offered = channel.offered();
  if (!offered || !channel.pops || *offered - *channel.pops <= items_in_transit) return 1;
  return std::max(*channel.pops + items_in_transit, 0.0) / *offered;
}

/// A stage ahead of a deep queue, or of one that drops, can be busy all the time and limit nothing.
void discount_surplus(const Study& study, const PipelineUsage& used, Loads& all) {
  const Topology& shape = study.shape;
  std::vector<double> reached(shape.nodes.size(), 1);
  std::vector<double> channel_reach(used.channels.size(), 1);
  for (const std::size_t stage : shape.order) {
    for (const std::size_t input : shape.nodes[stage].inputs) {
      const double reach = channel_reach[input] * passed_share(used.channels[input]);
      reached[stage] = std::min(reached[stage], reach);
    }
    for (const std::size_t output : shape.nodes[stage].outputs) {
      channel_reach[output] = std::min(channel_reach[output], reached[stage]);
    }
  }
  std::vector<Amount> delivered(shape.nodes.size());
  double most = 0;
  for (const std::size_t sink : shape.sinks) {
    Amount& of_group = delivered[shape.nodes[sink].group];
    of_group = std::min(of_group.value_or(1), reached[sink]);
  }
  for (const Amount of_group : delivered) most = std::max(most, of_group.value_or(0));
  for (const std::size_t stage : shape.order) {
    const double result = delivered[shape.nodes[stage].group].value_or(most);
    all.stages[stage].needed = std::min(1.0, result / reached[stage]);
  }
}

/// The lock or the circuit that is nearest its limit.
Tightest tightest_shared(const Study& study, const Loads& loads) {
  Tightest top;
  const auto heaviest = [&](auto weight) {
    return std::ranges::max(study.shape.order, {}, weight);
  };
  for (std::size_t lock = 0; lock < study.graph.locks.size(); ++lock) {
    const auto held = [&](std::size_t stage) {
      const StageLoad& load = loads.stages[stage];
      return lock < load.held.size() ? load.held[lock] * load.needed : 0;
    };
    double load = 0;
    for (const std::size_t stage : study.shape.order) load += held(stage);
    if (load > top.load) top = {Resource::lock, heaviest(held), load};
  }
  const auto busy = [&](std::size_t stage) { return loads.stages[stage].busy; };
  for (std::size_t index = 0; index < study.circuits.size(); ++index) {
    const Circuit& circuit = study.circuits[index];
    const double load = in_hand(study, circuit, busy) / loads.tokens[index];
    if (load > top.load) top = {circuit.kind, heaviest(busy), load};
  }
  return top;
}

}  // namespace

double held_up(const Study& study, const PipelineUsage& used, std::size_t stage) {
  const StageUsage& one = used.stages[stage];
  const Circuit* circuit = study.circuit_of(stage);
  if (circuit != nullptr && circuit->waits_in_items) return one.thread_wait.value_or(0);
  double waited = 0;
  for (std::size_t lock = 0; lock < one.locks.size(); ++lock) {
    if (study.graph.locks[lock].shows_holder) waited += one.locks[lock].waited;
  }
  return waited;
}

bool is_serial(const Loads& loads, std::size_t stage) {
  constexpr double least_free_threads = 0.25;
  const StageLoad& load = loads.stages[stage];
  if (!load.pool || load.workers > 1 || load.load() < near_limit) return false;
  double free = loads.threads[*load.pool];
  for (const StageLoad& other : loads.stages) free -= other.pool == load.pool ? other.busy : 0;
  return free >= least_free_threads;
}

double lost_to_neighbours(const Study& study, std::size_t stage) {
  const StageUsage& used = study.steady.stages[stage];
  const double working = used.working.value_or(0);
  const std::optional<WorkSplit> parts = split_of_work(used, working);
  if (!parts || crowded(study)) return 0;
  // It cannot have waited for the pipeline's other threads for longer than they ran.
  double waited = parts->core_wait * working;
  if (study.graph.stages[stage].workers == 1) waited += used.cpu.value_or(0);
  for (const StageUsage& any : study.steady.stages) waited -= any.cpu_with_waits();
  return std::clamp(waited / working, 0.0, 0.99);
}

bool has_surplus_threads(const Study& study, std::size_t stage) {
  const StageUsage& used = study.steady.stages[stage];
  return used.helper_run_queue > used.all_cpu() / 2 &&
         used.all_cpu() > used.working.value_or(0) / 2;
}

bool crowded(const Study& study) {
  double cpu = 0;
  for (const StageUsage& stage : study.steady.stages) cpu += stage.all_cpu();
  const Amount cores = study.recording.cores;
  return cores && *cores > 0 && cpu > crowding_share * *cores * study.steady.seconds;
}

std::optional<WorkSplit> split_of_work(const StageUsage& stage, double working) {
  if (!stage.cpu || working <= 0) return std::nullopt;
  WorkSplit parts;
  parts.spinning = std::min(1.0, stage.spinning.value_or(0) / working);
  parts.on_cpu =
      std::clamp((stage.all_cpu() - stage.spinning.value_or(0)) / working, 0.0, 1 - parts.spinning);
  parts.core_wait = std::clamp(stage.run_queue.value_or(0) / working, 0.0,
                               std::max(0.0, 1 - parts.on_cpu - parts.spinning));
  parts.off_cpu = std::max(0.0, 1 - parts.on_cpu - parts.core_wait);
  return parts;
}

Loads loads(const Study& study, const PipelineUsage& used) {
  Loads all;
  all.stages.resize(used.stages.size());
  for (const PoolInfo& pool : study.graph.pools) all.threads.push_back(std::max(pool.threads, 1));
  for (const Circuit& circuit : study.circuits) all.tokens.push_back(circuit.count);
  if (used.seconds <= 0) return all;
  const bool is_crowded = crowded(study);
  for (const std::size_t stage : study.shape.order) {
    all.stages[stage] = stage_load(study, used, stage, is_crowded);
    all.cpu += all.stages[stage].cpu;
  }
  add_pool_waits(study, used, all);
  forget_waits_after_the_end(study, used, all);
  discount_surplus(study, used, all);
  return all;
}

Tightest tightest(const Study& study, const Loads& loads) {
  Tightest top{.stage = study.shape.order.front()};
  Tightest input{.limit = Resource::input};
  Tightest cores{.limit = Resource::cores, .stage = top.stage};
  std::vector<Tightest> pools(loads.threads.size(), {.pool = true});
  for (const std::size_t index : study.shape.order) {
    const StageLoad& stage = loads.stages[index];
    if (stage.load() > top.load) top = {.stage = index, .load = stage.load()};
    if (stage.cpu > loads.stages[cores.stage].cpu) cores.stage = index;
    if (study.recording.cores > 0.0)
      cores.load += stage.cpu * stage.needed / *study.recording.cores;
    if (const auto pool = stage.pool) {
      Tightest& shared = pools[*pool];
      if (shared.load == 0 || stage.busy > loads.stages[shared.stage].busy) shared.stage = index;
      shared.load += stage.busy * stage.needed / loads.threads[*pool];
    }
    // With no channels, any stage that is idle at times looks like a source that waits.
    const StageNode& node = study.shape.nodes[index];
    const double supplied = (1 - stage.blocked / stage.workers) * stage.needed;
    if (stage.waits_for_input()) {
      const double load = node.source && node.sink ? unconnected_input_load
                                                   : std::min(supplied, greatest_input_load);
      if (load > input.load) input = {.limit = Resource::input, .stage = index, .load = load};
    }
  }
  bool wide_pool = false;
  for (std::size_t pool = 0; pool < pools.size(); ++pool) {
    if (pools[pool].load <= top.load) continue;
    top = pools[pool];
    wide_pool = loads.threads[pool] > 1;
  }
  if (cores.load > (wide_pool ? cores_before_pool : 1) * top.load) top = cores;
  if (const Tightest shared = tightest_shared(study, loads); shared.load > top.load) top = shared;
  return input.load > top.load ? input : top;
}

}  // namespace weir::pipeline
