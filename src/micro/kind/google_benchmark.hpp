/// Google Benchmark's JSON output, read as runs.
#pragma once

#include <span>

#include <weir/run.hpp>

namespace weir::report {

/// Throws InputError, which names the entry.
Result load_google_benchmark(const Fields& document);

/// Google Benchmark lets cases share a name. Within a process a case's repeats count up, so a run
/// that does not go on counting is of another case, which becomes "name #2". Runs of other kinds,
/// and a sweep's, stay as they are.
void number_namesakes(std::span<Run* const> runs);

/// Throws InputError unless `unit` is "ns", "us", "ms" or "s".
double nanoseconds_in(std::string_view unit);

}  // namespace weir::report
