// As many cases as the variable CASES says, each of a few nanoseconds.

#include <benchmark/benchmark.h>

#include <cstdlib>

namespace {

void add(benchmark::State& state) {
  std::int64_t sum = 0;
  for (auto _ : state) benchmark::DoNotOptimize(sum = sum * 3 + state.range(0));
}

int last_case() {
  const char* cases = std::getenv("CASES");
  return cases == nullptr ? 1 : std::stoi(cases);
}

BENCHMARK(add)->DenseRange(1, last_case());

}  // namespace

BENCHMARK_MAIN();
