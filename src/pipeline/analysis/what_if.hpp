/// What a change would gain, and from that the order in which stages are worth fixing.
#pragma once

#include <cmath>
#include <vector>

#include "pipeline/analysis/load.hpp"

namespace weir::pipeline {

/// To a tenth, as gains are stored; never minus zero.
inline double rounded_percent(double share) { return std::round(share * 1000) / 10 + 0.0; }

struct WhatIf {
  Change change = Change::faster_20_percent;
  /// A stage, or for a deeper queue a channel.
  std::size_t subject = 0;
  /// 0.1 for 10% more throughput.
  double gain = 0;
  Tightest next;
  /// Of the deeper queue.
  double capacity = 0;
};

struct GainForecast {
  RankedBy evidence = RankedBy::load;
  /// The active stages, the one most worth fixing first.
  std::vector<std::size_t> ranking;
  /// For the first few of them in that order, and then for queues. None without any times.
  std::vector<WhatIf> what_ifs;

  [[nodiscard]] const WhatIf* find(Change change, std::size_t subject) const;
  [[nodiscard]] double gain(Change change, std::size_t subject) const;
};

/// The study must have an active stage.
GainForecast forecast(const Study& study, const Loads& steady);

}  // namespace weir::pipeline
