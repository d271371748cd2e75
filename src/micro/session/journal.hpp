/// What outlives a worker: the outcome of each measurement so far, and a board on which the worker
/// and its supervisor see each other's state. Both are in one file in memory.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "core/descriptor.hpp"
#include "micro/engine/visits.hpp"

namespace weir::micro {

struct WorkerBoard {
  // From the supervisor.
  std::array<char, 16> process_name{};
  /// Where the worker finds the real standard output and error.
  std::array<int, 2> streams{-1, -1};
  std::uint64_t seed = 0;
  /// It is a worker that has started this one, as a Visitor, and the entries are its orders.
  bool is_visit = false;
  /// That visit is only a trial, under ban_writes(). It is taken back if the kernel refuses that.
  bool is_trial = false;
  /// Measure no more; write what there is, and exit.
  std::atomic<bool> wind_up = false;

  // From the worker.
  std::atomic<bool> attached = false;
  /// The mark of the case being measured; 0 between cases.
  std::atomic<std::uint64_t> running = 0;
  /// It changes with each case and sample.
  std::atomic<std::uint64_t> pulse = 0;
  std::atomic<double> timeout_seconds = 0;
  /// Some runs are not yet in a file or document that is to hold them.
  std::atomic<bool> unwritten = false;
  /// How many entries have had their output printed.
  std::atomic<std::uint64_t> shown = 0;
  /// What to exit with, if the worker ends with 0.
  std::atomic<int> status = 0;

  /// Of whole entries.
  std::atomic<std::uint64_t> bytes = 0;
};

class CaseJournal {
 public:
  struct Entry {
    /// Tells which case it is of.
    std::uint64_t mark = 0;
    /// The process that died in the case, or 0.
    std::int64_t died = 0;
    VisitPlan plan;
    /// The cause of that death, or else a result document with the run.
    std::string text;
  };

  static CaseJournal create();
  explicit CaseJournal(Descriptor file);
  CaseJournal(const CaseJournal&) = delete;
  CaseJournal& operator=(const CaseJournal&) = delete;
  ~CaseJournal();

  [[nodiscard]] int descriptor() const { return file_.get(); }
  [[nodiscard]] WorkerBoard& board() const { return *board_; }

  /// A process that dies in here has added all of the entry or nothing.
  void append(const Entry& entry);
  /// The entries in turn, but for those that were appended through this object.
  std::optional<Entry> read();
  [[nodiscard]] bool is_read() const { return position_ == board_->bytes; }

 private:
  void read_into(void* target, std::size_t size);

  Descriptor file_;
  WorkerBoard* board_;
  std::uint64_t position_ = 0;
};

}  // namespace weir::micro
