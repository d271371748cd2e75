/// Google Benchmark's JSON output, read as runs.
#pragma once

#include <weir/run.hpp>

namespace weir::report {

/// Throws InputError, which names the entry.
Result load_google_benchmark(const Fields& document);

/// Throws InputError unless `unit` is "ns", "us", "ms" or "s".
double nanoseconds_in(std::string_view unit);

}  // namespace weir::report
