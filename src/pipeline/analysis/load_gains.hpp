/// What a change gains by the loads alone, for a run that cannot be replayed: each phase of the run
/// shortens by what its tightest limit is relieved of.
#pragma once

#include <functional>

#include "pipeline/analysis/timeline.hpp"

namespace weir::pipeline {

using LoadChange = std::function<Loads(Loads)>;

class LoadGains {
 public:
  /// The study must outlive it.
  explicit LoadGains(const Study& study);

  [[nodiscard]] const std::vector<TimeSlice>& phases() const { return phases_; }

  /// `stage` is the one that is changed, if only one is, and `speed` how much faster it gets.
  [[nodiscard]] double gain(const LoadChange& change, std::optional<std::size_t> stage = {},
                            double speed = 1) const;

  struct Buffer {
    double gain = 0;
    /// In the channel's unit; absent if it is not known how much went through.
    Amount capacity;
  };
  /// Nothing unless the ends of the channel take turns, in bursts that it cannot hold.
  [[nodiscard]] std::optional<Buffer> buffer_for(std::size_t channel) const;

 private:
  [[nodiscard]] std::optional<double> gain_behind_drops(const LoadChange& change,
                                                        std::size_t stage) const;

  const Study& study_;
  std::vector<TimeSlice> phases_;
};

}  // namespace weir::pipeline
