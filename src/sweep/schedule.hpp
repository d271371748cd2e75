/// The order in which the repeats of cells run, and the time that is left.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sweep/plan.hpp"

namespace weir::sweep {

/// One repeat of one cell.
struct CellRepeat {
  /// Its place in the plan, from 0. The repeats of a cell are neighbours.
  std::size_t number = 0;
  std::size_t cell = 0;
  std::uint64_t repeat = 0;
};

std::vector<CellRepeat> jobs_in_plan_order(const SweepPlan& plan);

/// In rounds that run each cell once, each round shuffled anew, so that a drift of the machine
/// falls on all cells alike. Cells that others take their rates from have their rounds first.
std::vector<CellRepeat> jobs_in_running_order(const SweepPlan& plan, std::uint64_t seed);

/// Corrects what the plan expects of each section by what its cells have taken so far.
class TimeForecast {
 public:
  TimeForecast(const SweepPlan& plan, const std::vector<CellRepeat>& jobs);

  void record(const CellRepeat& job, Seconds taken);
  /// `current` has been running for `so_far`.
  [[nodiscard]] Seconds left(const CellRepeat& current, Seconds so_far) const;

 private:
  struct Account {
    Seconds expected_of_rest{};
    Seconds expected_of_done{};
    Seconds taken{};

    [[nodiscard]] double pace() const { return taken > Seconds{} ? taken / expected_of_done : 1; }
  };

  const SweepPlan* plan_;
  std::vector<Account> sections_;
};

/// "0.4 s", "42 s", "3 min 5 s", "2 h 10 min".
std::string format_duration(Seconds time);

}  // namespace weir::sweep
