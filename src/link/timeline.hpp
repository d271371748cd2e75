/// The moments of both ends, in bounded memory, and the outages among them.
#pragma once

#include <array>
#include <vector>

#include "link/moment.hpp"
#include "link/plan.hpp"

namespace weir::link {

/// The moment that opens an end's window, and those that end its slices.
class MomentSeries {
 public:
  static constexpr std::size_t max_slices = 1024;

  /// When the series is full, its slices double.
  void add(const Moment& moment);

  [[nodiscard]] const std::vector<Moment>& moments() const { return moments_; }
  [[nodiscard]] bool has_window() const { return moments_.size() > 1; }
  /// Null if there is none.
  [[nodiscard]] const Moment* nearest(Seconds time) const;

 private:
  [[nodiscard]] std::int64_t slice_of(const Moment& moment) const;
  void place(const Moment& moment);

  std::vector<Moment> moments_;
  std::int64_t ticks_a_slice_ = 1;
};

/// Over twice TCP's least timeout, so that one lost retransmit is not yet an outage.
inline constexpr Seconds shortest_outage{0.5};

/// A stretch in which nothing arrived. It counts from the start of the window.
struct Outage {
  Seconds start{};
  Seconds length{};
  /// Its last part, in which the path was back, and TCP had yet to try again.
  Seconds resuming{};

  [[nodiscard]] Seconds end() const { return start + length; }
  [[nodiscard]] Seconds out() const { return length - resuming; }
};

/// Follows the arrivals of one flow.
class ArrivalWatch {
 public:
  /// Ample for a soak, and a bound on its result.
  static constexpr std::size_t max_outages = 1000;

  /// `usual_gap` is the longest that the flow's pace or path leaves between arrivals.
  explicit ArrivalWatch(Seconds usual_gap) : usual_gap_(usual_gap) {}

  void add(Seconds time, RunPart part, const FlowReading& reading);

  [[nodiscard]] const std::vector<Outage>& past_outages() const { return outages_; }
  /// The one that has lasted until the window's latest moment, if any.
  [[nodiscard]] std::optional<Outage> open_outage() const;
  /// By how much the gap up to `time` is longer than the flow's own can be.
  [[nodiscard]] Seconds overdue_at(Seconds time) const {
    return previous_ ? time - last_arrival_ - longest_own_gap() : Seconds{};
  }
  [[nodiscard]] bool has_arrivals() const { return arrivals_ > 0; }
  [[nodiscard]] Seconds last_arrival() const { return last_arrival_; }
  /// The window's last moment that was followed by arrivals, if there was one.
  [[nodiscard]] const std::optional<Moment>& last_sound() const { return last_sound_; }

 private:
  [[nodiscard]] Seconds longest_own_gap() const;

  Seconds usual_gap_;
  std::optional<Moment> previous_;
  std::optional<Moment> last_sound_;
  /// Moments that brought more, and the time up to the last of them that was no outage.
  std::uint64_t arrivals_ = 0;
  Seconds sound_time_{};
  Seconds last_arrival_{};
  std::optional<Outage> gap_;
  std::vector<Outage> outages_;
};

class LinkTimeline {
 public:
  LinkTimeline() = default;
  explicit LinkTimeline(const Plan& plan);

  /// Throws MeasureError for a moment that cannot be of this plan.
  void add(Side side, const Moment& moment);

  [[nodiscard]] const MomentSeries& at(Side side) const {
    return side == Side::client ? client_ : server_;
  }
  [[nodiscard]] const ArrivalWatch& arrivals(std::size_t flow) const { return arrivals_.at(flow); }

 private:
  MomentSeries client_;
  MomentSeries server_;
  std::vector<Side> witnesses_;
  std::vector<ArrivalWatch> arrivals_;
};

}  // namespace weir::link
