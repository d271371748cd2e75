/// Measures one repetition of a case.
#pragma once

#include <benchmark/weir/program.h>

#include "gbench/family.hpp"
#include "micro/engine/measurement.hpp"

namespace weir::gbench {

/// What a suite has asked to be called around its loops.
struct Watchers {
  std::unique_ptr<benchmark::internal::LoopHook> before_loop;
  std::unique_ptr<benchmark::internal::LoopHook> after_loop;
  benchmark::MemoryManager* memory = nullptr;
  benchmark::ProfilerManager* profiler = nullptr;
};

Run measure(const Instance& instance, micro::CaseMeasurement& measurement,
            const Watchers& watchers);

}  // namespace weir::gbench
