#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include <weir/statistics.hpp>

namespace weir {

/// Of values in any order; NaN if one of them is.
inline double median_of(std::vector<double> values) {
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return NAN;
  std::ranges::sort(values);
  return median(values);
}

}  // namespace weir
