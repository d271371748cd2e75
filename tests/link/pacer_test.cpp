#include <weir/pacer.hpp>

#include <weir/error.hpp>

#include "properties.hpp"

namespace weir {
namespace {

constexpr double nanosecond_ticks = 1e9;

struct Departure {
  std::int64_t at;
  std::uint64_t count;
};

/// A sender that is always on time, except that it is away from `from` until `until`.
std::vector<Departure> drive(Pace pace, std::uint64_t messages, std::int64_t from = 0,
                             std::int64_t until = 0) {
  Pacer pacer(pace, Instant{0}, nanosecond_ticks);
  std::vector<Departure> departures;
  while (pacer.sent() < messages) {
    Instant now = pacer.next_departure();
    if (now.count >= from && now.count < until) now.count = until;
    departures.push_back({now.count, pacer.due(now)});
    pacer.record_sent(departures.back().count, now);
  }
  return departures;
}

TEST(Pacer, SpacesMessagesEvenlyWithoutDrift) {
  const double rate = 30e6 / (1470 * 8);
  const std::vector<Departure> departures = drive({{rate}}, 100'000);
  for (std::size_t index = 0; index < departures.size(); ++index) {
    ASSERT_EQ(departures[index].count, 1);
    ASSERT_NEAR(static_cast<double>(departures[index].at), static_cast<double>(index) * 1e9 / rate,
                1.01);
  }
}

TEST(Pacer, BurstsKeepTheRate) {
  const std::vector<Departure> departures = drive({{1000}, 10}, 1000);
  EXPECT_EQ(departures.size(), 100);
  EXPECT_EQ(departures.back().at, 990'000'000);
  EXPECT_EQ(departures.back().count, 10);
}

TEST(Pacer, CatchesUpInCappedBurstsAndReturnsToTheSchedule) {
  const std::vector<Departure> departures = drive({{50'000}}, 5'000, 1'000'000, 5'000'000);
  std::uint64_t largest = 0;
  for (std::size_t index = 1; index < departures.size(); ++index) {
    const Departure& before = departures[index - 1];
    largest = std::max(largest, before.count);
    // At most four times the rate.
    ASSERT_GE(departures[index].at - before.at, static_cast<std::int64_t>(before.count) * 5'000);
  }
  EXPECT_EQ(largest, 16);
  EXPECT_EQ(departures.back().at, 4'999 * 20'000);
}

TEST(Pacer, CatchesUpNoFasterThanItIsLet) {
  const std::vector<Departure> departures =
      drive({.rate = {50'000}, .catch_up = 1.25}, 5'000, 1'000'000, 5'000'000);
  for (std::size_t index = 1; index < departures.size(); ++index) {
    const Departure& before = departures[index - 1];
    ASSERT_GE(departures[index].at - before.at, static_cast<std::int64_t>(before.count) * 16'000);
  }
  EXPECT_EQ(departures.back().at, 4'999 * 20'000);
}

TEST(Pacer, SmoothsAShortDelayIntoOneBadGap) {
  const std::vector<Departure> departures = drive({{50'000}, 1, true}, 1'000, 1'000'000, 1'070'000);
  int bad_gaps = 0;
  for (std::size_t index = 1; index < departures.size(); ++index) {
    bad_gaps += std::abs(departures[index].at - departures[index - 1].at - 20'000) > 2'000 ? 1 : 0;
  }
  EXPECT_EQ(bad_gaps, 1);
  EXPECT_EQ(departures.size(), 1'000);
  EXPECT_EQ(departures.back().at, 999 * 20'000);
}

TEST(Pacer, NeverLetsAMessageLeaveEarly) {
  expect_property([](bool smooth) {
    const Pace pace{{static_cast<double>(*rc::gen::inRange(1, 20'000'000))},
                    *rc::gen::inRange<std::uint64_t>(1, 40),
                    smooth};
    Pacer pacer(pace, Instant{12'345}, nanosecond_ticks);
    Instant now{12'345};
    for (int step = 0; step < 100; ++step) {
      RC_ASSERT(pacer.due(pacer.next_departure() - Ticks{1}) == 0U);
      now = std::max(now, pacer.next_departure()) + Ticks{*rc::gen::inRange(0, 500'000)};
      const std::uint64_t due = pacer.due(now);
      RC_ASSERT(due >= 1U);
      RC_ASSERT(due <= pacer.catch_up_burst());
      RC_ASSERT(pacer.scheduled(pacer.sent() + due - 1).count <= now.count + 1);
      pacer.record_sent(*rc::gen::inRange<std::uint64_t>(0, due + 1), now);
    }
  });
}

TEST(Pacer, RefusesARateOrABurstOfZero) {
  EXPECT_THROW(Pacer({{0}}, Instant{}), InputError);
  EXPECT_THROW(Pacer({{1}, 0}, Instant{}), InputError);
}

TEST(Waiter, NeverReturnsEarly) {
  const Clock& clock = Clock::get();
  for (const bool may_spin : {true, false}) {
    Waiter waiter(may_spin);
    for (const double seconds : {0.0, 20e-6, 2e-3}) {
      const Instant target = clock.now() + clock.ticks(Seconds{seconds});
      waiter.wait_until(target);
      EXPECT_TRUE(clock.now() >= target);
    }
  }
}

}  // namespace
}  // namespace weir
