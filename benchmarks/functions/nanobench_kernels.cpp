// The kernels under nanobench, with its default settings. Prints each name and its nanoseconds.

#include <nanobench.h>

#include <cstdio>

#include "kernels.hpp"

int main() {
  ankerl::nanobench::Bench bench;
  bench.output(nullptr);
  kernels::for_each_kernel([&](auto tag) {
    using Kernel = typename decltype(tag)::Kernel;
    Kernel kernel;
    bench.run(Kernel::name, [&] { ankerl::nanobench::doNotOptimizeAway(kernel()); });
    const double seconds =
        bench.results().back().median(ankerl::nanobench::Result::Measure::elapsed);
    std::printf("%s %.5f\n", Kernel::name, seconds * 1e9);
  });
}
