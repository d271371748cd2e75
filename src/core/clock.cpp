#include <weir/clock.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <span>
#include <string>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "core/text.hpp"

namespace weir {
namespace {

#if defined(__x86_64__)
constexpr std::string_view counter_name = "tsc";
constexpr std::string_view kernel_name = "tsc";

bool counter_rate_is_constant() {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  constexpr unsigned invariant_tsc = 1U << 8;
  return __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) != 0 && (edx & invariant_tsc) != 0;
}
#else
constexpr std::string_view counter_name = "cntvct";
constexpr std::string_view kernel_name = "arch_sys_counter";

bool counter_rate_is_constant() { return true; }
#endif

/// The kernel takes a counter off this list when it drifts, or differs between cores.
bool kernel_trusts_counter() {
  std::ifstream list("/sys/devices/system/clocksource/clocksource0/available_clocksource");
  for (std::string name; list >> name;) {
    if (name == kernel_name) return true;
  }
  return false;
}

bool counter_is_usable() {
  const char* choice = std::getenv("WEIR_CLOCK");
  if (choice != nullptr && std::string_view{choice} == "monotonic") return false;
  return counter_rate_is_constant() && kernel_trusts_counter();
}

}  // namespace

const Clock& Clock::get() {
  static const Clock clock;
  return clock;
}

Clock::Clock() : uses_counter_(counter_is_usable()) {
  if (!uses_counter_) return;

  // From a Weir that has started this process, and has calibrated already.
  const char* given = std::getenv("WEIR_TICKS_PER_SECOND");
  if (const double rate = parse_number<double>(given != nullptr ? given : "").value_or(0);
      rate >= 1) {
    ticks_per_second_ = rate;
    nanoseconds_per_tick_ = 1e9 / rate;
    return;
  }

  // Both clocks at one moment, as the mean of the tighter half of many tries: no interrupt fell
  // into those, and the mean is finer than either clock's steps. It is good to about a fiftieth of
  // a try's width, so 10,000 widths apart, the rate is good to a few parts in a million.
  struct Try {
    double width;
    double count;
    double nanoseconds;
  };
  const std::int64_t count_origin = read_counter();
  const std::int64_t origin = read_monotonic();
  const auto read_both = [&] {
    std::array<Try, 512> tries{};
    for (Try& one : tries) {
      const auto before = static_cast<double>(read_counter() - count_origin);
      const auto nanoseconds = static_cast<double>(read_monotonic() - origin);
      const auto after = static_cast<double>(read_counter() - count_origin);
      one = {std::abs(after - before), (before + after) / 2, nanoseconds};
    }
    constexpr std::size_t kept = tries.size() / 2;
    std::ranges::nth_element(tries, tries.begin() + kept, {}, &Try::width);
    Try mean{.width = tries[kept].width};
    for (const Try& one : std::span{tries}.first(kept)) {
      mean.count += one.count / kept;
      mean.nanoseconds += one.nanoseconds / kept;
    }
    return mean;
  };
  const Try first = read_both();
  Try last = first;
  do {
    last = read_both();
  } while (last.nanoseconds - first.nanoseconds < 4e6 &&
           (last.count - first.count < 10'000 * first.width ||
            last.nanoseconds - first.nanoseconds < 4e5));
  nanoseconds_per_tick_ = (last.nanoseconds - first.nanoseconds) / (last.count - first.count);
  ticks_per_second_ = 1e9 / nanoseconds_per_tick_;
}

std::string_view Clock::source() const { return uses_counter_ ? counter_name : "monotonic"; }

// The raw clock, since a time daemon may be slewing the other one by several percent.
std::int64_t Clock::read_monotonic() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace weir
