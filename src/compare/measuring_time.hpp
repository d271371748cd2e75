/// How long the next pairs of a case are to be. A pure function.
#pragma once

#include <span>

#include "compare/source.hpp"

namespace weir::compare {

/// The time a side that narrows the interval fastest: little if processes differ more than their
/// samples do, so that there are many of them, and much if it is the other way round or they are
/// slow to start. Nothing unless each pair tells its noise. `log_ratios` are the pairs'.
std::optional<Seconds> best_measuring_time(std::span<const PairResult> pairs,
                                           std::span<const double> log_ratios);

}  // namespace weir::compare
