/// What a reporter is told of a run.
#pragma once

#include "gbench/family.hpp"
#include "micro/session/google_row.hpp"

namespace weir::gbench {

/// `instance` is the row's case.
benchmark::BenchmarkReporter::Run reported_run(const micro::GoogleRow& row,
                                               const Instance& instance);

}  // namespace weir::gbench
