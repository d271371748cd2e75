// A suite written for Google Benchmark. Linked with weir::benchmark_main, it runs on Weir.

#include <cstring>

#include <benchmark/benchmark.h>

static void copy_bytes(benchmark::State& state) {
  const std::vector<char> from(static_cast<std::size_t>(state.range(0)), 'x');
  std::vector<char> to(from.size());
  for (auto _ : state) {
    std::memcpy(to.data(), from.data(), from.size());
    benchmark::DoNotOptimize(to.data());
  }
  state.SetBytesProcessed(state.iterations() * state.range(0));
}
BENCHMARK(copy_bytes)->Range(64, 4096);
