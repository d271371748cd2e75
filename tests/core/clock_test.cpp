#include <weir/clock.hpp>

#include <ctime>
#include <thread>

#include <gtest/gtest.h>

namespace weir {
namespace {

double raw_nanoseconds() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC_RAW, &time);
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

// Each of its readings lies between two of the kernel's, so a busy machine only loosens the bounds.
TEST(Clock, AgreesWithTheKernelToOnePartInTenThousand) {
  const Clock& clock = Clock::get();
  const double before_start = raw_nanoseconds();
  const Instant start = clock.now();
  const double after_start = raw_nanoseconds();
  std::this_thread::sleep_for(std::chrono::milliseconds{100});
  const double before_end = raw_nanoseconds();
  const Instant end = clock.now();
  const double after_end = raw_nanoseconds();
  EXPECT_GE(clock.nanoseconds(end - start), (before_end - after_start) * 0.9999);
  EXPECT_LE(clock.nanoseconds(end - start), (after_end - before_start) * 1.0001);
}

TEST(Clock, NeverRunsBackwards) {
  const Clock& clock = Clock::get();
  Instant last = clock.now();
  for (int reading = 0; reading < 100'000; ++reading) {
    const Instant now = clock.now();
    ASSERT_TRUE(now >= last);
    last = now;
  }
}

TEST(Clock, ConvertsAYearBothWays) {
  const Seconds year{365 * 86400};
  EXPECT_NEAR(Clock::get().seconds(Clock::get().ticks(year)).count(), year.count(), 1e-6);
}

}  // namespace
}  // namespace weir
