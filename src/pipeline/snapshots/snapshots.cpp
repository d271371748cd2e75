// Turns a runtime's snapshots into readings.

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include <fmt/format.h>

#include <weir/environment.hpp>
#include <weir/pipeline_snapshots.hpp>

#include "core/printable.hpp"
#include "core/require.hpp"
#include "host/cpus.hpp"
#include "pipeline/analysis/analyse.hpp"
#include "pipeline/snapshots/named_graph.hpp"
#include "pipeline/stall.hpp"

namespace weir {
namespace {

using namespace pipeline;

/// About 30 years, so that nanoseconds fit in an integer.
constexpr Seconds longest_total{1e9};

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
  return result;
}

std::string PipelineSnapshots::stall_report() const {
  require(parts_->count >= 2, "a stall report takes two snapshots");
  return diagnose_stall(parts_->graph.graph(), parts_->earlier, parts_->latest).text;
}

}  // namespace weir
