// Turns a runtime's snapshots into readings.

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include <weir/environment.hpp>
#include <weir/pipeline_snapshots.hpp>

#include "core/printable.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "host/cpus.hpp"
#include "pipeline/analysis/analyse.hpp"
#include "pipeline/stall.hpp"

namespace weir {
namespace {

using namespace pipeline;

/// About 30 years, so that nanoseconds fit in an integer.
constexpr Seconds longest_total{1e9};
constexpr int max_workers = 65'536;

std::pair<std::string_view, std::string_view> ends_of(std::string_view edge) {
  const std::string_view arrow = edge.find("→") != std::string_view::npos ? "→" : "->";
  if (const std::size_t at = edge.find(arrow);
      at != std::string_view::npos && at == edge.rfind(arrow)) {
    const std::pair ends{trimmed(edge.substr(0, at)), trimmed(edge.substr(at + arrow.size()))};
    if (!ends.first.empty() && !ends.second.empty()) return ends;
  }
  throw InputError(fmt::format(R"(edge "{}" must name its two ends, as in "decode:0 → detect:0")",
                               printable(edge)));
}

int thread_count(int count, const char* what, const std::string& stage) {
  if (count >= 1 && count <= max_workers) return count;
  throw InputError(fmt::format("stage \"{}\" has {} {}; it must be from 1 to {}", printable(stage),
                               count, what, max_workers));
}

/// Adds a stage, an edge or a pool if its name is new.
template <class Info>
std::size_t position_in(std::vector<Info>& infos, auto& positions, std::string_view name,
                        std::size_t most, const char* what) {
  if (const auto found = positions.find(name); found != positions.end()) return found->second;
  if (infos.size() == most)
    throw InputError(fmt::format("a pipeline has at most {} {}", most, what));
  infos.push_back({.name = std::string{name}});
  return positions[infos.back().name] = infos.size() - 1;
}

/// A graph that grows as snapshots name its stages, edges and pools. Its members throw InputError
/// on a bad name or size.
class NamedGraph {
 public:
  /// Adds or updates, and returns the position in the graph.
  std::size_t describe(const StageSnapshot& stage, std::optional<bool> times_include_blocked) {
    const std::size_t index = stage_named(trimmed(stage.name));
    StageInfo& info = graph_.stages[index];
    if (stage.workers) info.workers = thread_count(*stage.workers, "workers", info.name);
    info.live = stage.live.value_or(info.live);
    if (stage.working)
      info.working_includes_blocked = times_include_blocked.value_or(!stage.blocked);
    if (!stage.pool.empty()) {
      info.pool = position_in(graph_.pools, pools_, stage.pool, max_stages, "pools");
      int& threads = graph_.pools[*info.pool].threads;
      threads =
          std::max(threads, thread_count(stage.pool_threads, "threads in its pool", info.name));
    }
    return index;
  }

  /// Adds the stages at its ends too, if they are new.
  std::size_t describe(const EdgeSnapshot& edge) {
    const auto [from, to] = ends_of(edge.name);
    const std::size_t index = position_in(graph_.channels, edges_, fmt::format("{} → {}", from, to),
                                          max_channels, "edges");
    ChannelInfo& info = graph_.channels[index];
    if (info.from.empty()) info = {info.name, {stage_at(from)}, {stage_at(to)}};
    if (edge.capacity) info.capacity = static_cast<double>(*edge.capacity);
    if (info.capacity == 0.0) info.capacity.reset();
    return index;
  }

  [[nodiscard]] const Graph& graph() const { return graph_; }

 private:
  std::size_t stage_named(std::string_view name) {
    if (name.empty()) throw InputError("a stage needs a name");
    return position_in(graph_.stages, stages_, name, max_stages, "stages");
  }

  /// What follows the last colon is a port, unless it is part of a stage's name.
  std::size_t stage_at(std::string_view end) {
    const std::size_t colon = end.rfind(':');
    if (colon == std::string_view::npos || stages_.contains(end)) return stage_named(end);
    const std::string_view stage = trimmed(end.substr(0, colon));
    return stage_named(stage.empty() || stage.ends_with(':') ? end : stage);
  }

  Graph graph_;
  std::map<std::string, std::size_t, std::less<>> stages_, edges_, pools_;
};

void check_time(Seconds time, std::string_view what, std::string_view owner) {
  if (time >= Seconds{} && time <= longest_total && !std::isnan(time.count())) return;
  throw InputError(fmt::format("the {} of \"{}\" is {} s", what, printable(owner), time.count()));
}

/// Takes a total into the reading, which holds the one before.
template <class T>
void take(std::optional<T>& total, const std::optional<T>& given, std::string_view what,
          std::string_view owner) {
  if (!given) return;
  bool fell = total && *given < *total;
  if constexpr (std::same_as<T, Seconds>) {
    check_time(*given, what, owner);
    // A time that includes what is in progress is read from two clocks, and may wobble.
    fell = total && *given < 0.99 * *total - Seconds{1e-3};
  }
  if (fell) {
    throw InputError(fmt::format(
        "the {} of \"{}\" went down; give totals since the start, not since the last snapshot",
        what, printable(owner)));
  }
  total = given;
}

void take_stage(StageReading& stage, const StageSnapshot& given) {
  take(stage.items, given.items, "items", given.name);
  take(stage.working, given.working, "working time", given.name);
  take(stage.starved, given.starved, "starved time", given.name);
  take(stage.blocked, given.blocked, "blocked time", given.name);
  take(stage.cpu, given.cpu, "CPU time", given.name);
  take(stage.run_queue, given.run_queue, "run-queue time", given.name);
  for (const Seconds time : given.item_times) check_time(time, "time for an item", given.name);
  stage.item_times = given.item_times;
  stage.queued = given.queued;
  stage.wake_pending = given.wake_pending;
  if (given.finished) stage.workers = {{.state = WorkerState::finished}};
}

void take_edge(ChannelReading& edge, const EdgeSnapshot& given) {
  take(edge.pushes, given.pushes, "pushes", given.name);
  take(edge.pops, given.pops, "pops", given.name);
  take(edge.drops, given.drops, "drops", given.name);
  take(edge.overflows, given.overflows, "overflows", given.name);
  take(edge.bytes, given.bytes, "bytes", given.name);
  if (given.peak_fill) edge.peak_fill = static_cast<double>(*given.peak_fill);
  if (given.fill) edge.fill = static_cast<double>(*given.fill);
}

/// The same totals, with nothing that was true only at the time.
Reading totals_of(Reading reading) {
  for (StageReading& stage : reading.stages) {
    stage.item_times.clear();
    stage.workers.clear();
    stage.queued = stage.wake_pending = std::nullopt;
  }
  for (ChannelReading& channel : reading.channels) channel.fill = channel.peak_fill = std::nullopt;
  return reading;
}

void check_once(std::vector<std::size_t> positions, const auto& infos) {
  std::ranges::sort(positions);
  if (const auto twice = std::ranges::adjacent_find(positions); twice != positions.end()) {
    throw InputError(fmt::format("\"{}\" is in the snapshot twice", printable(infos[*twice].name)));
  }
}

void record(Histogram& histogram, const std::vector<Seconds>& times) {
  for (const Seconds time : times) histogram.record(std::llround(time.count() * 1e9));
}

}  // namespace

struct PipelineSnapshots::Parts {
  /// `named` grows, so the caller gives a copy.
  [[nodiscard]] Reading read(const Snapshot& snapshot, NamedGraph& named) const {
    std::vector<std::size_t> stages;
    std::vector<std::size_t> edges;
    for (const StageSnapshot& stage : snapshot.stages) {
      stages.push_back(named.describe(stage, options.times_include_blocked));
    }
    for (const EdgeSnapshot& edge : snapshot.edges) edges.push_back(named.describe(edge));
    const Graph& now = named.graph();
    check_once(stages, now.stages);
    check_once(edges, now.channels);

    Reading reading = totals_of(latest);
    reading.time = snapshot.time.value_or(std::chrono::steady_clock::now().time_since_epoch());
    fit(reading, now);
    for (std::size_t at = 0; at < edges.size(); ++at)
      take_edge(reading.channels[edges[at]], snapshot.edges[at]);
    for (std::size_t at = 0; at < stages.size(); ++at) {
      const StageSnapshot& given = snapshot.stages[at];
      take_stage(reading.stages[stages[at]], given);
      if (given.waits_on.empty()) continue;
      const std::size_t edge = named.describe(EdgeSnapshot{.name = given.waits_on});
      const bool takes =
          edge < reading.channels.size() && now.channels[edge].to.front() == stages[at];
      const bool gives =
          edge < reading.channels.size() && now.channels[edge].from.front() == stages[at];
      require(takes || gives,
              fmt::format(R"(stage "{}" waits on "{}", which is not one of its edges)",
                          printable(given.name), printable(given.waits_on)));
      reading.stages[stages[at]].workers = {
          {takes ? WorkerState::starved : WorkerState::blocked, edge}};
    }
    take(reading.media_time, snapshot.media_time, "media time", name);
    for (const Seconds time : snapshot.latencies) check_time(time, "latency", name);
    return reading;
  }

  void add(const Snapshot& snapshot) {
    require(count == 0 || snapshot.time.has_value() == has_own_clock,
            "give a time in every snapshot, or in none");
    NamedGraph grown = graph;
    Reading reading = read(snapshot, grown);
    recorder.add(grown.graph(), reading);

    graph = std::move(grown);
    has_own_clock = snapshot.time.has_value();
    item_times.resize(reading.stages.size());
    if (count++ > 0) {
      for (std::size_t at = 0; at < item_times.size(); ++at)
        record(item_times[at], reading.stages[at].item_times);
      record(latency, snapshot.latencies);
    }
    const auto items = &StageReading::items;
    const auto same_items = [&](const Reading& other) {
      return std::ranges::equal(other.stages, reading.stages, {}, items, items) &&
             std::ranges::equal(other.channels, reading.channels, {}, &ChannelReading::pops,
                                &ChannelReading::pops);
    };
    if (count <= 2 || !same_items(earlier)) earlier = std::move(latest);
    latest = std::move(reading);
  }

  std::string name;
  SnapshotOptions options;
  NamedGraph graph;
  Recorder recorder;
  std::vector<Histogram> item_times;
  Histogram latency;
  std::uint64_t count = 0;
  bool has_own_clock = false;
  /// The first since which nothing has moved, or else the one before the latest.
  Reading earlier;
  Reading latest;
  Fields machine;
};

PipelineSnapshots::PipelineSnapshots(std::string name, SnapshotOptions options)
    : parts_(new Parts{std::move(name), std::move(options)}) {
  require(!parts_->name.empty(), "a pipeline needs a name");
  const double cores = parts_->options.cores.value_or(host::usable_cores());
  require(cores > 0 && std::isfinite(cores), fmt::format("a pipeline cannot have {} cores", cores));
  parts_->options.cores = cores;
}

PipelineSnapshots::~PipelineSnapshots() = default;

void PipelineSnapshots::add(const Snapshot& snapshot) { parts_->add(snapshot); }

void PipelineSnapshots::configure(std::string_view key, Value value) {
  parts_->options.configuration[key] = std::move(value);
}

Result PipelineSnapshots::result() const {
  Recording recording = parts_->recorder.recording(parts_->graph.graph());
  recording.name = parts_->name;
  recording.parameters = parts_->options.configuration;
  recording.cores = parts_->options.cores;
  if (parts_->count > 1) {
    recording.sampling_interval =
        (parts_->latest.time - recording.start.time) / static_cast<double>(parts_->count - 1);
  }
  for (std::size_t stage = 0; stage < parts_->item_times.size(); ++stage) {
    const Histogram& times = parts_->item_times[stage];
    const std::uint64_t items = parts_->latest.stages[stage].items.value_or(0) -
                                recording.start.stages[stage].items.value_or(0);
    recording.item_times[stage].distribution = {times};
    recording.item_times[stage].sampled = times.count() != items;
  }
  recording.latency = Distribution{parts_->latency};
  if (parts_->machine.empty()) parts_->machine = environment();
  Result result{parts_->machine, {analyse(recording)}};
  result.runs.back().process_id = getpid();
  mask_credentials(result);
  return result;
}

std::string PipelineSnapshots::stall_report() const {
  require(parts_->count >= 2, "a stall report takes two snapshots");
  return diagnose_stall(parts_->graph.graph(), parts_->earlier, parts_->latest).text;
}

}  // namespace weir
