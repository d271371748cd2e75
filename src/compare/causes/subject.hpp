/// What a search for causes runs: a case of two programs, or two commands.
#pragma once

#include "compare/causes/counts.hpp"
#include "host/process.hpp"

namespace weir::compare::causes {

/// Thrown when nothing can be sampled. `reason` follows "since".
struct CannotSample {
  std::string reason;
};

class Subject {
 public:
  virtual ~Subject() = default;

  /// Runs that side in a fresh process. Throws CannotSample.
  virtual Sampled sample(std::size_t side) = 0;
  /// The share of the sampled time that the comparison timed.
  [[nodiscard]] virtual double timed_share() const { return 1; }
  /// Throws CannotSample.
  virtual IterationCounts count(std::size_t side,
                                std::span<const std::optional<FunctionPlace>> functions) = 0;
};

struct WatchedRun {
  watch::Recording recording;
  host::ProcessResult ended;
};

/// Runs it under the sampler. Throws CannotSample.
WatchedRun run_watched(const host::ProcessOptions& options, bool with_waits);

}  // namespace weir::compare::causes
