/// The pairs of one case of two Google Benchmark programs.
///
/// The programs cannot be told to take turns, so the kernel does it: both run at once on one core,
/// in many short repetitions, and their CPU times are compared. That is wrong for a case that
/// waits or uses threads. So each side is first run alone, and where that shows either, whole runs
/// alternate instead.
#pragma once

#include "compare/google/program.hpp"

namespace weir::compare::google {

class CaseRunner {
 public:
  CaseRunner(Both<BenchmarkProgram*> programs, CaseName wanted, bool has_namesakes, int cpu);

  /// Leaves `spent` to the caller. Throws Unmeasured or RunInterrupted.
  PairResult take(const PairRequest& request);

 private:
  /// What running a side alone has shown.
  struct SoloFacts {
    /// Of an iteration, by the time that the case goes by.
    Seconds each{};
    /// Of an iteration, by the time that the library goes by when it chooses a count.
    Seconds each_to_library{};
    /// The wall time of an iteration, with what is paused in it.
    Seconds each_in_all{};
    /// What a repetition costs beside its iterations.
    Seconds set_up{};
    /// All of its last run, without the start-up.
    Seconds whole{};
    /// False if the case has its own count, or hides it.
    bool can_be_sized = true;
  };

  [[nodiscard]] bool can_be_sized() const;
  [[nodiscard]] bool has_much_data() const;
  [[nodiscard]] bool takes_counts() const;
  [[nodiscard]] RunSize size_of(std::size_t side, Seconds length) const;
  [[nodiscard]] RunSize size_for_at_least(std::size_t side, Seconds length) const;
  [[nodiscard]] Both<RunSize> shared_sizes(Seconds measuring_time) const;
  Both<ProcessTimes> run_together(const Both<RunSize>& sizes, std::size_t first);
  ProcessTimes run_alone(std::size_t side, const RunSize& size);
  void survey(std::size_t side);
  void note_waiting(std::size_t side, const ProcessTimes& reading, bool sleeps);
  void note_pace(std::size_t side, const ProcessTimes& reading);
  PairResult share_a_core(const PairRequest& request);
  PairResult watch(const PairRequest& request);
  PairResult alternate(const PairRequest& request);
  [[nodiscard]] bool is_brief(Seconds length) const;

  Both<BenchmarkProgram*> programs_;
  CaseName wanted_;
  bool has_namesakes_;
  /// The core that the sides share.
  int cpu_;

  bool is_known_ = false;
  Both<SoloFacts> solos_;
  bool waits_ = false;
  Seconds warm_up_{};
  /// Why whole runs alternate; empty while the sides share a core.
  std::string why_alternating_;
  /// How much longer repetitions must be than the shortest, on a core this busy.
  double stretch_ = 1;
};

}  // namespace weir::compare::google
