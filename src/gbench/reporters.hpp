/// Passes a session's rows to a suite's own reporter.
#pragma once

#include <span>

#include "gbench/instance.hpp"
#include "micro/session/row.hpp"

namespace weir::gbench {

/// `instances` are those that the rows' case indices refer to.
void report_rows(benchmark::BenchmarkReporter& reporter, std::span<const micro::Row> rows,
                 std::span<const Instance> instances);

}  // namespace weir::gbench
