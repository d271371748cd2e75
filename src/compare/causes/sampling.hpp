/// Samples a case's timed loop, in a process of its own.
#pragma once

#include "compare/google/program.hpp"
#include "watch/recording.hpp"

namespace weir::compare::causes {

struct SampledLoop {
  watch::Recording recording;
  /// A stretch inside the loop.
  watch::Nanos from = 0;
  watch::Nanos to = 0;
  google::ProcessTimes times;
};

/// Thrown when nothing can be sampled. `reason` follows "since".
struct CannotSample {
  std::string reason;
};

/// Also throws what BenchmarkProgram::read() does.
SampledLoop sample_loop(google::BenchmarkProgram& program, const google::CaseName& name,
                        Seconds length, bool with_waits);

/// The CPU time that a case takes beside its loop.
Seconds set_up_time(google::BenchmarkProgram& program, const google::CaseName& name);
/// The share of its loop that a case times: less than 1 if it pauses the timer.
double timed_share_of(const google::ProcessTimes& times, Seconds set_up);

}  // namespace weir::compare::causes
