/// When a suite has measured a case in enough processes, or a comparison in enough pairs of them.
/// It reads no clock.
///
/// Each look at the data is a chance to stop on an interval that is narrow by luck, so each is paid
/// for out of the risk. The chances add up to that risk, wherever the measuring stops.
#pragma once

#include <cstddef>
#include <optional>

#include <weir/clock.hpp>

namespace weir {

/// No case has a figure or a verdict before one unbroken loop of it has lasted this long. Google
/// Benchmark's half second is fair to a cost that comes every 100 ms, so such a cost must show.
inline constexpr Seconds watch_time{0.11};

class StoppingRule {
 public:
  struct Limits {
    /// So many rounds are made, however long they take.
    std::size_t least_rounds = 1;
    /// Fewer could all share a bias that only some processes have.
    std::size_t first_look = 1;
    Seconds time{};
  };

  /// The caller works out its interval at this risk, and stops if that is good enough.
  struct Look {
    double risk = 0;
    /// There is no time for another round.
    bool is_last = false;
  };

  StoppingRule(Limits limits, double risk);

  /// One more round, which took `time`. Nothing if it is too early to look again.
  std::optional<Look> add(Seconds time);
  /// Time that gave no round.
  void spend(Seconds time) { spent_ += time; }
  /// The rounds so far no longer count. Their time and their risk stay spent.
  void start_over();

  /// For a last look, when something else ends the measuring.
  [[nodiscard]] double risk_left() const { return risk_left_; }
  [[nodiscard]] Seconds time_left() const { return limits_.time - spent_; }

 private:
  Limits limits_;
  double risk_left_;
  Seconds spent_{};
  std::size_t rounds_ = 0;
  std::size_t next_look_ = limits_.first_look;
};

}  // namespace weir
