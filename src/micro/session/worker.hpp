/// The worker's side of the isolation. A worker runs the whole program from its start, so it is
/// muted until it gets to where its supervisor, or the worker before it, left off.
#pragma once

#include <optional>

#include <weir/clock.hpp>
#include <weir/run.hpp>

#include "micro/session/journal.hpp"

namespace weir::micro {

/// Holds "SUPERVISOR JOURNAL": a process id and a descriptor.
inline constexpr const char* worker_variable = "WEIR_WORKER";

/// What tells a case in the journal; never 0.
std::uint64_t mark_of(std::string_view name);

class SuiteWorker {
 public:
  /// Null unless a supervisor started this very process. It lasts as long as the process.
  static SuiteWorker* attach();
  /// Makes this process a worker, when its supervisor has only forked it.
  static void adopt(int journal);

  [[nodiscard]] WorkerBoard& board() const { return journal_.board(); }
  [[nodiscard]] CaseJournal& journal() { return journal_; }

  struct Outcome {
    std::vector<Run> runs;
    VisitPlan plan;
    bool ended_a_worker = false;
  };
  /// What an earlier worker made of the next measurement, for which `blank` stands; nothing if it
  /// is still to do. Throws MeasureError if that was of another case.
  std::optional<Outcome> recall(const Run& blank);
  [[nodiscard]] bool has_recalled_all() const { return journal_.is_read(); }

  void start(const Run& blank, Seconds timeout);
  void finish(std::vector<Run> runs, const VisitPlan& plan);
  /// Keeps runs that were measured outside any case, to be recalled as `blank`.
  void keep(const Run& blank, std::vector<Run> runs);
  /// The output for the last run, recalled or finished, has been printed.
  void mark_shown();

  void unmute();

 private:
  explicit SuiteWorker(int journal);

  CaseJournal journal_;
  std::uint64_t entries_ = 0;
  bool muted_ = true;
};

}  // namespace weir::micro
