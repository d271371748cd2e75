/// A round's runs on their way to the outputs. From the first that is to be measured in fresh
/// processes on, they are held back until that is done, so that they keep their order.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/progress_line.hpp"
#include "micro/session/fresh_processes.hpp"
#include "micro/session/worker.hpp"

namespace weir::micro {

class HeldRuns {
 public:
  /// All must outlast it. Without a `worker` no other process is started.
  HeldRuns(const Round& round, const Options& options, SuiteWorker* worker);

  /// For the user, if the suite is to have no fresh processes though it might be expected to.
  [[nodiscard]] const std::string& notice() const { return notice_; }
  /// Before each measurement: whether it is to have visits.
  bool begin(const Goal& goal);
  void add(Run run, const VisitPlan& plan);

  /// The latest run that is held back; null if there is none.
  [[nodiscard]] Run* last() { return released_ < firsts_.size() ? &firsts_.back().run : nullptr; }
  [[nodiscard]] bool may_visit() const { return start_up_.has_value(); }
  /// Whether the runs that are held back have visits to wait for.
  [[nodiscard]] bool must_wait() const;
  /// Makes those visits, unless an earlier worker has. `check` is called between processes, and
  /// may end the program. Afterwards notice() tells of any obstacle.
  void visit(const std::function<void()>& check);
  /// Those that were held back, whose runs the caller takes.
  std::span<FirstVisit> release();

 private:
  const Round& round_;
  const Options& options_;
  SuiteWorker* worker_;
  /// How long the program took to get to the round, if its cases are to have visits.
  std::optional<Seconds> start_up_;
  std::string notice_;
  host::ProgressLine progress_;
  std::vector<FirstVisit> firsts_;
  std::size_t released_ = 0;
};

}  // namespace weir::micro
