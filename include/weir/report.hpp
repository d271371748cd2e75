/// Results as text and as files.
///
///     const weir::Result result = weir::measure_throughput({});
///     std::fputs(weir::to_console(result).c_str(), stdout);
///     weir::write_file("result.json", weir::to_json(result));
///
///     const std::vector<weir::NamedResult> inputs{{"before", weir::load_result("before.json")},
///                                                 {"after", result}};
///     weir::write_file("report.html", weir::to_html(inputs));
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/run.hpp>

namespace weir {

/// The result document, as schema/result.schema.json describes it.
std::string to_json(const Result& result);
/// Throws InputError if `text` is not a result document.
Result from_json(std::string_view text);
/// Google Benchmark's JSON output, as runs of kind "micro". Throws InputError if it is not that.
Result from_google_benchmark(std::string_view text);

enum class Keep {
  everything,
  /// Not samples and distributions, which are most of a result's bulk, except a function's.
  figures,
};

/// Reads a result document, a Google Benchmark JSON file, a sweep's folder (finished or not), or a
/// folder of result files from one system. Throws InputError, which names the file.
Result load_result(const std::filesystem::path& path, Keep keep = Keep::everything);

/// One input of a report. Several appear side by side.
struct NamedResult {
  std::string label;
  Result result;
};

/// Reads each path with Keep::figures, masks its credentials, and labels it by its name. A folder
/// of files from several systems gives an input for each.
std::vector<NamedResult> load_inputs(std::span<const std::filesystem::path> paths);

/// One self-contained page.
std::string to_html(std::span<const NamedResult> inputs);
/// The same report with tables in place of charts, in GitHub's Markdown.
std::string to_markdown(std::span<const NamedResult> inputs);
/// One row for each run, and one column for each parameter and metric.
std::string to_csv(std::span<const NamedResult> inputs);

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
