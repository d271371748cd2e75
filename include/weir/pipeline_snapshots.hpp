/// Finds the bottleneck of a runtime that keeps its own counters. Hand in their totals now and
/// then; what you leave out is not reported.
///
///     weir::PipelineSnapshots snapshots{"video"};
///     while (running) {
///       snapshots.add({.stages = {{.name = "decode", .items = frames, .working = time}, ...},
///                      .edges = {{.name = "decode:0 → detect:0", .capacity = 8, .fill = size}}});
///     }
///     std::fputs(weir::to_console(snapshots.result()).c_str(), stderr);
///
/// docs/pipelines.md has more.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/clock.hpp>
#include <weir/run.hpp>

namespace weir {

/// Counts and times are totals since any fixed instant, summed over the stage's workers.
struct StageSnapshot {
  std::string name;
  /// These four need be given only once. It has one worker until then.
  std::optional<int> workers;
  /// Stages that take turns on the same threads name the same pool, and say how many those are.
  std::string pool;
  int pool_threads = 1;
  /// It keeps to the pace of the outside world, as a camera or a display does.
  std::optional<bool> live;

  std::optional<std::uint64_t> items;
  std::optional<Seconds> working;
  /// Waiting for input, and for room in an output.
  std::optional<Seconds> starved;
  std::optional<Seconds> blocked;
  /// Its threads' CPU time, and their time waiting for a core.
  std::optional<Seconds> cpu;
  std::optional<Seconds> run_queue;
  /// The working times of some items since the previous snapshot, in order.
  std::vector<Seconds> item_times;

  /// For the stall report: the edge that it waits on now; whether it has ended; whether it is in
  /// the run queue; and whether a wake has been sent and not yet taken.
  std::string waits_on;
  bool finished = false;
  std::optional<bool> queued;
  std::optional<bool> wake_pending;
};

struct EdgeSnapshot {
  /// "decode:0 → detect:0". The ports are optional, and "->" will do for the arrow.
  std::string name;
  /// In items; 0 is no limit. It need be given only once.
  std::optional<std::uint64_t> capacity;
  /// Now; and the most since the previous snapshot.
  std::optional<std::uint64_t> fill;
  std::optional<std::uint64_t> peak_fill;
  /// Totals. `overflows` are pushes that found it full.
  std::optional<std::uint64_t> pushes;
  std::optional<std::uint64_t> pops;
  std::optional<std::uint64_t> drops;
  std::optional<std::uint64_t> overflows;
  std::optional<std::uint64_t> bytes;
};

/// Stages and edges may come in any order, join later, or be left out.
struct Snapshot {
  /// By any steady clock. If it is left out, Weir reads its own; do the same in every snapshot.
  std::optional<Seconds> time;
  std::vector<StageSnapshot> stages;
  std::vector<EdgeSnapshot> edges;
  /// The total of audio or video processed.
  std::optional<Seconds> media_time;
  /// From end to end, of some items that came out since the previous snapshot.
  std::vector<Seconds> latencies;
};

struct SnapshotOptions {
  /// The caller's own settings, which are stored with the run.
  Fields configuration;
  /// Working times may include pushes that blocked. It is assumed of a stage with no `blocked`,
  /// unless this is set to false.
  std::optional<bool> times_include_blocked;
  /// How many cores the pipeline may use; if left out, as many as this process may.
  std::optional<double> cores;
};

/// Memory stays flat. Use it from one thread at a time.
class PipelineSnapshots {
 public:
  explicit PipelineSnapshots(std::string name, SnapshotOptions options = {});
  ~PipelineSnapshots();
  PipelineSnapshots(const PipelineSnapshots&) = delete;
  PipelineSnapshots& operator=(const PipelineSnapshots&) = delete;

  /// The first is the baseline. A bad one, as when a total or the time goes back, throws InputError
  /// and changes nothing.
  void add(const Snapshot& snapshot);
  /// Adds to SnapshotOptions::configuration.
  void configure(std::string_view key, Value value);

  /// The run so far.
  [[nodiscard]] Result result() const;
  /// Who waits on whom at the latest snapshot. Throws InputError before the second.
  [[nodiscard]] std::string stall_report() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace weir
