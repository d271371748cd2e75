/// Google Benchmark's interface on Weir's engine: a suite needs only another link line.
///
///     static void copy_string(benchmark::State& state) {
///       const std::string text(state.range(0), 'x');
///       for (auto _ : state) {
///         std::string copy = text;
///         benchmark::DoNotOptimize(copy);
///       }
///     }
///     BENCHMARK(copy_string)->Range(8, 4096);
///     BENCHMARK_MAIN();
///
/// docs/google-benchmark.md says what differs. These headers are C++11, and throw nothing.
#pragma once

/// For a suite that is built against both libraries, and uses Weir's loop hooks.
#define WEIR_BENCHMARK 1
/// Google's include guard, by which other headers tell that this one is there.
#define BENCHMARK_BENCHMARK_H_

#include "weir/barriers.h"
#include "weir/family.h"
#include "weir/machine.h"
#include "weir/macros.h"
#include "weir/program.h"
#include "weir/state.h"

// Suites count on these, since Google's header has them. They are half of the compile time, so a
// suite that includes what it uses, and has no reporter or thread runner, may leave them out.
#ifndef WEIR_BENCHMARK_LEAN
#include <algorithm>
#include <atomic>
#include <functional>
#include <iostream>
#include <limits>
#include <memory>
#include <set>

#include "weir/reporter.h"
#include "weir/thread_runner.h"
#endif
