// The planted bodies as a Google Benchmark suite.

#include <benchmark/benchmark.h>

#include "planted.hpp"

namespace {

void run_body(benchmark::State& state, const planted::Design& design) {
  planted::Body body(design);
  for (auto _ : state) benchmark::DoNotOptimize(body());
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  for (const planted::Design& design : planted::designs()) {
    benchmark::RegisterBenchmark(design.name, run_body, design);
  }
  benchmark::RunSpecifiedBenchmarks();
}
