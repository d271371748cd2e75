/// A probed pipeline's stages, channels and workers, and readings of them all. A worker that ends
/// is folded into its stage's totals, so memory depends on the live ones alone.
#pragma once

#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <string_view>

#include "pipeline/probes/lock_watch.hpp"
#include "pipeline/probes/totals.hpp"
#include "pipeline/recording.hpp"

namespace weir::probes {

class ProbeRegistry;
struct WorkerEntry;

/// A thread that is working for a stage, and its CPU time when it began.
struct HelperSpell {
  host::ThreadId thread;
  Seconds cpu_at_start{};
};

/// Whether something was so at most of the readings, so that a passing state decides nothing.
class Majority {
 public:
  void vote(bool is_so) { lead_ += is_so ? 1 : -1; }
  [[nodiscard]] bool holds() const { return lead_ > 1; }

 private:
  std::int64_t lead_ = 0;
};

struct StageEntry {
  StageEntry(ProbeRegistry& owner, std::size_t position) : registry(owner), index(position) {}

  StageSettings settings;
  ProbeRegistry& registry;
  std::size_t index;
  /// -1 until the runtime sets them; then bit 0 is "queued" and bit 1 "wake pending".
  std::atomic<int> wake_flags = -1;
  SpinTrial trial;

  // The registry's lock guards the rest.
  std::vector<WorkerEntry*> workers;
  std::size_t most_workers = 0;
  /// For a stage in a pool: how many readings found it on 1, 2, ... threads at once.
  std::vector<std::uint64_t> overlaps;
  /// For a stage with no pool: it ran on a thread of another such stage; the earliest of them.
  Majority shares_threads;
  std::size_t first_sharer = 0;
  /// The thread of a worker that ended since the latest reading.
  host::ThreadId just_ended_on;
  /// Of the workers that have ended.
  StageTotals ended;
  Histogram ended_item_times;
  bool ended_skipped_items = false;
  std::list<HelperSpell> helper_spells;
  std::optional<Seconds> ended_helper_cpu;
};

/// It keeps its registry alive, so that it may outlive its pipeline.
struct WorkerEntry : WorkerMeter {
  WorkerEntry(std::shared_ptr<ProbeRegistry> owner, StageEntry& its_stage,
              const ProbeTiming& timing)
      : WorkerMeter(timing, its_stage.settings), registry(std::move(owner)), stage(its_stage) {}

  std::shared_ptr<ProbeRegistry> registry;
  StageEntry& stage;
  /// How many of its timed items the readings have had.
  std::uint64_t items_read = 0;
};

struct ChannelEntry {
  ProbeRegistry& registry;
  std::size_t index;
  /// At the latest sample. The registry's lock guards these.
  std::uint64_t overflows = 0;
  std::uint64_t operations = 0;
  /// Its counts gave a fill that it cannot have had.
  Majority miscounted{};
};

enum class Depth {
  quick,
  /// It also asks the kernel about items in progress.
  thorough,
  /// For a stall report: it has the workers' states, and takes no item times from the recording.
  states,
};

/// Any thread may call it.
class ProbeRegistry : public std::enable_shared_from_this<ProbeRegistry> {
 public:
  explicit ProbeRegistry(const ProbeTiming& timing) : timing_(timing) {}

  StageEntry& stage(std::string_view name, std::string_view pool);
  ChannelEntry& channel(std::string_view name, std::uint64_t capacity);

  /// close_worker() deletes it.
  WorkerEntry* open_worker(StageEntry& stage);
  static void close_worker(WorkerEntry* worker);
  Account& port(WorkerEntry& worker, ChannelEntry& channel, Activity wait);

  /// Nothing if the calling thread's time is being billed already.
  std::optional<std::list<HelperSpell>::iterator> start_helping(StageEntry& stage);
  void end_helping(StageEntry& stage, std::list<HelperSpell>::iterator spell);

  /// Adds a reading to the recording, which starts with the first worker.
  void sample(Depth depth);
  /// Makes every worker time the end of what it is doing.
  void poke();
  void look_at_locks();
  [[nodiscard]] pipeline::Recording recording();

  struct Look {
    pipeline::Graph graph;
    pipeline::Reading reading;
  };
  [[nodiscard]] Look look();
  [[nodiscard]] std::vector<StageEntry*> stages();

  /// Set when the pipeline is destroyed, so that threads can drop their workers.
  std::atomic<bool> abandoned = false;

 private:
  struct Sighting {
    decltype(host::ThreadId::number) thread;
    std::size_t stage;

    auto operator<=>(const Sighting&) const = default;
  };

  pipeline::Reading read(Depth depth);
  pipeline::StageReading read_stage(StageEntry& stage, Instant now, Depth depth,
                                    std::vector<ChannelTotals>& channels, std::uint64_t& media_ns);
  void check_counts(ChannelEntry& channel, const ChannelTotals& totals);
  void find_shared_threads();
  /// With the workers counted, and pools for the stages that share threads unannounced.
  [[nodiscard]] pipeline::Graph counted_graph() const;

  const Clock& clock_ = Clock::get();
  const ProbeTiming timing_;
  const Instant origin_ = clock_.now();

  std::mutex mutex_;
  pipeline::Graph graph_;
  std::deque<StageEntry> stages_;
  std::deque<ChannelEntry> channels_;
  /// Of the workers that have ended.
  std::vector<ChannelTotals> ended_channels_;
  Histogram ended_latencies_;
  /// Of the stages with no pool, during a reading.
  std::vector<Sighting> sightings_;
  LockWatch lock_watch_;
  std::optional<std::size_t> media_stage_;
  pipeline::Recorder recorder_;
  bool started_ = false;
};

}  // namespace weir::probes
