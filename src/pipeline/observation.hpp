/// What can be seen of a pipeline: its graph, and readings of it at an instant. Probes, snapshots,
/// shell pipelines and the GStreamer tracer all fill these, and leave absent what they cannot see.
///
/// Stages, channels and pools are known by their position in the graph. It may grow during a run,
/// at the end only; a reading may be shorter than it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weir/clock.hpp>

#include "pipeline/kind/keys.hpp"

namespace weir::pipeline {

struct StageInfo {
  std::string name;
  /// How many items it can work on at once: the threads that its times are summed over.
  int workers = 1;
  /// The pool, or the one thread, that it shares with other stages.
  std::optional<std::size_t> pool;
  /// A source known to wait for the outside world, such as a camera: its waits are the input's.
  bool live = false;
  /// Its working time may include pushes that blocked, so it cannot be ranked by that time.
  bool working_includes_blocked = false;
  /// It is a step of a job, or runs such steps: while it is idle it is not wanted, and waits for no
  /// input.
  bool is_step = false;
};

struct ChannelInfo {
  /// If empty, it is named after its ends: "decode → detect".
  std::string name;
  /// The stages that push and pop. A side with none is outside the pipeline.
  std::vector<std::size_t> from;
  std::vector<std::size_t> to;
  /// Absent if unbounded or unknown. 0 is a direct call, with no queue between the stages.
  std::optional<double> capacity;
  FillUnit unit = FillUnit::items;
  /// Its user cannot make it deeper, but only put a buffer into it.
  bool is_fixed = false;
};

/// Threads that run several stages. Such a stage's times are summed over whichever threads ran it.
struct PoolInfo {
  std::string name;
  int threads = 1;
};

/// Something that several threads wait for inside their items.
struct LockInfo {
  /// Whether it shows who holds it.
  bool shows_holder = false;
};

struct Graph {
  std::vector<StageInfo> stages;
  std::vector<ChannelInfo> channels;
  std::vector<PoolInfo> pools;
  std::vector<LockInfo> locks;
  /// The channels whose bytes are the pipeline's, if not those that lead to its last stages.
  std::optional<std::vector<std::size_t>> last_channels;
};

enum class WorkerState { idle, working, starved, blocked, finished };

/// What one thread of a stage is doing now.
struct WorkerReading {
  WorkerState state = WorkerState::idle;
  /// The channel that it is starved or blocked on.
  std::optional<std::size_t> channel;
  /// How long it has been in that state.
  std::optional<Seconds> duration;
};

/// Parts of a stage's working time.
struct LockTimes {
  Seconds waited{};
  Seconds held{};
};

/// The latest item that a stage finished, on the clock of the reading.
struct LastItem {
  Seconds began{};
  Seconds ended{};
  /// From the beginning of the item before it.
  Seconds interval{};
};

/// Counts and times are totals since the start, summed over workers, and include what is still in
/// progress. Time that is none of working, starved and blocked is idle.
struct StageReading {
  /// Items finished; a batch handled in one go is one.
  std::optional<std::uint64_t> items;
  std::optional<Seconds> working;
  /// Waiting for input. For a source: waiting for the outside world.
  std::optional<Seconds> starved;
  /// Waiting for room in an output.
  std::optional<Seconds> blocked;
  /// CPU time of its workers, `spinning` included and `helper_cpu` not.
  std::optional<Seconds> cpu;
  /// CPU time of other threads, spent on its behalf.
  std::optional<Seconds> helper_cpu;
  /// Ready to run, and waiting for a core.
  std::optional<Seconds> run_queue;
  /// The part of `working` and of `cpu` that was a spin-wait on a device.
  std::optional<Seconds> spinning;
  /// CPU burnt in waits on channels, or idle. Where it is given, `cpu` and `run_queue` are parts of
  /// `working`.
  std::optional<Seconds> cpu_while_waiting;
  /// How long those other threads waited for a core.
  std::optional<Seconds> helper_run_queue;
  /// The part of `working` that was spent asleep until another thread woke it, as on a lock.
  std::optional<Seconds> thread_wait;
  /// The part of `working` in which no other stage worked.
  std::optional<Seconds> alone;
  /// By lock; it may be shorter.
  std::vector<LockTimes> locks;
  std::optional<LastItem> last_item;

  /// Working times of items finished since the previous reading, in order, and consecutive where
  /// possible. They give the what-if its variation; the means come from the totals.
  std::vector<Seconds> item_times;

  /// These are for the stall report, and the recorder drops them.
  std::vector<WorkerReading> workers;
  /// A runtime's flags: the stage is on its run queue; a wake-up was sent and not yet consumed.
  std::optional<bool> queued;
  std::optional<bool> wake_pending;
};

struct ChannelReading {
  /// Now, in the channel's unit.
  std::optional<double> fill;
  /// The greatest fill since the previous reading, if more is known than `fill`.
  std::optional<double> peak_fill;
  /// Whether a push would wait now, where `fill` cannot tell: a full pipe can read as half full.
  std::optional<bool> full;

  /// Totals since the start. `pushes` are items that went in, and `pops` those that a stage took.
  std::optional<std::uint64_t> pushes;
  std::optional<std::uint64_t> pops;
  /// Items lost, whether refused or thrown out to make room.
  std::optional<std::uint64_t> drops;
  /// Pushes that found it full, whatever they did next.
  std::optional<std::uint64_t> overflows;
  std::optional<std::uint64_t> bytes;
  /// The parts of its consumers' `starved` and its producers' `blocked` that were spent on it.
  std::optional<Seconds> starved;
  std::optional<Seconds> blocked;
};

struct Reading {
  /// Since any fixed instant.
  Seconds time{};
  std::vector<StageReading> stages;
  std::vector<ChannelReading> channels;
  /// The total of media time processed, if the program reports it.
  std::optional<Seconds> media_time;
};

}  // namespace weir::pipeline
