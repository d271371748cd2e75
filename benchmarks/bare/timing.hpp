#pragma once

#include <chrono>
#include <cstddef>

#include "options.hpp"

namespace bare {

using Clock = std::chrono::steady_clock;

/// Calls `step` for `length`, and returns the sum of what it returned, a second.
template <typename Step>
double rate_over(Seconds length, Step& step) {
  const auto start = Clock::now();
  auto now = start;
  std::size_t total = 0;
  for (; now - start < length; now = Clock::now()) total += step();
  return total == 0 ? 0 : static_cast<double>(total) / Seconds(now - start).count();
}

/// The rate of `step` over the measured window, after the warm-up.
template <typename Step>
double warmed_rate(const Options& options, Step step) {
  rate_over(options.warmup, step);
  return rate_over(options.seconds, step);
}

}  // namespace bare
