/// The pairs of one case of two Google Benchmark programs.
///
/// The programs cannot be told to take turns, so the kernel does it: both run at once on one core,
/// in many short repetitions, and their CPU times are compared. That is wrong for a case that
/// waits, uses threads, or has costs too rare for a short repetition. So each side is first run
/// alone, and where that shows any of these, whole runs alternate instead.
#pragma once

#include "compare/google/program.hpp"

namespace weir::compare::google {

class CaseRunner {
 public:
  CaseRunner(Both<BenchmarkProgram*> programs, CaseName wanted, bool has_namesakes,
             const CompareOptions& options, int cpu);

  /// Leaves `spent` to the caller. Throws Unmeasured or RunInterrupted.
  PairResult take(Seconds measuring_time, std::size_t number);

 private:
  using Deadline = std::chrono::time_point<std::chrono::steady_clock, Seconds>;

  /// What running a side alone has shown.
  struct SoloFacts {
    /// Of an iteration, by the time that the case goes by.
    Seconds each{};
    /// The wall time of an iteration, with what is paused in it.
    Seconds each_in_all{};
    /// What a repetition costs beside its iterations.
    Seconds set_up{};
    /// All of its last run, without the start-up.
    Seconds whole{};
    /// False if the case has its own count, or hides it.
    bool can_be_sized = true;
    /// The least CPU time of an iteration in a long run.
    double alone_ns = 0;
    std::int64_t untimed_sleeps = 0;
  };

  [[nodiscard]] bool can_be_sized() const;
  [[nodiscard]] bool has_much_data() const;
  [[nodiscard]] bool takes_counts() const;
  [[nodiscard]] RunSize size_of(std::size_t side, Seconds length) const;
  [[nodiscard]] Both<RunSize> shared_sizes(Seconds measuring_time) const;
  Both<ProcessTimes> run_together(const Both<RunSize>& sizes, std::size_t first);
  ProcessTimes run_alone(std::size_t side, const RunSize& size,
                         std::optional<int> cpu = std::nullopt);
  void survey(std::size_t side);
  void look_for_waiting(std::size_t side, ProcessTimes alone, const RunSize& size);
  void check_sharing(PairResult shared, Seconds measuring_time, Deadline deadline);
  PairResult share_a_core(Seconds measuring_time, std::size_t first);
  PairResult alternate(Seconds measuring_time, std::size_t first);

  Both<BenchmarkProgram*> programs_;
  CaseName wanted_;
  bool has_namesakes_;
  double tolerance_;
  Seconds max_time_;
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
  int second_looks_ = 0;
};

}  // namespace weir::compare::google
