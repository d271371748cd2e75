/// What belongs to the whole program: its settings, its reporters and its end.
#pragma once

#include <cstdlib>
#include <span>

#include "gbench/family.hpp"
#include "micro/front.hpp"
#include "micro/session/google_row.hpp"

namespace weir::gbench {

/// The defaults before Initialize(), and what the flags have made of them after it.
micro::Options& options();

/// Passes a session's rows to a suite's own reporter.
/// `instances` are those that the rows' case indices refer to.
void report_rows(benchmark::BenchmarkReporter* reporter, std::span<const Instance> instances,
                 std::span<const micro::GoogleRow> rows);

/// A suite's code expects no exception, and may be built without.
[[noreturn]] inline void exit_with(const std::exception& error) {
  std::exit(micro::complain(error));
}

}  // namespace weir::gbench
