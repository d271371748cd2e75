/// One worker, behind its inline probes: it reads the clock and the kernel's counts for its
/// timesheet, and lets the sampler read the totals.
#pragma once

#include <pthread.h>

#include <atomic>
#include <vector>

#include "host/thread_times.hpp"
#include "pipeline/probes/cpu_split.hpp"
#include "pipeline/probes/spin_trial.hpp"
#include "pipeline/probes/timesheet.hpp"

namespace weir::probes {

/// What a stage's workers read of it. Nothing writes it in the ordinary course of a run.
struct alignas(64) StageSettings {
  /// Its threads also run other stages.
  std::atomic<bool> shared = false;
  std::atomic<SpinTrial*> trial = nullptr;
};

/// When a worker began its last two items, and ended the last. Each is 0 unless it was timed.
struct ItemInstants {
  Instant began;
  Instant began_before;
  Instant ended;
};

/// A worker's totals at one instant, with what is in progress.
struct MeterReading {
  /// By account.
  std::vector<Ticks> times;
  const Account* state = nullptr;
  Ticks in_state;
  ItemInstants last_item;

  CpuUse use;
  /// The one that ran it last; its number is 0 if none has.
  host::ThreadId thread;
};

/// Measures the cost of reading the clock, the first time.
ProbeTiming timing_for(Seconds sampling_interval, bool samples_if_busy);

class alignas(64) WorkerMeter : public Timesheet {
 public:
  WorkerMeter(const ProbeTiming& timing, const StageSettings& stage);

  /// The worker's thread calls these. `ended` is the size of the batch that ends here, if one does.
  void change(weir_account* next, std::optional<std::uint64_t> ended);
  weir_stamp stamp() const;
  void arrived(weir_stamp stamp);
  /// Bills everything up to now.
  void close();

  /// For one other thread at a time. If `thorough`, it asks the kernel about a long item in
  /// progress.
  const MeterReading& read(Instant now, bool thorough);
  /// For the same thread: what read() gave last.
  [[nodiscard]] const MeterReading& last_reading() const { return reading_; }
  /// Any thread may call these.
  [[nodiscard]] bool is_working_on_this_thread() const;
  [[nodiscard]] const TimeTable& latencies() const { return latencies_; }

 private:
  /// The kernel's counts at some instant, and the worker's totals up to then.
  struct Checkpoint {
    Instant at;
    Ticks working;
    Ticks device;
    Seconds cpu{};
    Seconds run_queue{};
    std::uint64_t time_slices = 0;
  };
  struct CpuTotals {
    /// Its number is 0 while `last` is not of the thread that now runs the worker.
    host::ThreadId thread;
    Checkpoint last;
    CpuUse use;
  };
  static constexpr std::size_t cpu_total_words = sizeof(CpuTotals) / sizeof(std::uint64_t);

  [[nodiscard]] bool wants_checkpoint(Instant now, Ticks span, Activity left, Activity next);
  /// `span` has just been spent in `left`.
  void take_checkpoint(Instant now, Account& left, Ticks span);
  [[nodiscard]] CpuStretch between(const Checkpoint& from, const Checkpoint& to) const;
  [[nodiscard]] bool is_shared() const { return stage_.shared.load(std::memory_order_relaxed); }
  void advance(CpuTotals& cpu_totals, const Checkpoint& to) const;
  void publish();
  void follow_trial(Activity next, bool ended);

  const Clock& clock_ = Clock::get();
  const StageSettings& stage_;
  Ticks long_wait_;
  Ticks least_work_;
  Ticks checkpoint_period_;

  SequenceLock sequence_;
  Published<pthread_t> thread_;
  /// When it last went from idle to work, or ended an item.
  Instant resumed_;
  Published<Instant> began_, began_before_, ended_;
  /// How many more spells of work are expected to be followed by a long wait.
  int waits_expected_ = 0;
  CpuTotals cpu_totals_;
  std::optional<PausedItem> paused_item_;

  std::array<Published<std::uint64_t>, cpu_total_words> published_totals_;
  TimeTable latencies_;
  /// The reader's own.
  alignas(64) MeterReading reading_;
  std::vector<Ticks> scratch_;
};

}  // namespace weir::probes
