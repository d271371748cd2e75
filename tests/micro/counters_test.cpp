#include <gtest/gtest.h>
#include <linux/perf_event.h>

#include "micro/counters/choice.hpp"
#include "micro/counters/count_estimate.hpp"
#include "micro/counters/counting_schedule.hpp"
#include "micro/counters/event_groups.hpp"
#include "micro/counters/perf_stat.hpp"
#include "micro/engine/sampler.hpp"

namespace weir::micro {
namespace {

TEST(CountEstimate, WeighsASampleByTheIterationsThatItStandsFor) {
  CountEstimate estimate;
  EXPECT_FALSE(estimate.mean());
  estimate.add(1, 1);
  EXPECT_FALSE(estimate.spread_percent());
  estimate.skip(989);
  estimate.add(0, 10);
  EXPECT_NEAR(estimate.mean().value_or(0), 0.001, 1e-12);
}

TEST(CountEstimate, IsExactOnlyIfEveryIterationCountsTheSame) {
  CountEstimate estimate;
  for (std::uint64_t sample = 0; sample < 40; ++sample) {
    const std::uint64_t iterations = 50 - sample % 2;
    estimate.add(static_cast<double>(27 + 800 * iterations), iterations);
  }
  EXPECT_EQ(estimate.exact(), 800);
  estimate.add(27 + 800 * 50 + 5000, 50);
  EXPECT_FALSE(estimate.exact());
}

TEST(CountingSchedule, CountsEverySampleWhileThatIsFree) {
  CountingSchedule schedule(true, 2);
  for (std::size_t sample = 0; sample < 100; ++sample) {
    const SamplePlan turn = schedule.next(1, 0);
    EXPECT_TRUE(turn.heap && turn.usage);
    EXPECT_EQ(turn.group, sample % 2);
    EXPECT_FALSE(schedule.record(turn, {.heap_ns = 40}, 1e6));
  }
}

TEST(CountingSchedule, TimesNoSampleThatCountingHasSlowed) {
  CountingSchedule schedule(true, 2);
  schedule.record(schedule.next(1000, 1), {.heap_ns = 4e3, .readings_ns = 20e3}, 40e3);
  std::array<int, 2> group_turns{};
  int heap_turns = 0;
  int timed = 0;
  bool detoured = true;
  for (int sample = 0; sample < 400; ++sample) {
    const SamplePlan turn = schedule.next(1000, 1);
    const bool set_aside = schedule.record(turn, {.heap_ns = 4e3, .readings_ns = 20e3}, 40e3);
    detoured = turn.heap || (detoured && !turn.forgets_detours);
    EXPECT_TRUE(set_aside || !(detoured || turn.usage));
    EXPECT_FALSE(turn.heap && turn.group);
    EXPECT_TRUE(!turn.usage || turn.iterations <= 64);
    timed += set_aside ? 0 : 1;
    heap_turns += turn.heap ? 1 : 0;
    if (turn.group) ++group_turns.at(*turn.group);
  }
  EXPECT_GT(timed, 300);
  EXPECT_GT(std::min({heap_turns, group_turns[0], group_turns[1]}), 10);
}

// The kernel saves counters that are on at each context switch, which a body that blocks would
// feel.
TEST(CountingMeter, LeavesEventsOffInTheSamplesThatAreTimed) {
  const std::vector<std::string> events{"task-clock"};
  const std::vector<EventGroup>& groups = open_events(events).groups;
  if (groups.empty()) GTEST_SKIP() << "perf_event_open is forbidden here";
  const auto time_on = [&] {
    std::uint64_t sum = 0;
    for (const EventGroup& group : groups) {
      GroupReading reading;
      group.read(reading);
      sum += reading.enabled_ns;
    }
    return sum;
  };
  const std::unique_ptr<Meter> meter = make_counting_meter(events, false);
  int timed = 0;
  for (int sample = 0; sample < 100; ++sample) {
    const std::uint64_t iterations = meter->begin_sample(1000);
    const std::uint64_t before = time_on();
    meter->start();
    meter->stop();
    const bool was_on = time_on() > before;
    const bool set_aside = meter->end_sample({.iterations = iterations, .real_ns = 40e3});
    EXPECT_TRUE(set_aside || !was_on) << sample;
    timed += set_aside ? 0 : 1;
  }
  EXPECT_GT(timed, 50);
}

TEST(Sampler, UsesADisturbedSampleOnlyIfThereIsNoOther) {
  const Goal goal;
  Sampler sampler(goal, 3);
  const Sample disturbed{.iterations = 1, .real_ns = 2e6, .wall_ns = 2e6, .disturbed = true};
  sampler.add(disturbed);
  ASSERT_EQ(sampler.samples().size(), 1U);
  sampler.add({.iterations = 1, .real_ns = 1e6, .wall_ns = 1e6});
  sampler.add(disturbed);
  ASSERT_EQ(sampler.samples().size(), 1U);
  EXPECT_EQ(sampler.samples()[0].real_ns, 1e6);
  EXPECT_EQ(sampler.iterations(), 3U);
}

TEST(PerfEvent, HasPerfsNamesAndLibpfms) {
  EXPECT_EQ(counter_metric("CPU-CYCLES"), "cycles_per_iteration");
  EXPECT_EQ(counter_metric("instructions:k"), "instructions_k_per_iteration");
  EXPECT_EQ(find_event("r1A8").config[0], 0x1a8U);
  EXPECT_EQ(find_event("PERF_COUNT_SW_TASK_CLOCK").config[0], PERF_COUNT_SW_TASK_CLOCK);
  for (const char* bad : {"", ":u", "r", "cycels", "cycles:zzz", "cycles,instructions"}) {
    EXPECT_THROW(find_event(bad), InputError) << bad;
  }
}

TEST(PerfStat, TellsCountsFromEstimatesAndFromNoCount) {
  const std::vector<PerfCount> counts = parse_perf_stat(
      "Events disabled\n1.50;msec;task-clock;1500000;100.00;0.9;CPUs utilized\n"
      "70;;cpu/event=1,umask=2/;9;49.50;;\n<not counted>;;cycles;0;0.00;;\n;;;;;0.3;stalls\n");
  ASSERT_EQ(counts.size(), 3U);
  EXPECT_TRUE(counts[0].total == 1.5e6 && !counts[0].scaled);
  EXPECT_TRUE(counts[1].total == 70 && counts[1].scaled);
  EXPECT_FALSE(counts[2].total);
}

}  // namespace
}  // namespace weir::micro
