/// Results as text and as files.
///
///     const weir::Result result = weir::measure_throughput({});
///     std::fputs(weir::to_console(result).c_str(), stdout);
///     weir::write_file("result.json", weir::to_json(result));
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <weir/run.hpp>

namespace weir {

/// The result document, as schema/result.schema.json describes it.
std::string to_json(const Result& result);
/// Throws InputError if `text` is not a result document.
Result from_json(std::string_view text);

struct ConsoleOptions {
  bool list_unsorted = false;  ///< List a latency run's samples in the order taken.
  bool list_sorted = false;  ///< List them sorted; after the unsorted list, if both are asked for.
  bool in_ticks = false;     ///< For a run that was taken with LatencyOptions::report_ticks.
};

/// For people.
std::string to_console(const Result& result, const ConsoleOptions& options = {});
/// For grep and awk: `TX complete: name=value ...` and `RX complete: ...` lines.
std::string to_key_values(const Result& result);
/// A latency run's round trips as an HdrHistogram percentile table, in microseconds or ticks.
/// Throws InputError if the run has none.
std::string to_hgrm(const Run& run, bool in_ticks = false);

/// Replaces the file in one step: a crash or a full disk leaves the old contents whole.
/// Throws MeasureError.
void write_file(const std::filesystem::path& path, std::string_view contents);
/// Throws InputError if write_file() could not create `path`. Call it before a long measurement.
void check_writable(const std::filesystem::path& path);

}  // namespace weir
