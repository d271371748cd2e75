/// From the moments of both ends to what a flow did between them.
#pragma once

#include "link/record.hpp"

namespace weir::link {

/// Between two moments of one end; null if it has none.
struct Stretch {
  const Moment* from = nullptr;
  const Moment* to = nullptr;
};

/// The least that a time one way can be. It is a sloping line, since two clocks drift apart.
class DelayFloor {
 public:
  DelayFloor() = default;
  DelayFloor(const MomentSeries& series, std::size_t flow);

  [[nodiscard]] Seconds at(Seconds time) const { return at_zero_ + drift_ * time; }

 private:
  Seconds at_zero_{};
  double drift_ = 0;
};

/// Means over the window, each over its own minimum.
struct OneWayDelays {
  std::optional<Seconds> mean;
  std::optional<Seconds> most;
  std::optional<Seconds> mean_return;
};

class Slicer {
 public:
  Slicer(const Record& record, std::size_t flow);

  /// Nothing if the end that sees the arrivals has no such stretch. No news is not a rate of zero.
  [[nodiscard]] std::optional<Progress> over(Stretch client, Stretch server) const;
  /// The slices of the window.
  [[nodiscard]] std::vector<Progress> all() const;
  /// Without a last one that is shorter.
  [[nodiscard]] std::vector<Progress> equally_long() const;
  [[nodiscard]] OneWayDelays delays() const;

 private:
  [[nodiscard]] std::optional<Seconds> mean_delay(Stretch stretch) const;
  void add_loss(Progress& slice, Stretch sender, Stretch witness) const;
  void add_delays(Progress& slice, Stretch client, Stretch server) const;

  const Record& record_;
  std::size_t index_;
  const Flow& flow_;
  DelayFloor floor_;
  Seconds least_round_trip_ = Seconds::max();
};

std::vector<double> bit_rates_of(std::span<const Progress> slices);

}  // namespace weir::link
