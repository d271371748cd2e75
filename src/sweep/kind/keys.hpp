/// What a sweep adds to runs of any kind, and to their environment. docs/sweeps.md explains each
/// key.
#pragma once

#include <weir/sweep.hpp>

#include "core/kind.hpp"

namespace weir::sweep {

struct SweepKeys {
  using enum LimitCheck::Outcome;

  Shape cell_shape;
  Field<std::string> section{cell_shape, "section"};
  Field<Fields> values{cell_shape, "values"};

  Shape limit_shape;
  Field<std::string> metric{limit_shape, "metric"};
  Field<double> at_least{limit_shape, "at_least"};
  Field<double> at_most{limit_shape, "at_most"};
  Field<double> mean{limit_shape, "mean"};
  Field<LimitCheck::Outcome> outcome{
      limit_shape,
      "outcome",
      {.words = {{met, "met"}, {missed, "missed"}, {unchecked, "unchecked"}}}};
  Field<std::string> text{limit_shape, "text"};

  Shape details;
  Detail<Fields> cell{details, "cell", {.shape = &cell_shape}};
  Detail<List> limits{details, "limits", {.shape = &limit_shape}};
  /// Why each earlier attempt was invalid.
  Detail<std::vector<std::string>> discarded_attempts{details, "discarded_attempts"};

  Shape progress_shape;
  Field<std::size_t> runs{progress_shape, "runs"};
  Field<std::size_t> planned_runs{progress_shape, "planned_runs"};

  Shape environment;
  Field<Fields> unfinished{environment, "unfinished_sweep", {.shape = &progress_shape}};
};

inline const SweepKeys& sweep_keys() {
  static const SweepKeys keys;
  return keys;
}

}  // namespace weir::sweep
