// What counting costs: each body is timed with the default counters and with none, in turn.

#include <algorithm>
#include <cstdlib>
#include <vector>

#include <fmt/format.h>

#include <weir/bench.hpp>

#include "core/median_of.hpp"
#include "micro/counters/choice.hpp"
#include "micro/engine/measurement.hpp"

namespace {

using namespace weir;
using namespace weir::micro;

constexpr int rounds = 61;

template <class Body>
[[gnu::noinline]] double time_ns(Body body, std::unique_ptr<Meter> meter) {
  CaseMeasurement measurement({}, {.time_limit = Seconds{0.02}}, {}, std::move(meter));
  while (std::uint64_t count = measurement.next()) {
    for (; count > 0; --count) body(measurement.stopwatch());
  }
  return measurement.finish().metrics.number("real_time_ns").value_or(0);
}

template <class Body>
void compare(std::string_view name, Body body) {
  std::vector<double> plain;
  std::vector<double> ratios;
  for (int round = 0; round < rounds; ++round) {
    plain.push_back(time_ns(body, std::make_unique<Meter>()));
    ratios.push_back(time_ns(body, make_meter({})) / plain.back());
  }
  fmt::print("| {} | {:.2f} ns | {:+.2f}% |\n", name, median_of(plain),
             100 * (median_of(ratios) - 1));
}

/// From making a meter to its report, around one empty sample.
double setup_us() {
  const Clock& clock = Clock::get();
  const Instant began = clock.now();
  CaseMeasurement measurement({}, {.iterations = 1}, {}, make_meter({}));
  while (measurement.next() > 0) continue;
  measurement.finish();
  return clock.nanoseconds(clock.now() - began) / 1e3;
}

void multiply(int times) {
  std::uint64_t value = 3;
  for (int step = 0; step < times; ++step) {
    value *= value;
    asm volatile("" : "+r"(value));
  }
}

}  // namespace

int main() {
  time_empty_loop(detail::empty_loop);  // Calibrates the clock.
  const double first = setup_us();
  std::vector<double> later(rounds);
  std::ranges::generate(later, setup_us);
  fmt::print("| Work | Time | With counters |\n|---|--:|--:|\n");
  fmt::print("| Setting up the first case | {:.0f} µs | |\n", first);
  fmt::print("| Setting up a later one | {:.0f} µs | |\n", median_of(later));
  compare("Multiplications", [](Stopwatch&) { multiply(20); });
  compare("`malloc` and `free`", [](Stopwatch&) {
    void* memory = std::malloc(32);
    keep(memory);
    std::free(memory);
  });
  compare("`new` and `delete`", [](Stopwatch&) { keep(std::make_unique<long>().get()); });
  compare("A pause each iteration", [](Stopwatch& watch) {
    watch.pause();
    watch.resume();
    multiply(50);
  });
}
