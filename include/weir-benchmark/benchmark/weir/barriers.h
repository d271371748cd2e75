/// What keeps the optimiser from removing the code that is to be timed.
#pragma once

#include <type_traits>

#include "../macros.h"

// "In a register or in memory, wherever it is now". Clang takes the simple form to mean memory.
#ifdef __clang__
#define WEIR_BENCHMARK_ANYWHERE "r,m"
#else
#define WEIR_BENCHMARK_ANYWHERE "rm"
#endif

namespace benchmark {
namespace internal {

/// Anything else is only ever named as memory, so it is neither copied nor converted.
template <class T>
using FitsRegister =
    std::integral_constant<bool, sizeof(T) <= sizeof(void*) && (sizeof(T) & (sizeof(T) - 1)) == 0 &&
                                     std::is_trivially_copyable<T>::value &&
                                     !std::is_array<T>::value>;

/// For a number or pointer that is in memory, as in a table, its address alone would satisfy the
/// barrier. This loads it too, and writes nothing back. One that is in a register costs nothing.
template <class T>
inline BENCHMARK_ALWAYS_INLINE void load(const T& value, std::true_type) {
  __asm__ volatile("" : : "r"(value));
}
template <class T>
inline BENCHMARK_ALWAYS_INLINE void load(const T& /*value*/, std::false_type) {}

template <class T>
inline BENCHMARK_ALWAYS_INLINE void expose(T& value, std::true_type) {
  __asm__ volatile("" : "+" WEIR_BENCHMARK_ANYWHERE(value) : : "memory");
  internal::load(value, std::is_scalar<T>{});
}
template <class T>
inline BENCHMARK_ALWAYS_INLINE void expose(T& value, std::false_type) {
  __asm__ volatile("" : "+m"(value) : : "memory");
}
template <class T>
inline BENCHMARK_ALWAYS_INLINE void expose(const T& value, std::true_type) {
  __asm__ volatile("" : : WEIR_BENCHMARK_ANYWHERE(value) : "memory");
  internal::load(value, std::is_scalar<T>{});
}
template <class T>
inline BENCHMARK_ALWAYS_INLINE void expose(const T& value, std::false_type) {
  __asm__ volatile("" : : "m"(value) : "memory");
}

/// Does nothing, out of the compiler's sight.
void UseCharPointer(const volatile char* pointer);

}  // namespace internal

/// The compiler must compute or load `value`, and assume that it (unless const) and all memory that
/// has escaped were read and changed.
template <class T>
inline BENCHMARK_ALWAYS_INLINE void DoNotOptimize(T& value) {
  internal::expose(value, internal::FitsRegister<T>{});
}
template <class T>
inline BENCHMARK_ALWAYS_INLINE void DoNotOptimize(const T& value) {
  internal::expose(value, internal::FitsRegister<T>{});
}
template <class T>
inline BENCHMARK_ALWAYS_INLINE void DoNotOptimize(T&& value) {
  internal::expose(value, internal::FitsRegister<T>{});
}

/// The compiler must finish its pending writes to memory that has escaped.
inline BENCHMARK_ALWAYS_INLINE void ClobberMemory() { __atomic_signal_fence(__ATOMIC_ACQ_REL); }

}  // namespace benchmark

#undef WEIR_BENCHMARK_ANYWHERE
