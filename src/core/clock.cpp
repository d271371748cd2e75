#include <weir/clock.hpp>

#include <charconv>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>
#include <thread>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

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
  if (const char* given = std::getenv("WEIR_TICKS_PER_SECOND")) {
    const std::string_view text = given;
    if (double rate = 0;
        std::from_chars(text.begin(), text.end(), rate).ptr == text.end() && rate >= 1) {
      ticks_per_second_ = rate;
      nanoseconds_per_tick_ = 1e9 / rate;
      return;
    }
  }

  // Both clocks at one moment. Of many tries the tightest counts, as no interrupt fell into it.
  // That is good to some tens of nanoseconds, or 10 parts in a million of the 4 ms.
  const auto read_both = [] {
    std::pair<std::int64_t, std::int64_t> best;
    std::int64_t tightest = std::numeric_limits<std::int64_t>::max();
    for (int attempt = 0; attempt < 64; ++attempt) {
      const std::int64_t before = read_counter();
      const std::int64_t nanoseconds = read_monotonic();
      const std::int64_t width = read_counter() - before;
      if (width >= 0 && width < tightest) {
        tightest = width;
        best = {before + width / 2, nanoseconds};
      }
    }
    return best;
  };
  const auto [first_count, first_ns] = read_both();
  std::this_thread::sleep_for(std::chrono::milliseconds{4});
  const auto [last_count, last_ns] = read_both();
  nanoseconds_per_tick_ =
      static_cast<double>(last_ns - first_ns) / static_cast<double>(last_count - first_count);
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
