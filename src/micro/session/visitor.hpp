/// A fresh process that measures a suite's cases once more, for the worker that started it. It is
/// muted, writes no results, and ends with its last case.
#pragma once

#include <optional>
#include <vector>

#include "micro/engine/measurement.hpp"
#include "micro/session/round.hpp"
#include "micro/session/worker.hpp"

namespace weir::micro {

/// As a journal entry. With no `iterations` the case runs only for the sake of those after it.
CaseJournal::Entry visit_order(std::size_t index, const Case& wanted, std::uint64_t iterations);

class Visitor {
 public:
  /// All must outlast it.
  Visitor(SuiteWorker& worker, const Round& round, const Options& options);

  /// It does not return when there is no more to do.
  CaseMeasurement& next();
  [[nodiscard]] std::size_t case_index() const { return index_; }
  /// Answers the order, with the run and what it cost.
  void record(Run run);

 private:
  SuiteWorker& worker_;
  const Round& round_;
  const Options& options_;
  std::vector<CaseJournal::Entry> orders_;
  std::size_t done_ = 0;
  std::size_t index_ = 0;
  std::optional<CaseMeasurement> measurement_;
  Seconds began_{};
};

}  // namespace weir::micro
