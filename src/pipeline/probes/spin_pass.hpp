/// Puts each stage that uses much CPU on a spin trial, all at once.
#pragma once

#include <map>

#include "pipeline/probes/registry.hpp"

namespace weir::probes {

/// By stage, the share of its CPU time that is a spin-wait. It returns after `time`. Only one may
/// run at a time.
std::map<std::size_t, double> run_spin_pass(ProbeRegistry& registry, Seconds time);

}  // namespace weir::probes
