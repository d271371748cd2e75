/// Google Benchmark's macros for attributes and warnings.
#pragma once

#include <stdint.h>

#include "export.h"

#define BENCHMARK_UNUSED __attribute__((unused))
#define BENCHMARK_ALWAYS_INLINE __attribute__((always_inline))
#define BENCHMARK_UNREACHABLE() __builtin_unreachable()
#define BENCHMARK_BUILTIN_EXPECT(value, expected) __builtin_expect(value, expected)
#define BENCHMARK_DISALLOW_COPY_AND_ASSIGN(type) \
  type(const type&) = delete;                    \
  type& operator=(const type&) = delete

#ifdef __clang__
#define BENCHMARK_DONT_OPTIMIZE __attribute__((optnone))
#else
#define BENCHMARK_DONT_OPTIMIZE __attribute__((optimize(0)))
#define BENCHMARK_GCC_VERSION (100 * __GNUC__ + __GNUC_MINOR__)
#endif

#define BENCHMARK_DEPRECATED_MSG(message) __attribute__((deprecated(message)))
#define BENCHMARK_DISABLE_DEPRECATED_WARNING \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wdeprecated-declarations\"")
#define BENCHMARK_RESTORE_DEPRECATED_WARNING _Pragma("GCC diagnostic pop")

#define BENCHMARK_INTERNAL_TOSTRING(words) BENCHMARK_INTERNAL_TOSTRING2(words)
#define BENCHMARK_INTERNAL_TOSTRING2(words) #words
#define BENCHMARK_INTERNAL_CACHELINE_SIZE 64
#define BENCHMARK_INTERNAL_CACHELINE_ALIGNED \
  __attribute__((aligned(BENCHMARK_INTERNAL_CACHELINE_SIZE)))

// From before 1.9. A suite may leave out cases where the first is not defined.
#define BENCHMARK_HAS_CXX11
#define BENCHMARK_OVERRIDE override
#define BENCHMARK_NOEXCEPT noexcept
#define BENCHMARK_NOEXCEPT_OP(condition) noexcept(condition)
