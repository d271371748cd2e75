// A program built on Google Benchmark, whose real output test_report.py reads.

#include <cmath>

#include <benchmark/benchmark.h>

namespace {

/// Takes as many microseconds as its argument, by its own account.
void timed(benchmark::State& state) {
  while (state.KeepRunning()) state.SetIterationTime(static_cast<double>(state.range(0)) * 1e-6);
  state.SetItemsProcessed(state.iterations());
  state.SetComplexityN(state.range(0));
}
BENCHMARK(timed)
    ->Arg(100)
    ->Arg(400)
    ->UseManualTime()
    ->Iterations(5)
    ->Repetitions(3)
    ->Complexity()
    ->Unit(benchmark::kMillisecond);

void counting(benchmark::State& state) {
  while (state.KeepRunning()) benchmark::ClobberMemory();
  state.counters["hits"] = 7;
  state.counters["nan"] = NAN;
  state.counters["up"] = INFINITY;
  state.counters["down"] = -INFINITY;
  state.SetLabel("NaN, Infinity");
}
BENCHMARK(counting)->Iterations(10);

void broken(benchmark::State& state) { state.SkipWithError("no device"); }
BENCHMARK(broken);

}  // namespace

BENCHMARK_MAIN();
