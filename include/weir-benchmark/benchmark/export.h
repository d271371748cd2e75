/// Google Benchmark's marks for what a library exports, which suites put on their own names too.
#pragma once

#define BENCHMARK_EXPORT __attribute__((visibility("default")))
#define BENCHMARK_NO_EXPORT __attribute__((visibility("hidden")))
#define BENCHMARK_DEPRECATED __attribute__((deprecated))
#define BENCHMARK_DEPRECATED_EXPORT BENCHMARK_EXPORT BENCHMARK_DEPRECATED
#define BENCHMARK_DEPRECATED_NO_EXPORT BENCHMARK_NO_EXPORT BENCHMARK_DEPRECATED
