#include "micro/counters/choice.hpp"

namespace weir::micro {

std::unique_ptr<Meter> make_meter(const CounterChoice& /*choice*/) {
  return std::make_unique<Meter>();
}

std::vector<std::string> counter_notices(const CounterChoice& /*choice*/) { return {}; }

}  // namespace weir::micro
