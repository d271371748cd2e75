/// What a suite's command line and environment ask for. All fronts take the same flags.
#pragma once

#include <string>
#include <vector>

#include "micro/counters/choice.hpp"
#include "micro/engine/goal.hpp"

namespace weir::micro {

struct Options {
  /// For cases that set no count or time of their own.
  Goal goal;
  CounterChoice counters;
  bool in_process = false;
};

/// Takes the flags that it knows out of `arguments`, whose first is the program, and leaves the
/// rest in order. Throws InputError for a bad value.
Options parse_options(std::vector<std::string>& arguments, Options defaults = {});

}  // namespace weir::micro
