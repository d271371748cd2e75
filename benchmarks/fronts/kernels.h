/// Small kernels for the C and the C++ front, and the plain loop that each is compared with.
/// lua_front.lua has the same.
#ifndef WEIR_BENCHMARKS_FRONTS_KERNELS_H
#define WEIR_BENCHMARKS_FRONTS_KERNELS_H

#include <math.h>
#include <stdio.h>
#include <time.h>

#include <weir/bench.h>

#define EACH_KERNEL(use) use(increment) use(xorshift) use(square_root) use(sum_256)

static struct {
  uint32_t count;
  uint32_t random;
  double root;
  double numbers[256];
} state = {0, 2463534242U, 2, {1}};

static inline uint32_t increment(void) { return ++state.count; }

static inline uint32_t xorshift(void) {
  uint32_t x = state.random;
  x ^= x << 13U;
  x ^= x >> 17U;
  x ^= x << 5U;
  return state.random = x;
}

static inline double square_root(void) { return state.root = sqrt(state.root + 2); }

__attribute__((noinline)) static double sum_256(void) {
  double sum = 0;
  for (int i = 0; i < 256; ++i) sum += state.numbers[i];
  return sum;
}

static inline double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/// Prints the kernel's name, and the nanoseconds of a call in each of 50 loops of 1 to 2 ms.
#define TIME_PLAIN_LOOP(kernel)                                        \
  printf(#kernel);                                                     \
  for (uint64_t count = 1, loops = 0; loops < 50;) {                   \
    const double start = seconds();                                    \
    for (uint64_t left = count; left > 0; --left) WEIR_KEEP(kernel()); \
    const double taken = seconds() - start;                            \
    if (taken < 1e-3) {                                                \
      count *= 2;                                                      \
    } else {                                                           \
      printf(" %g", taken / (double)count * 1e9);                      \
      ++loops;                                                         \
    }                                                                  \
  }                                                                    \
  printf("\n");

#endif
