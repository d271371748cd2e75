/// What a front may add to a session's outputs.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include <weir/run.hpp>

#include "micro/session/row.hpp"

namespace weir::micro {

/// All are optional, and are called from next() and record().
/// After a crash the new worker calls them again for the earlier cases, from the journal, while its
/// standard output is muted.
struct Listeners {
  /// After the last run of a family: gets the runs of its chosen cases, without samples, and their
  /// rows in the same order. It returns rows to add, such as BigO and RMS.
  using AfterFamily = std::function<std::vector<Row>(std::span<const Run>, std::span<const Row>)>;
  AfterFamily after_family;
  /// These replace the standard output's format, and the writing of `benchmark_out`. They get a
  /// case's repetitions, and then in another call its aggregates.
  std::function<void(std::span<const Row>)> display;
  std::function<void(std::span<const Row>)> file;
};

}  // namespace weir::micro
