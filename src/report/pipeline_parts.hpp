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
/// A stage's load in one slice of the timeline.
std::optional<double> load_in(const Fields& slice, std::size_t stage);

/// Whether the verdict names this stage.
bool is_blamed(const Run& run, const Fields& stage);
/// "CPU-bound", "limited by its input"; empty with no verdict.
std::string_view limit_words(const Run& run);

/// "120 items/s", or else "3.1 MB/s", from the keys of those rates; empty if there is neither.
std::string throughput_of(const Fields& figures);
/// Those of length, latency, real-time factor and CPU that are known, each in a few words.
std::vector<std::string> overall_figures(const Run& run);

}  // namespace weir::report
