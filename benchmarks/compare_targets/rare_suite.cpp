// A steady body and, in a program whose name ends in "new", a cost of half as much again that comes
// every 100 ms, first at the end of those. Its argument is the steps of work in a millisecond,
// which it prints if it is given none.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <string>
#include <thread>

namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr std::int64_t iterations_in_period = 50'000;

[[gnu::noinline]] void work(std::int64_t steps) {
  std::uint64_t value = 1;
  for (std::int64_t step = 0; step < steps; ++step) {
    value = value * 6364136223846793005U + 1;
    asm volatile("" : "+r"(value));
  }
}

std::int64_t steps_in_a_millisecond() {
  constexpr std::int64_t steps = 200'000;
  auto least = steady_clock::duration::max();
  for (int tries = 0; tries < 100; ++tries) {
    const auto start = steady_clock::now();
    work(steps);
    least = std::min(least, steady_clock::now() - start);
  }
  return steps * 1ms / least;
}

struct RareCost {
  std::int64_t steps_per_ms = 0;
  bool is_planted = false;
  bool by_time = false;
  bool asleep = false;

  void operator()(benchmark::State& state) const {
    auto due = steady_clock::now() + 100ms;
    std::int64_t count = 0;
    for (auto _ : state) {
      work(steps_per_ms * 100 / iterations_in_period);
      const bool is_due =
          by_time ? steady_clock::now() >= due : ++count % iterations_in_period == 0;
      if (!is_due) continue;
      if (is_planted) asleep ? std::this_thread::sleep_for(50ms) : work(50 * steps_per_ms);
      due = steady_clock::now() + 100ms;
    }
  }
};

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) return std::puts(std::to_string(steps_in_a_millisecond()).c_str()) < 0 ? 1 : 0;
  const std::string program = argv[0];
  for (const bool by_time : {true, false}) {
    for (const bool asleep : {false, true}) {
      const std::string name =
          std::string{by_time ? "by time" : "by count"} + (asleep ? ", asleep" : ", busy");
      benchmark::RegisterBenchmark(
          // NOLINTNEXTLINE(readability-redundant-string-cstr): version 1.7 takes no string.
          name.c_str(), RareCost{std::stoll(argv[1]), program.substr(program.size() - 3) == "new",
                                 by_time, asleep});
    }
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
