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

}  // namespace weir::micro
