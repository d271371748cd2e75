// weir::benchmark_main

#include <benchmark/weir/macros.h>

BENCHMARK_MAIN();
