// The engine's decisions, on simulated bodies and with no clock.

#include <cmath>
#include <functional>
#include <random>

#include <gmock/gmock.h>

#include "micro/engine/calls.hpp"
#include "micro/engine/conclusion.hpp"

namespace weir::micro {
namespace {

using testing::Contains;
using testing::HasSubstr;

/// A body on a machine whose interrupts take 25 µs, 500 times a second.
struct Simulation {
  /// The time of iteration number `index`, which begins at `now_ns`.
  std::function<double(std::uint64_t index, double now_ns)> cost = [](auto, auto) {
    return 1000.0;
  };
  double noise = 0.01;
  double paused_ns = 0;
  std::mt19937 random{1};
  std::uint64_t done = 0;
  double now_ns = 0;

  Sample run(std::uint64_t count) {
    double time = 0;
    for (std::uint64_t index = 0; index < count; ++index) time += cost(done++, now_ns + time);
    time *= std::lognormal_distribution<double>{-noise * noise / 2, noise}(random);
    time += 25e3 * std::poisson_distribution<int>{time * 500e-9}(random);
    const double wall = time + paused_ns * static_cast<double>(count);
    now_ns += wall;
    return {count, time, time, wall};
  }

  void drive(Sampler& sampler) {
    while (const std::uint64_t count = sampler.batch()) sampler.add(run(count));
  }

  Run measure(const Goal& goal = {}) {
    Sampler sampler(goal, std::nullopt);
    drive(sampler);
    Run result;
    conclude(result, goal, sampler, {sampler.ending().value()});
    return result;
  }

  /// Returns the iterations of each call.
  std::vector<std::uint64_t> call(CallPlanner& calls, double setup_ns) {
    std::vector<std::uint64_t> counts;
    while (const std::uint64_t count = calls.next(Seconds{now_ns * 1e-9})) {
      now_ns += setup_ns;
      const std::uint64_t before = done;
      drive(calls.sampler());
      EXPECT_EQ(done - before, count);
      counts.push_back(count);
    }
    return counts;
  }
};

double time_of(const Run& run) { return run.metrics.number("real_time_ns").value(); }
std::string ending_of(const Run& run) { return run.details.at("stopped_by").text(); }

TEST(Sampler, NeedsMillisecondsForASteadyBodyAndItsIntervalHoldsTheTruth) {
  int covered = 0;
  for (unsigned seed = 0; seed < 200; ++seed) {
    Simulation body{.noise = 0.03, .random = std::mt19937{seed}};
    const weir::Run run = body.measure();
    ASSERT_EQ(ending_of(run), "precision");
    ASSERT_LT(body.now_ns, 100e6);
    covered += run.metrics.number("real_time_low_ns") <= 1000 &&
                       run.metrics.number("real_time_high_ns") >= 1000
                   ? 1
                   : 0;
  }
  EXPECT_GE(covered, 180);
}

TEST(Sampler, ChargesABodyForItsRareSlowIterations) {
  Simulation body{
      [](std::uint64_t index, double) { return index % 1000 == 999 ? 1001e3 : 1000.0; }};
  EXPECT_NEAR(time_of(body.measure()), 2000, 60);
}

TEST(Sampler, WaitsOutALongWarmUp) {
  Simulation body{[](auto, double now_ns) { return 1000 + 1000 * std::exp(-now_ns / 8e6); }};
  EXPECT_NEAR(time_of(body.measure()), 1000, 40);
}

TEST(Sampler, SaysThatABodyDrifts) {
  Simulation body{[](auto, double now_ns) { return 20'000 + now_ns / 2'000; }};
  EXPECT_THAT(body.measure().notes, Contains(HasSubstr("slower than the first")));
}

TEST(Sampler, SaysThatThereAreTwoHumpsAndGivesTheirMean) {
  std::mt19937 coin;
  Simulation body{[&](auto, auto) { return coin() % 4 == 0 ? 200e3 : 100e3; }};
  const weir::Run run = body.measure();
  EXPECT_THAT(run.notes, Contains(HasSubstr("two humps")));
  EXPECT_NEAR(time_of(run), 125e3, 4e3);
  EXPECT_THAT(Simulation{.noise = 0.1}.measure().notes, testing::IsEmpty());
}

TEST(Sampler, EndsAtTheTimeLimitByTheWallClock) {
  Simulation body{.cost = [](auto, auto) { return 10.0; }, .noise = 0.9, .paused_ns = 1e6};
  const weir::Run run = body.measure();
  EXPECT_EQ(ending_of(run), "time_limit");
  EXPECT_NEAR(body.now_ns, 4e9, 0.01e9);
  EXPECT_THAT(run.notes, Contains(HasSubstr("time limit")));
}

TEST(Sampler, GivesAVerySlowBodyOneSampleAndNoInterval) {
  Simulation body{[](auto, auto) { return 3e9; }};
  const weir::Run run = body.measure();
  EXPECT_EQ(body.done, 1);
  EXPECT_NE(run.metrics.absent().find("real_time_low_ns"), nullptr);
}

TEST(Sampler, ObeysAMinimumTimeInBoundedMemory) {
  const Goal goal{.min_time = Seconds{10}};
  Sampler sampler(goal, std::nullopt);
  Simulation body{[](auto, auto) { return 20e3; }};
  body.drive(sampler);
  EXPECT_EQ(sampler.ending(), StopReason::min_time);
  EXPECT_NEAR(body.now_ns, 10.2e9, 0.2e9);
  EXPECT_LT(sampler.samples().size(), Sampler::max_samples);
}

TEST(Estimate, LeavesOutSamplesThatLostTheCoreAndSaysSoIfMostDid) {
  std::vector<Sample> samples(40, {1, 100, 100, 100});
  samples[7] = {1, 9000, 100, 9000, 0, true};
  EXPECT_EQ(estimate_time(samples).kept.time(), 100);
  EXPECT_FALSE(estimate_time(samples).crowded);
  std::fill(samples.begin(), samples.begin() + 30, samples[7]);
  EXPECT_TRUE(estimate_time(samples).crowded);
}

TEST(Conclusion, SaysThatABodyIsLostInTheClocksCost) {
  Sampler sampler({}, Sampler::Fixed{100, 0});
  sampler.add({100, -50, -50, 4000, 2000});
  weir::Run run;
  conclude(run, {}, sampler, {});
  EXPECT_GT(time_of(run), 0);
  EXPECT_THAT(run.notes, Contains(HasSubstr("too short to resolve")));
}

TEST(CallPlanner, RunAGivenCountOnce) {
  CallPlanner calls({.iterations = 12'345});
  EXPECT_THAT(Simulation{}.call(calls, 0), testing::ElementsAre(12'345));
}

TEST(CallPlanner, RunACostlySetUpTwice) {
  for (const double noise : {0.01, 0.9}) {
    CallPlanner calls({});
    Simulation body{[](std::uint64_t index, double) { return index == 0 ? 100e3 : 2000.0; }, noise};
    EXPECT_EQ(body.call(calls, 1e9).size(), 2);
  }
}

TEST(CallPlanner, ReachThePrecisionOrTheMinimumTime) {
  CallPlanner to_precision({});
  Simulation quick;
  quick.call(to_precision, 1000);
  EXPECT_EQ(to_precision.ending(), StopReason::precision);
  EXPECT_LT(quick.now_ns, 20e6);

  CallPlanner to_time({.min_time = Seconds{0.5}});
  EXPECT_NEAR(static_cast<double>(Simulation{}.call(to_time, 1000).back()), 550'000, 50'000);
  EXPECT_EQ(to_time.ending(), StopReason::min_time);
}

TEST(CallPlanner, SpendLittleBeforeTheCallThatCounts) {
  for (const double each_ns : {1.0, 50.0, 15e3, 30e3}) {
    CallPlanner calls({});
    Simulation body{
        [=](std::uint64_t index, double) { return index == 0 ? 2 * each_ns : each_ns; }};
    const auto last = static_cast<double>(body.call(calls, 1000).back());
    EXPECT_EQ(calls.ending(), StopReason::precision);
    EXPECT_LT(body.now_ns, 1.15 * last * each_ns) << each_ns;
  }
}

TEST(CallPlanner, CountWorkThatABodyDoesUpFront) {
  CallPlanner calls({});
  Simulation body;
  while (const std::uint64_t count = calls.next(Seconds{body.now_ns * 1e-9})) {
    body.cost = [count, first = body.done](std::uint64_t index, double) {
      return index == first ? 1000.0 * static_cast<double>(count) : 1000.0;
    };
    body.drive(calls.sampler());
  }
  EXPECT_NEAR(estimate_time(calls.sampler().samples()).kept.time(), 2000, 60);
}

TEST(Sampler, LooksForASteadyStretchWhenTheMachineWanders) {
  // Noisy enough to need tens of milliseconds, on a machine whose speed changes every 30 ms.
  int quick = 0;
  for (unsigned seed = 0; seed < 10; ++seed) {
    const auto cost = [seed](auto, double now_ns) {
      std::minstd_rand level(static_cast<unsigned>(now_ns / 30e6) * 7919 + seed + 1);
      level.discard(3);
      return 20'000.0 + static_cast<double>(level() % 3'000);
    };
    Simulation body{.cost = cost, .noise = 0.07, .random = std::mt19937{seed}};
    quick += ending_of(body.measure()) == "precision" && body.now_ns < 1e9 ? 1 : 0;
  }
  EXPECT_GE(quick, 8);
}

TEST(Estimate, GivesNoIntervalFromACountTooSmallToSample) {
  const std::vector<Sample> samples{{1, 900, 900, 900}, {16, 160, 160, 160}, {83, 600, 600, 600}};
  EXPECT_FALSE(estimate_time(samples).margin_ns);
}

TEST(CallPlanner, KeepToTheTimeLimit) {
  CallPlanner calls({});
  Simulation body{.cost = [](auto, auto) { return 10.0; }, .noise = 0.9, .paused_ns = 1e6};
  body.call(calls, 1000);
  EXPECT_EQ(calls.ending(), StopReason::time_limit);
  EXPECT_LT(body.now_ns, 4.05e9);
}

}  // namespace
}  // namespace weir::micro
