/// From runs to the rows of Google Benchmark's formats. Pure functions.
#pragma once

#include <span>
#include <vector>

#include <weir/run.hpp>

#include "micro/session/case.hpp"
#include "micro/session/row.hpp"

namespace weir::micro {

/// `row` has what is known of the case before it runs.
Row row_of(const Run& run, Row row, const Options& options);

/// The mean, median, stddev, cv and `custom` of the repetitions that have figures, if two do.
std::vector<Row> statistics_of(std::span<const Row> repetitions, std::span<const Statistic> custom);

inline std::string_view name_of(TimeUnit unit) {
  return time_unit_names.at(static_cast<std::size_t>(unit));
}

}  // namespace weir::micro
