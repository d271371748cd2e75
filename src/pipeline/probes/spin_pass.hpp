/// Puts each stage that uses much CPU on a spin trial, all at once.
#pragma once

#include "pipeline/probes/registry.hpp"

namespace weir::probes {

struct Spinner {
  std::size_t stage = 0;
  std::string name;
  double share = 0;
};

/// It returns after `time`. Only one may run at a time.
std::vector<Spinner> run_spin_pass(ProbeRegistry& registry, Seconds time);

}  // namespace weir::probes
