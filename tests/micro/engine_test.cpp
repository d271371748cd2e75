// The engine's decisions, on simulated bodies and with no clock.

#include <cmath>
#include <functional>
#include <random>

#include <gmock/gmock.h>

#include "micro/engine/calls.hpp"
#include "micro/engine/conclusion.hpp"
#include "micro/engine/estimate.hpp"
#include "micro/engine/visits.hpp"

namespace weir::micro {
namespace {

using testing::Contains;
using testing::HasSubstr;

/// A body on a machine whose interrupts take 10 µs, 500 times a second.
struct Simulation {
  /// The time of iteration number `index` of its loop, which begins at `now_ns`.
  std::function<double(std::uint64_t index, double now_ns)> cost = [](auto, auto) {
    return 10'000.0;
  };
  double noise = 0.01;
  double paused_ns = 0;
  /// Other programs have the core for this long, for each unit of time that the body has it.
  double load = 0;
  std::mt19937 random{1};
  std::uint64_t done = 0;
  double now_ns = 0;

  Sample run(std::uint64_t count) {
    double time = 0;
    for (std::uint64_t index = 0; index < count; ++index) time += cost(done++, now_ns + time);
    time *= std::lognormal_distribution<double>{-noise * noise / 2, noise}(random);
    time += 10e3 * std::poisson_distribution<int>{time * 500e-9}(random);
    const double lost =
        load > 0 ? 4e6 * std::poisson_distribution<int>{load * time / 4e6}(random) : 0;
    const double wall = time + lost + paused_ns * static_cast<double>(count);
    now_ns += wall;
    return {count, time, time, wall, 0, lost, lost > 0};
  }

  void drive(Sampler& sampler) {
    done = 0;
    while (const std::uint64_t count = sampler.batch()) sampler.add(run(count));
  }

  Run measure(const Goal& goal = {}) {
    Sampler sampler(goal, std::nullopt);
    drive(sampler);
    Run result;
    conclude(result, goal, sampler, {sampler.ending()});
    note_ending(result, goal);
    return result;
  }

  /// Returns the iterations of each call.
  std::vector<std::uint64_t> call(CallPlanner& calls, double setup_ns) {
    std::vector<std::uint64_t> counts;
    while (const std::uint64_t count = calls.next(Seconds{now_ns * 1e-9})) {
      now_ns += setup_ns;
      drive(calls.sampler());
      EXPECT_EQ(done, count);
      counts.push_back(count);
    }
    return counts;
  }
};

double time_of(const Run& run) { return run.metrics.number("real_time_ns").value(); }
std::string ending_of(const Run& run) { return run.details.at("stopped_by").text(); }
bool holds(const Run& run, double truth) {
  return run.metrics.number("real_time_low_ns") <= truth &&
         run.metrics.number("real_time_high_ns") >= truth;
}

/// One with a cost that comes every 1 to 100 ms, and is 3 to 70% of its time.
struct Rhythm {
  explicit Rhythm(unsigned seed) : body{.load = seed % 2 * 1.5, .random = std::mt19937{seed}} {
    const auto spread = [&](double least, double most) {
      return least * std::pow(most / least, std::uniform_real_distribution{}(body.random));
    };
    const double cycle = seed % 3 == 0 ? spread(50e6, 100e6) : spread(1e6, 100e6);
    const double extra = cycle * spread(0.03, 0.7);
    const auto period = static_cast<std::uint64_t>((cycle - extra) / 20e3);
    const std::uint64_t phase = seed % 3 == 0 ? period - 1 : body.random() % period;
    body.cost = [=](std::uint64_t index, double) {
      return 20e3 + (index % period == phase ? extra : 0);
    };
    truth = 20e3 + extra / static_cast<double>(period);
  }

  Simulation body;
  double truth = 0;
};

TEST(Watch, GivesTheMeanOfBodiesWithARareCostQuietAndLoaded) {
  const Goal goal{.has_visits = true};
  for (unsigned seed = 0; seed < 60; ++seed) {
    Rhythm open(seed);
    EXPECT_NEAR(time_of(open.body.measure(goal)) / open.truth, 1, 0.05) << seed;

    Rhythm called(seed);
    CallPlanner calls(goal);
    called.body.call(calls, seed % 5 == 0 ? 500e6 : 1000);
    EXPECT_NEAR(calls.sampler().counted().time() / called.truth, 1, 0.05) << seed;
  }
}

TEST(Watch, ChargesForASlowPathOfAFewPercent) {
  Simulation plain;
  Simulation slowed{
      [](std::uint64_t index, double) { return index % 2000 == 1999 ? 510e3 : 10e3; }};
  EXPECT_NEAR(time_of(slowed.measure()) / time_of(plain.measure()), 1.025, 0.005);
}

TEST(Watch, EndsASteadyBodyJustAfter100Milliseconds) {
  Simulation body;
  const weir::Run run = body.measure();
  EXPECT_EQ(ending_of(run), "precision");
  EXPECT_GT(run.metrics.number("watched_seconds"), 0.1);
  EXPECT_LT(body.now_ns, 115e6);
  EXPECT_THAT(run.notes, testing::IsEmpty());
}

TEST(Watch, EndsANoisyBodySoonerThanGoogleBenchmarkWithAWideInterval) {
  const auto wandering = [](auto, double now_ns) { return 20e3 + 4e3 * std::sin(now_ns / 9e6); };
  Simulation open{wandering};
  EXPECT_EQ(ending_of(open.measure()), "time_limit");
  EXPECT_LT(open.now_ns, 0.5e9);

  const Goal goal;
  CallPlanner calls(goal);
  Simulation called{wandering};
  called.call(calls, 1000);
  EXPECT_LT(called.now_ns, 0.55e9);
}

TEST(Watch, GoesOnForAPrecisionThatIsAskedForAndSaysIfItIsMissed) {
  Simulation body{.noise = 0.9};
  EXPECT_THAT(body.measure({.precision = 1e-4}).notes, Contains(HasSubstr("time limit of 4")));
  EXPECT_NEAR(body.now_ns, 4e9, 0.01e9);
}

TEST(Watch, CountsPausesTowardsItsLimitOnly) {
  Simulation body{.cost = [](auto, auto) { return 10.0; }, .paused_ns = 1e6};
  EXPECT_LT(time_of(body.measure()), 100);
  EXPECT_LT(body.now_ns, 0.6e9);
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
  EXPECT_NEAR(time_of(run), 125e3, 3e3);
  EXPECT_THAT(Simulation{.noise = 0.1}.measure().notes, testing::IsEmpty());
}

TEST(Sampler, GivesAVerySlowBodyOneSampleAndNoInterval) {
  Simulation body{[](auto, auto) { return 3e9; }};
  const weir::Run run = body.measure();
  EXPECT_EQ(run.metrics.number("iterations"), 1);
  EXPECT_NE(run.metrics.absent().find("real_time_low_ns"), nullptr);
}

TEST(Sampler, ObeysAMinimumTimeInBoundedMemory) {
  const Goal goal{.min_time = Seconds{10}};
  Sampler sampler(goal, std::nullopt);
  Simulation body{[](auto, auto) { return 20e3; }};
  body.drive(sampler);
  EXPECT_EQ(sampler.ending(), StopReason::min_time);
  EXPECT_NEAR(body.now_ns, 10e9, 0.1e9);
  EXPECT_LT(sampler.samples().size(), Sampler::max_samples);
}

TEST(Sampler, KeepsACountedSampleOnlyIfItHoldsARareCost) {
  const Goal goal;
  Sampler sampler(goal, 3);
  sampler.add({1, 50e3, 50e3, 50e3});
  sampler.add({.iterations = 1, .real_ns = 70e3, .wall_ns = 70e3, .disturbed = true});
  EXPECT_EQ(sampler.counted().time(), 50e3);
  sampler.add({.iterations = 1, .real_ns = 9950e3, .wall_ns = 9950e3, .disturbed = true});
  EXPECT_EQ(sampler.counted().time(), 5000e3);
}

TEST(Conclusion, SaysHowMuchTimeWentToOtherPrograms) {
  const weir::Run run = Simulation{.load = 1}.measure();
  EXPECT_NEAR(time_of(run), 10'000, 100);
  EXPECT_GT(run.metrics.number("real_time_with_outliers_ns"), 15'000);
  EXPECT_THAT(run.notes, Contains(HasSubstr("kept off its core")));
}

TEST(Conclusion, SaysThatABodyIsLostInTheClocksCost) {
  const Goal goal;
  Sampler sampler(goal, 100);
  sampler.add({100, -50, -50, 4000, 2000});
  weir::Run run;
  conclude(run, goal, sampler, {});
  EXPECT_GT(time_of(run), 0);
  EXPECT_THAT(run.notes, Contains(HasSubstr("too short to resolve")));
}

TEST(Estimate, GivesNoIntervalFromACountTooSmallToSample) {
  const std::vector<Sample> samples{{1, 900, 900, 900}, {16, 160, 160, 160}, {83, 600, 600, 600}};
  EXPECT_FALSE(margin_ns(samples));
}

TEST(Estimate, AShortLoopStandsOnlyForABodyWithNoLateCost) {
  std::vector<Sample> samples(1000, {10, 1000, 1000, 1000});
  EXPECT_EQ(telling_iterations(samples), 10);
  samples[899].real_ns += 30'000;
  EXPECT_EQ(telling_iterations(samples), 9000);
}

TEST(CallPlanner, RunsAGivenCountOnce) {
  const Goal goal{.iterations = 12'345};
  CallPlanner calls(goal);
  EXPECT_THAT(Simulation{}.call(calls, 0), testing::ElementsAre(12'345));
}

TEST(CallPlanner, RunsACostlySetUpTwiceUnlessTheWatchFallsShort) {
  const Goal goal;
  for (const auto& [cold_ns, wanted] : {std::pair{10e3, 2}, {1e6, 3}}) {
    CallPlanner calls(goal);
    Simulation body{
        [cold = cold_ns](auto, double now_ns) { return now_ns <= 1e9 ? cold : 2000.0; }};
    EXPECT_EQ(body.call(calls, 1e9).size(), wanted);
    EXPECT_GT(calls.sampler().wall_time(), Seconds{0.1});
  }
}

TEST(CallPlanner, ReachesTheMinimumTime) {
  const Goal goal{.min_time = Seconds{0.5}};
  CallPlanner calls(goal);
  EXPECT_NEAR(static_cast<double>(Simulation{}.call(calls, 1000).back()), 55'000, 5'000);
  EXPECT_EQ(calls.ending(), StopReason::min_time);
}

TEST(CallPlanner, SpendsLittleBeforeTheCallThatCounts) {
  const Goal goal;
  for (const double each_ns : {200.0, 15e3, 300e3}) {
    CallPlanner calls(goal);
    Simulation body{
        [=](std::uint64_t index, double) { return index == 0 ? 2 * each_ns : each_ns; }};
    body.call(calls, 1000);
    EXPECT_GT(calls.sampler().wall_time(), Seconds{0.1}) << each_ns;
    EXPECT_LT(body.now_ns, 0.14e9) << each_ns;
  }
}

TEST(CallPlanner, LeavesOutAFirstCallThatBuildsATable) {
  const Goal goal;
  CallPlanner calls(goal);
  Simulation body{[](auto, double now_ns) { return now_ns == 0 ? 2e9 : 10e3; }};
  body.call(calls, 0);
  EXPECT_NEAR(calls.sampler().counted().time(), 10e3, 100);
}

TEST(CallPlanner, CountsWorkThatABodyDoesUpFront) {
  const Goal goal;
  CallPlanner calls(goal);
  Simulation body;
  while (const std::uint64_t count = calls.next(Seconds{body.now_ns * 1e-9})) {
    body.cost = [count](std::uint64_t index, double) {
      return index == 0 ? 10e3 * static_cast<double>(count) : 10e3;
    };
    body.drive(calls.sampler());
  }
  EXPECT_NEAR(calls.sampler().counted().time(), 20e3, 600);
}

TEST(CallPlanner, KeepsToTheTimeLimit) {
  const Goal goal{.precision = 1e-4, .time_limit = Seconds{1}};
  CallPlanner calls(goal);
  Simulation body{.noise = 0.9};
  body.call(calls, 1000);
  EXPECT_EQ(calls.ending(), StopReason::time_limit);
  EXPECT_LT(body.now_ns, 1.15e9);
}

TEST(CallPlanner, InStepChoosesTheSameCountsWhateverTheClockSays) {
  const Goal goal{.in_step = true};
  const auto counts = [&](double setup_ns) {
    CallPlanner calls(goal);
    return Simulation{.noise = 0.5}.call(calls, setup_ns);
  };
  EXPECT_EQ(counts(0), counts(1e9));
}

Run run_of(double time_ns) {
  Run run;
  micro_kind().real_time.set(run, Nanoseconds{time_ns});
  micro_kind().cpu_time.set(run, Nanoseconds{time_ns});
  micro_kind().item_rate.set(run, 1e9 / time_ns);
  return run;
}

/// `time` gives each process's figure, and a visit takes 20 ms.
Run visited(const std::function<double()>& time, std::optional<std::uint64_t> processes = {},
            const Goal& goal = {}) {
  Run run = run_of(time());
  const Seconds cost{0.02};
  VisitSeries series(run, {.iterations = 1, .cost = cost, .allowance = 15 * cost}, goal, processes);
  while (!series.is_settled()) series.add(run_of(time()), cost);
  series.restate(run);
  return run;
}

TEST(VisitSeries, ItsIntervalHoldsWhatProcessesDifferBy) {
  std::mt19937 random;
  for (const double spread : {2.0, 8.0, 50.0}) {
    int held = 0;
    for (int trial = 0; trial < 400; ++trial) {
      const auto time = [&] { return std::normal_distribution{1000.0, spread}(random); };
      held += holds(visited(time, {}, {.precision = 0.01}), 1000) ? 1 : 0;
    }
    EXPECT_GE(held, 370) << spread;
  }
}

TEST(VisitSeries, TakesMoreProcessesOnlyWhereTheyDifferOrAreAskedFor) {
  const auto by_turns = [](double other) {
    return [other, count = 0]() mutable { return count++ % 2 == 0 ? 1000 : other; };
  };
  EXPECT_EQ(micro_kind().processes.of(visited(by_turns(1000))), 5);
  EXPECT_EQ(micro_kind().processes.of(visited(by_turns(1000), 30)), 30);
  const weir::Run run = visited(by_turns(1200));
  EXPECT_EQ(micro_kind().processes.of(run), 10);
  EXPECT_EQ(time_of(run), 1100);
  EXPECT_DOUBLE_EQ(run.metrics.number("items_per_second").value(), 1e9 / 1100);
}

TEST(VisitSeries, DoesNotAverageACaseThatDoesOtherWorkInFreshProcesses) {
  const weir::Run run = visited([count = 0]() mutable { return count++ == 0 ? 1000 : 10; });
  EXPECT_EQ(time_of(run), 1000);
  EXPECT_TRUE(holds(run, 10));
  EXPECT_THAT(run.notes, Contains(HasSubstr("what ran before it")));
}

}  // namespace
}  // namespace weir::micro
