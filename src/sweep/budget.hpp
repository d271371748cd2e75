/// Refuses a plan that is too large before any of it is expanded.
#pragma once

#include "sweep/plan.hpp"

namespace weir::sweep {

class Budget {
 public:
  /// Throws InputError if the sections so far are too much.
  void spend(const PlanSection& section);

 private:
  double runs_ = 0;
  double bytes_ = 0;
};

}  // namespace weir::sweep
