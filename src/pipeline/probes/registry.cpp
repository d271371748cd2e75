#include "pipeline/probes/registry.hpp"

#include <numeric>
#include <span>

#include <fmt/format.h>

#include "core/printable.hpp"
#include "core/require.hpp"
#include "host/cpus.hpp"
#include "pipeline/probes/audit.hpp"

namespace weir::probes {
namespace {

template <class Info>
std::size_t position_of(const std::vector<Info>& infos, std::string_view name) {
  return static_cast<std::size_t>(std::ranges::find(infos, name, &Info::name) - infos.begin());
}

/// The most threads that a stage was seen on at once, bar 2% of the sightings: workers are read one
/// after another, so a stage that hops between threads now and then shows on two.
int usual_overlap(const std::vector<std::uint64_t>& overlaps) {
  const std::uint64_t all = std::reduce(overlaps.begin(), overlaps.end());
  std::uint64_t above = 0;
  for (std::size_t threads = overlaps.size(); threads > 1; --threads) {
    above += overlaps[threads - 1];
    if (above > 1 + all / 50) return static_cast<int>(threads);
  }
  return 1;
}

std::optional<Seconds> helper_cpu(const StageEntry& stage) {
  if (!stage.ended_helper_cpu) return std::nullopt;
  Seconds total = *stage.ended_helper_cpu;
  for (const HelperSpell& spell : stage.helper_spells) {
    total += host::cpu_time_of(spell.thread).value_or(spell.cpu_at_start) - spell.cpu_at_start;
  }
  return total;
}

bool bills(const StageEntry& stage, host::ThreadId thread) {
  const auto helps = [&](const HelperSpell& spell) { return spell.thread.number == thread.number; };
  return std::ranges::any_of(stage.helper_spells, helps) ||
         std::ranges::any_of(stage.workers, &WorkerEntry::is_working_on_this_thread);
}

void take_item_times(WorkerEntry& worker, std::vector<Seconds>& times) {
  const std::uint64_t end = worker.timed_items();
  const std::uint64_t fresh =
      std::min<std::uint64_t>(end - std::exchange(worker.items_read, end), Timesheet::latest_kept);
  for (std::uint64_t number = end - fresh; number < end; ++number) {
    times.push_back(Clock::get().seconds(worker.timed_item(number)));
  }
}

/// Keeps the later of two workers' items.
void take_later(ItemInstants& latest, const ItemInstants& other) {
  latest.began_before =
      std::max({std::min(latest.began, other.began), latest.began_before, other.began_before});
  latest.began = std::max(latest.began, other.began);
  latest.ended = std::max(latest.ended, other.ended);
}

}  // namespace

StageEntry& ProbeRegistry::stage(std::string_view name, std::string_view pool) {
  const std::scoped_lock lock(mutex_);
  const std::size_t index = position_of(graph_.stages, name);
  if (index == stages_.size()) {
    require(!name.empty(), "a stage needs a name");
    require(index < pipeline::max_stages,
            fmt::format("a pipeline has at most {} stages; threads that do the same job should be "
                        "workers of one",
                        pipeline::max_stages));
    graph_.stages.push_back({.name = std::string{name}});
    stages_.emplace_back(*this, index);
  }
  if (pool.empty()) return stages_[index];

  std::optional<std::size_t>& its_pool = graph_.stages[index].pool;
  const std::size_t wanted = position_of(graph_.pools, pool);
  if (its_pool && *its_pool != wanted) {
    throw InputError(fmt::format("stage \"{}\" is in pool \"{}\", so it cannot be in \"{}\"",
                                 printable(name), printable(graph_.pools[*its_pool].name),
                                 printable(pool)));
  }
  if (wanted == graph_.pools.size()) graph_.pools.push_back({.name = std::string{pool}});
  if (!its_pool) stages_[index].settings.shared = true;
  its_pool = wanted;
  return stages_[index];
}

ChannelEntry& ProbeRegistry::channel(std::string_view name, std::uint64_t capacity) {
  const std::scoped_lock lock(mutex_);
  const std::optional<double> limit =
      capacity == 0 ? std::nullopt : std::optional{static_cast<double>(capacity)};
  const std::size_t index = position_of(graph_.channels, name);
  if (index == channels_.size()) {
    require(!name.empty(), "a channel needs a name");
    require(index < pipeline::max_channels,
            fmt::format("a pipeline has at most {} channels", pipeline::max_channels));
    graph_.channels.push_back({.name = std::string{name}, .capacity = limit});
    channels_.push_back({*this, index});
    ended_channels_.emplace_back();
  } else if (graph_.channels[index].capacity != limit) {
    throw InputError(fmt::format(
        "channel \"{}\" has a capacity of {}, not {}; give each queue a name of its own",
        printable(name), graph_.channels[index].capacity.value_or(0), capacity));
  }
  return channels_[index];
}

WorkerEntry* ProbeRegistry::open_worker(StageEntry& stage) {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(started_, true)) recorder_.add(graph_, read(Depth::quick));
  auto worker = std::make_unique<WorkerEntry>(shared_from_this(), stage, timing_);
  stage.workers.push_back(worker.get());
  stage.most_workers = std::max(stage.most_workers, stage.workers.size());
  return worker.release();
}

void ProbeRegistry::close_worker(WorkerEntry* worker) {
  const std::unique_ptr<WorkerEntry> owned(worker);
  worker->close();
  ProbeRegistry& registry = *worker->registry;
  StageEntry& stage = worker->stage;
  const std::scoped_lock lock(registry.mutex_);
  const MeterReading& last = worker->read(worker->billed_until(), false);
  add_worker(*worker, last, stage.ended, registry.ended_channels_);
  stage.just_ended_on = last.thread;
  worker->item_times().add_to(stage.ended_item_times);
  worker->latencies().add_to(registry.ended_latencies_);
  stage.ended_skipped_items = stage.ended_skipped_items || worker->has_skipped_items();
  std::erase(stage.workers, worker);
}

Account& ProbeRegistry::port(WorkerEntry& worker, ChannelEntry& channel, Activity wait) {
  if (&channel.registry != this) throw InputError("the channel belongs to another pipeline");
  // A task in a pool asks for each item, and must not take the lock then.
  if (Account* known = worker.find_account(wait, channel.index)) return *known;
  const std::scoped_lock lock(mutex_);
  pipeline::ChannelInfo& info = graph_.channels[channel.index];
  std::vector<std::size_t>& side = wait == Activity::starved ? info.to : info.from;
  if (std::ranges::count(side, worker.stage.index) == 0) side.push_back(worker.stage.index);
  return worker.add_account(wait, channel.index);
}

std::optional<std::list<HelperSpell>::iterator> ProbeRegistry::start_helping(StageEntry& stage) {
  const HelperSpell spell{host::this_thread_id(), host::thread_cpu_time()};
  const std::scoped_lock lock(mutex_);
  const auto bills_it = [&](const StageEntry& each) { return bills(each, spell.thread); };
  if (std::ranges::any_of(stages_, bills_it)) return std::nullopt;
  if (!stage.ended_helper_cpu) stage.ended_helper_cpu = Seconds{};
  return stage.helper_spells.insert(stage.helper_spells.end(), spell);
}

void ProbeRegistry::end_helping(StageEntry& stage, std::list<HelperSpell>::iterator spell) {
  const Seconds cpu = host::cpu_time_of(spell->thread).value_or(spell->cpu_at_start);
  const std::scoped_lock lock(mutex_);
  stage.ended_helper_cpu = stage.ended_helper_cpu.value_or(Seconds{}) + cpu - spell->cpu_at_start;
  stage.helper_spells.erase(spell);
}

void ProbeRegistry::sample(Depth depth) {
  const std::scoped_lock lock(mutex_);
  if (started_) recorder_.add(graph_, read(depth));
}

void ProbeRegistry::poke() {
  const std::scoped_lock lock(mutex_);
  for (const StageEntry& stage : stages_) {
    for (WorkerEntry* worker : stage.workers) worker->poke();
  }
}

void ProbeRegistry::look_at_locks() {
  const std::scoped_lock lock(mutex_);
  if (!lock_watch_.is_due()) return;
  std::vector<LockWatch::Subject> subjects;
  for (const StageEntry& stage : stages_) {
    for (const WorkerEntry* worker : stage.workers) {
      const int thread = worker->last_reading().thread.number;
      if (thread != 0) subjects.push_back({worker, stage.index, thread});
    }
  }
  lock_watch_.look(subjects, clock_.seconds(clock_.now() - origin_));
}

pipeline::Recording ProbeRegistry::recording() {
  const std::scoped_lock lock(mutex_);
  pipeline::Recording recording = recorder_.recording(counted_graph());
  recording.media_stage = media_stage_;
  for (const ChannelEntry& channel : channels_) {
    if (channel.miscounted.holds()) forget_miscount(recording, channel.index);
  }
  const double to_nanoseconds = clock_.nanoseconds({1});
  recording.latency = {ended_latencies_, to_nanoseconds};
  for (const StageEntry& stage : stages_) {
    pipeline::ItemTimes& times = recording.item_times[stage.index];
    times.distribution = {stage.ended_item_times, to_nanoseconds};
    times.sampled = stage.ended_skipped_items;
    for (const WorkerEntry* worker : stage.workers) {
      worker->item_times().add_to(times.distribution.histogram);
      worker->latencies().add_to(recording.latency.histogram);
      times.sampled = times.sampled || worker->has_skipped_items();
    }
  }
  return recording;
}

ProbeRegistry::Look ProbeRegistry::look() {
  const std::scoped_lock lock(mutex_);
  return {counted_graph(), read(Depth::states)};
}

std::vector<StageEntry*> ProbeRegistry::stages() {
  const std::scoped_lock lock(mutex_);
  std::vector<StageEntry*> all;
  for (StageEntry& stage : stages_) all.push_back(&stage);
  return all;
}

pipeline::Graph ProbeRegistry::counted_graph() const {
  pipeline::Graph graph = graph_;
  graph.locks = lock_watch_.locks();
  for (const StageEntry& stage : stages_) {
    pipeline::StageInfo& info = graph.stages[stage.index];
    info.workers = std::max(static_cast<int>(stage.most_workers), 1);
    if (!info.pool && stage.shares_threads.holds()) {
      const pipeline::StageInfo& first = graph.stages[stage.first_sharer];
      info.pool = first.pool.value_or(graph.pools.size());
      if (info.pool == graph.pools.size()) graph.pools.push_back({"thread of " + info.name});
    }
    if (!info.pool) continue;
    int& threads = graph.pools[*info.pool].threads;
    threads = std::max(threads, info.workers);
    info.workers = usual_overlap(stage.overlaps);
  }
  return graph;
}

void ProbeRegistry::find_shared_threads() {
  std::ranges::sort(sightings_);
  std::vector<std::optional<bool>> shares(stages_.size());
  for (auto first = sightings_.begin(), last = first; first != sightings_.end(); first = last) {
    last = std::find_if(first, sightings_.end(),
                        [&](const Sighting& next) { return next.thread != first->thread; });
    const bool is_shared = first->stage != std::prev(last)->stage;
    for (const Sighting& each : std::span{first, last}) {
      shares[each.stage] = is_shared || shares[each.stage].value_or(false);
      if (is_shared) stages_[each.stage].first_sharer = first->stage;
    }
  }
  sightings_.clear();
  for (StageEntry& stage : stages_) {
    const std::optional<bool> is_shared = shares[stage.index];
    if (!is_shared) continue;
    stage.shares_threads.vote(*is_shared);
    if (stage.settings.shared != *is_shared) stage.settings.shared = *is_shared;
  }
}

void ProbeRegistry::check_counts(ChannelEntry& channel, const ChannelTotals& totals) {
  const pipeline::ChannelInfo& info = graph_.channels[channel.index];
  const std::uint64_t operations = totals.in.items + totals.out.items;
  const std::uint64_t fresh = operations - std::exchange(channel.operations, operations);
  if (fresh == 0 || info.from.empty() || info.to.empty()) return;
  // Each worker may be about to count, and the two sides are not read at the same instant.
  const auto slack = [&](const std::vector<std::size_t>& side) {
    double items = 0.1 * static_cast<double>(fresh);
    for (const std::size_t stage : side) items += static_cast<double>(stages_[stage].most_workers);
    return items;
  };
  channel.miscounted.vote(totals.held() < -slack(info.from) ||
                          (info.capacity && totals.held() > *info.capacity + slack(info.to)));
}

pipeline::Reading ProbeRegistry::read(Depth depth) {
  const Instant now = clock_.now();
  pipeline::Reading reading{.time = clock_.seconds(now - origin_)};
  std::vector<ChannelTotals> channels = ended_channels_;
  std::uint64_t media_ns = 0;
  reading.stages.reserve(stages_.size());
  for (StageEntry& stage : stages_) {
    reading.stages.push_back(read_stage(stage, now, depth, channels, media_ns));
  }
  find_shared_threads();
  for (StageEntry& stage : stages_) lock_watch_.fill(reading.stages[stage.index], stage.index);
  reading.channels.reserve(channels.size());
  for (std::size_t index = 0; index < channels.size(); ++index) {
    reading.channels.push_back(to_reading(channels[index], graph_.channels[index]));
    check_counts(channels_[index], channels[index]);
    const std::uint64_t overflows = channels[index].in.overflows;
    if (depth != Depth::states &&
        std::exchange(channels_[index].overflows, overflows) != overflows) {
      reading.channels.back().peak_fill = graph_.channels[index].capacity;
    }
  }
  if (media_ns > 0) reading.media_time = std::chrono::nanoseconds{media_ns};
  return reading;
}

pipeline::StageReading ProbeRegistry::read_stage(StageEntry& stage, Instant now, Depth depth,
                                                 std::vector<ChannelTotals>& channels,
                                                 std::uint64_t& media_ns) {
  StageTotals totals = stage.ended;
  std::vector<pipeline::WorkerReading> states;
  std::size_t active = 0;
  ItemInstants last_item;
  const auto sight = [&](host::ThreadId thread) {
    if (thread.number == 0 || graph_.stages[stage.index].pool) return;
    sightings_.push_back({thread.number, stage.index});
  };
  sight(std::exchange(stage.just_ended_on, {}));
  for (WorkerEntry* worker : stage.workers) {
    const MeterReading& seen = worker->read(now, depth == Depth::thorough);
    add_worker(*worker, seen, totals, channels);
    take_later(last_item, seen.last_item);
    const pipeline::WorkerReading state = to_reading(seen);
    const bool is_idle = state.state == pipeline::WorkerState::idle;
    if (!is_idle) ++active;
    // One that has long been idle, as after setting up, has left its thread to the others.
    if (!is_idle || seen.in_state < (now - origin_) - seen.in_state) sight(seen.thread);
    if (depth == Depth::states) states.push_back(state);
  }
  // Stages that each report the same media time have not processed it twice.
  if (totals.media_ns > media_ns) {
    media_ns = totals.media_ns;
    media_stage_ = stage.index;
  }

  pipeline::StageReading reading = to_reading(totals);
  reading.helper_cpu = helper_cpu(stage);
  if (last_item.began_before != Instant{}) {
    reading.last_item = {clock_.seconds(last_item.began - origin_),
                         clock_.seconds(last_item.ended - origin_),
                         clock_.seconds(last_item.began - last_item.began_before)};
  }
  if (depth == Depth::states) {
    const bool all_ended = states.empty() && stage.most_workers > 0;
    reading.workers = std::move(states);
    if (all_ended) reading.workers.push_back({pipeline::WorkerState::finished});
    if (const int flags = stage.wake_flags; flags >= 0) {
      reading.queued = (flags & 1) != 0;
      reading.wake_pending = (flags & 2) != 0;
    }
    return reading;
  }
  for (WorkerEntry* worker : stage.workers) take_item_times(*worker, reading.item_times);
  if (active > stage.overlaps.size()) stage.overlaps.resize(active);
  if (active > 0) ++stage.overlaps[active - 1];
  return reading;
}

}  // namespace weir::probes
