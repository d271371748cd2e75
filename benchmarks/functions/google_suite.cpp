// The kernels as a Google Benchmark suite. functions.py builds it against each library.

#include <benchmark/benchmark.h>

#include "kernels.hpp"

namespace {

template <class Kernel>
void run_kernel(benchmark::State& state) {
  Kernel kernel;
  for (auto _ : state) {
    auto result = kernel();
    benchmark::DoNotOptimize(result);
  }
}

[[maybe_unused]] const bool registered = [] {
  kernels::for_each_kernel([](auto tag) {
    using Kernel = typename decltype(tag)::Kernel;
    benchmark::RegisterBenchmark(Kernel::name, run_kernel<Kernel>);
  });
  return true;
}();

}  // namespace

BENCHMARK_MAIN();
