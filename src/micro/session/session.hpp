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

#include <memory>
#include <span>
#include <vector>

#include "micro/engine/measurement.hpp"
#include "micro/session/case.hpp"
#include "micro/session/options.hpp"
#include "micro/session/round.hpp"

namespace weir::micro {

class Session {
 public:
  /// Unless `options.in_process`, the calling process becomes a supervisor and never returns: it
  /// runs the program again as a worker, in which this does return. So make it early in main().
  /// With `options.help` it prints the flags and exits. Throws InputError for a bad output path.
  explicit Session(Options options);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// They may be changed before each begin().
  [[nodiscard]] Options& options();

  /// Starts a round; there may be several, each with its report(). Returns how many cases the
  /// filter chose. With `list_tests` it prints their names, and next() gives none. Throws
  /// InputError for a bad case or filter.
  std::size_t begin(std::vector<Case> cases, Listeners listeners = {});
  /// The indices of the cases that the filter chose.
  [[nodiscard]] std::span<const std::size_t> chosen() const;

  /// The next case and repeat that is wanted and has no run yet; null when there is none.
  CaseMeasurement* next();
  [[nodiscard]] std::size_t case_index() const;
  /// Once for each next(). The front may have added to the run: docs/suite-flags.md lists what is
  /// read from `details["google_benchmark"]`. A skipped run is a failed one with `skipped: true`
  /// there and the message as its first note; it does not count against the exit status.
  void record(Run run);

  /// Takes the runs so far, and a flag that asks it to stop, which may be null.
  using FollowUp = std::function<std::vector<Run>(std::span<const Run>, const std::atomic<bool>*)>;
  /// After the last case: shows and stores the runs that `step` gives. It is not called in a
  /// listing, in a dry run, or when a comparison has started the program.
  void follow_up(const FollowUp& step);

  /// The exit status of this round so far.
  [[nodiscard]] int status() const;
  /// Writes what has not yet been written. Returns the exit status: 1 if a case of this round
  /// failed, or none was chosen. In the Google front, a supervisor exits with it if main() gives 0.
  int report();
  /// The runs of all rounds.
  [[nodiscard]] const Result& result() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weir::micro
