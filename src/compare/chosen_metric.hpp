/// What `--metric` names, in stored results and in the runs of programs.
#pragma once

#include "compare/source.hpp"
#include "report/model/measurement.hpp"

namespace weir::compare {

/// The key as typed or else, for a count such as "allocations", that of an iteration's. Nothing if
/// `exists` knows neither.
std::optional<std::string> stored_key(const std::string& typed,
                                      const std::function<bool(const std::string&)>& exists);

/// "iterations, real_time_ns", for a message.
std::string metrics_in(const Run& run);

/// `chosen`, unless that is Better::neither. Throws InputError if nothing else tells.
Better better_way_of(const report::Measurement& one, const std::string& metric, Better chosen);

/// Makes the request's metric, in the run of each side, what `pair` is judged by. It is skipped if
/// neither side has the metric, and fails if one lacks it.
void take_metric(const Both<const Run*>& runs, const PairRequest& request, PairResult& pair);

}  // namespace weir::compare
