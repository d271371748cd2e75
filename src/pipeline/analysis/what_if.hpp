/// What a change would gain, and from that the order in which stages are worth fixing.
#pragma once

#include <cmath>
#include <vector>

#include "pipeline/analysis/load.hpp"

namespace weir::pipeline {

/// To a tenth, as gains are stored; never minus zero.
inline double rounded_percent(double share) { return std::round(share * 1000) / 10 + 0.0; }

/// A wait for this share of a stage's working time costs as much as being 20% faster gains.
inline constexpr double costly_wait = 1.0 / 6;

struct WhatIf {
  Change change = Change::faster_20_percent;
  /// A stage; or the channel, the lock or the circuit that is changed.
  std::size_t subject = 0;
  /// 0.1 for 10% more throughput.
  double gain = 0;
  Tightest next;
  /// Of the deeper queue, or of the circuit.
  Amount capacity;

  [[nodiscard]] bool is_of_a_circuit() const {
    return change == Change::larger_pool || change == Change::more_tokens;
  }
  /// It changes what lies between the stages, and none of them.
  [[nodiscard]] bool is_of_structure() const {
    return is_of_a_circuit() || change == Change::deeper_queue || change == Change::unshared_lock;
  }
};

/// Why a run cannot support any prediction.
struct Obstacle {
  enum class Kind {
    hidden_holder,  ///< The busiest stage waits for a lock, and its holders are unknown.
    unknown_cycle,  ///< A stage waits for what comes back to it, and not for one with each item.
    handing_on,     ///< The cores are spent on the queues, whose cost changes with the pace.
  };

  Kind kind = Kind::handing_on;
  /// The lock, or the channel.
  std::size_t subject = 0;
  /// Of the time that is spent on it; for the cores, of the CPU time.
  double share = 0;
};

struct GainForecast {
  RankedBy evidence = RankedBy::load;
  /// The active stages, the one most worth fixing first.
  std::vector<std::size_t> ranking;
  /// For the first few of them in that order, and then for locks, circuits and queues. None without
  /// any times, or with an obstacle.
  std::vector<WhatIf> what_ifs;
  std::optional<Obstacle> obstacle;

  [[nodiscard]] const WhatIf* find(Change change, std::size_t subject) const;
  [[nodiscard]] double gain(Change change, std::size_t subject) const;
};

/// The study must have an active stage.
GainForecast forecast(const Study& study, const Loads& steady);

}  // namespace weir::pipeline
