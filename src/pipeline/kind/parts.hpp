/// Reads the parts of a run of kind "pipeline". Any key may be missing, or of another type.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/run.hpp>

namespace weir::report {

/// The objects in one of the run's lists: "stages", "channels", "what_if" or "timeline". Anything
/// else in it reads as an empty object, so that positions hold.
std::vector<const Fields*> parts_of(const Run& run, std::string_view list);

/// Of a stage or a channel.
std::optional<double> metric_of(const Fields& part, std::string_view key);
std::vector<std::string_view> names_at(const Fields& fields, std::string_view key);
/// A stage's or a channel's entry in one of the lists of a slice of the timeline.
std::optional<double> percent_in(const Fields& slice, std::string_view list, std::size_t index);

/// Whether the verdict names this stage.
bool is_blamed(const Run& run, const Fields& stage);
/// "CPU-bound", "limited by its input"; empty with no verdict.
std::string_view limit_words(const Run& run);

/// "120 items/s", or else "3.1 MB/s", from the keys of those rates; empty if there is neither.
std::string throughput_of(const Fields& figures);
/// Throughput, real-time factor, latency, CPU and length, as far as they are known.
std::string overall_figures(const Run& run);

/// Its stages, channels and what-ifs, each as a run of its own, for a spreadsheet's rows.
std::vector<Run> parts_as_runs(const Run& run);

}  // namespace weir::report
