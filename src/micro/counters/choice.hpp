/// What is counted besides time.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "micro/engine/meter.hpp"

namespace weir::micro {

struct CounterChoice {
  /// Events by name, on top of the usual ones.
  std::vector<std::string> events;
  /// Events for `perf stat` to count instead.
  std::string perf_stat;
  /// "CONTROL,ACK": the FIFOs of a `perf record` that the user started.
  std::string perf_control;

  [[nodiscard]] bool uses_perf() const { return !perf_stat.empty() || !perf_control.empty(); }
};

/// Throws InputError for an unknown event, a missing perf, or events that it refuses. An event that
/// is known but cannot be counted here is no error: it gets a notice.
void check_counters(const CounterChoice& choice);

/// For one measurement, on the calling thread.
std::unique_ptr<Meter> make_meter(const CounterChoice& choice);

/// Sentences about what cannot be counted here, each to be shown once for the whole suite.
std::vector<std::string> counter_notices(const CounterChoice& choice);

/// The metric that one of `events` is reported as: "cycles_per_iteration" for "CPU-CYCLES".
std::string counter_metric(std::string_view event);

/// Counts events, faults, context switches and allocations of the calling thread, in this process.
/// `events` are counted on top of the usual ones. Throws InputError for an unknown name.
std::unique_ptr<Meter> make_counting_meter(const std::vector<std::string>& events,
                                           bool with_heap = true);

/// Has the real perf count or profile the measured samples, and nothing else of the program.
/// `events` are for a `perf stat` of its own, and `fifos` those of a perf that the user started.
/// Either may be empty. If perf fails, the run gets a note and keeps its time.
std::unique_ptr<Meter> make_perf_meter(const std::string& events, const std::string& fifos);

/// Tries both. Throws InputError.
void check_perf(const std::string& events, const std::string& fifos);

}  // namespace weir::micro
