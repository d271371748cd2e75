// Prints the CPU time of one step of the planted bodies, in nanoseconds, from a bare loop.

#include <cstdio>
#include <ctime>

#include "planted.hpp"

int main() {
  constexpr std::uint64_t steps = 200'000'000;
  const std::clock_t start = std::clock();
  planted::take_steps(1, steps);
  std::printf("%.6f\n", static_cast<double>(std::clock() - start) * 1e9 / CLOCKS_PER_SEC / steps);
}
