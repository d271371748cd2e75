/// The one clock behind every figure: integer ticks, converted to time only for printing.
///
///     const weir::Clock& clock = weir::Clock::get();
///     const weir::Instant start = clock.now();
///     work();
///     const double ns = clock.nanoseconds(clock.now() - start);
#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <limits>
#include <string_view>

namespace weir {

using Seconds = std::chrono::duration<double>;

/// A length of time, in the clock's ticks.
struct Ticks {
  std::int64_t count = 0;

  friend constexpr auto operator<=>(Ticks, Ticks) = default;
  friend constexpr Ticks operator+(Ticks a, Ticks b) { return {a.count + b.count}; }
  friend constexpr Ticks operator-(Ticks a, Ticks b) { return {a.count - b.count}; }
  friend constexpr Ticks operator*(Ticks a, std::int64_t times) { return {a.count * times}; }
  constexpr Ticks& operator+=(Ticks other) { return *this = *this + other; }
};

/// A reading of the clock. Only differences between readings of one machine have a meaning.
struct Instant {
  std::int64_t count = 0;

  static constexpr Instant never() { return {std::numeric_limits<std::int64_t>::max() / 2}; }

  friend constexpr auto operator<=>(Instant, Instant) = default;
  friend constexpr Ticks operator-(Instant a, Instant b) { return {a.count - b.count}; }
  friend constexpr Instant operator+(Instant a, Ticks b) { return {a.count + b.count}; }
  friend constexpr Instant operator-(Instant a, Ticks b) { return {a.count - b.count}; }
};

class Clock {
 public:
  /// The process's clock: the time-stamp counter on x86-64 and the virtual counter on aarch64 where
  /// the kernel trusts them, otherwise (or with WEIR_CLOCK=monotonic) the monotonic clock.
  /// The first call calibrates, which takes 0.5 ms.
  static const Clock& get();

  /// Waits for earlier instructions to finish, so the work being timed cannot slip past it.
  [[nodiscard]] Instant now() const { return {uses_counter_ ? read_counter() : read_monotonic()}; }

  [[nodiscard]] double ticks_per_second() const { return ticks_per_second_; }
  /// "tsc", "cntvct" or "monotonic".
  [[nodiscard]] std::string_view source() const;

  [[nodiscard]] Ticks ticks(Seconds time) const {
    return {static_cast<std::int64_t>(time.count() * ticks_per_second_)};
  }
  [[nodiscard]] Seconds seconds(Ticks time) const { return Seconds{nanoseconds(time) * 1e-9}; }
  [[nodiscard]] double nanoseconds(Ticks time) const {
    return static_cast<double>(time.count) * nanoseconds_per_tick_;
  }

 private:
  Clock();

  static std::int64_t read_monotonic();
  static std::int64_t read_counter() {
#if defined(__x86_64__)
    __builtin_ia32_lfence();
    return static_cast<std::int64_t>(__builtin_ia32_rdtsc());
#elif defined(__aarch64__)
    std::int64_t count = 0;
    asm volatile("isb; mrs %0, cntvct_el0" : "=r"(count) : : "memory");
    return count;
#else
#error "Weir runs on x86-64 and aarch64"
#endif
  }

  bool uses_counter_;
  double ticks_per_second_ = 1e9;
  double nanoseconds_per_tick_ = 1;
};

}  // namespace weir
