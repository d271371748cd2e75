/// One run of a suite: which cases are measured, in what order, and where their runs go. A front
/// drives it, so no call ever goes back into the front's language.
///
///     Session session(parse_options(arguments));
///     session.begin(cases);
///     while (Measurement* measurement = session.next()) {
///       measure(session.case_index(), *measurement);
///       session.record(measurement->finish());
///     }
///     return session.report();
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "micro/engine/measurement.hpp"
#include "micro/session/options.hpp"

namespace weir::micro {

struct Case {
  std::string name;
  Fields parameters;
  /// These beat the command line's.
  std::optional<std::uint64_t> iterations;
  std::optional<Seconds> min_time;
  std::optional<Seconds> warmup;
  std::optional<std::uint64_t> repetitions;
  Timing timing;
  std::uint64_t threads = 1;
};

class Session {
 public:
  /// Unless `options.in_process`, the calling process becomes a supervisor and never returns: it
  /// runs the program again as a worker, in which this does return. So make it early in main().
  explicit Session(Options options);

  void begin(std::vector<Case> cases);
  /// The next case and repeat that is wanted and has no run yet; null when there is none.
  Measurement* next();
  [[nodiscard]] std::size_t case_index() const { return index_; }
  /// Once for each next(). The front may have added to the run.
  void record(Run run);

  /// Writes what has not yet been written. Returns the exit status.
  int report();
  [[nodiscard]] const Result& result() const { return result_; }

 private:
  Options options_;
  std::vector<Case> cases_;
  std::size_t index_ = 0;
  std::optional<Measurement> measurement_;
  Result result_;
};

}  // namespace weir::micro
