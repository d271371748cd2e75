// The probes' sampling, on simulated time: a tick is a nanosecond.

#include "pipeline/probes/timesheet.hpp"

#include <gtest/gtest.h>

#include <functional>
#include <memory>

#include "pipeline/probes/cpu_split.hpp"
#include "pipeline/probes/spin_trial.hpp"

namespace weir::probes {
namespace {

using namespace std::chrono_literals;

/// Does what the inline probes and the sampler do.
class SimulatedWorker {
 public:
  using Cost = std::function<std::int64_t(std::uint64_t item)>;

  explicit SimulatedWorker(bool samples_if_busy = false)
      : sheet(std::make_unique<Timesheet>(
            ProbeTiming{.sampling_interval = {interval}, .samples_if_busy = samples_if_busy},
            Instant{}, 1)) {}

  void run(std::uint64_t items, const Cost& wait, const Cost& work) {
    for (std::uint64_t item = 0; item < items; ++item) {
      enter(input_, false);
      pass(wait(item), true_wait);
      enter(*static_cast<Account*>(sheet->working), false);
      pass(work(item), true_work);
      enter(*static_cast<Account*>(sheet->idle), true);
    }
    sheet->settle();
  }

  [[nodiscard]] double work() const {
    return static_cast<double>(static_cast<Account*>(sheet->working)->ticks.get());
  }
  [[nodiscard]] double wait() const { return static_cast<double>(input_.ticks.get()); }
  [[nodiscard]] Histogram item_times() const {
    Histogram times;
    sheet->item_times().add_to(times);
    return times;
  }

  static constexpr std::int64_t interval = 5'000'000;
  std::unique_ptr<Timesheet> sheet;
  double true_work = 0;
  double true_wait = 0;
  std::uint64_t clock_readings = 0;

 private:
  void enter(Account& next, bool ends_item) {
    if (sheet->turns + (ends_item ? 1 : 0) >= sheet->due) {
      ++clock_readings;
      sheet->end_span(now_);
      if (ends_item) sheet->end_item(now_, 1);
    } else if (ends_item) {
      ++sheet->turns;
    }
    sheet->state = &next;
  }

  void pass(std::int64_t time, double& total) {
    now_.count += time;
    total += static_cast<double>(time);
    while (next_poke_ <= now_) {
      sheet->poke();
      next_poke_.count += std::uniform_int_distribution{interval / 2, interval * 3 / 2}(random_);
    }
  }

  Account& input_ = sheet->add_account(Activity::starved);
  Instant now_;
  Instant next_poke_;
  std::minstd_rand random_;
};

SimulatedWorker::Cost always(std::int64_t time) {
  return [=](std::uint64_t) { return time; };
}

SimulatedWorker::Cost every(std::uint64_t period, std::int64_t slow, std::int64_t usual) {
  return [=](std::uint64_t item) { return item % period == period - 1 ? slow : usual; };
}

TEST(Timesheet, TimesEveryItemOfTwoMicrosecondsIfAskedTo) {
  SimulatedWorker worker;
  worker.run(10'000, always(0), every(10, 2900, 1900));
  EXPECT_FALSE(worker.sheet->has_skipped_items());
  EXPECT_EQ(worker.work(), worker.true_work);
  EXPECT_EQ(worker.item_times().count(), 10'000);
  EXPECT_EQ(worker.item_times().max(), 2900);
  EXPECT_NEAR(static_cast<double>(worker.item_times().percentile(50)), 1900, 19);
}

TEST(Timesheet, TimesEveryItemOfTwoMicrosecondsWhereThereIsTimeToSpare) {
  SimulatedWorker worker(/*samples_if_busy=*/true);
  worker.run(10'000, every(50, 50'000, 0), always(2000));
  EXPECT_FALSE(worker.sheet->has_skipped_items());
  EXPECT_EQ(worker.wait(), worker.true_wait);
}

TEST(Timesheet, ABusyWorkerKeepsToABudgetAndItsSharesStayTrue) {
  for (const std::int64_t item : {1000, 3000, 10'000, 40'000, 60'000}) {
    SimulatedWorker worker(/*samples_if_busy=*/true);
    const auto items = static_cast<std::uint64_t>(2'000'000'000 / item);
    worker.run(items, every(7, item / 2, 0), every(10, 4 * item, item * 2 / 3));
    const double reading_ns = 60;
    EXPECT_LT(static_cast<double>(worker.clock_readings) * reading_ns / worker.true_work, 0.005)
        << item;
    EXPECT_NEAR(worker.work() / worker.true_work, 1, 0.01) << item;
    EXPECT_NEAR(worker.wait() / worker.true_wait, 1, 0.1) << item;
    EXPECT_EQ(worker.sheet->has_skipped_items(), item < 50'000) << item;
  }
}

TEST(Timesheet, TimesEveryItemOfAFastStageThatMostlyWaits) {
  SimulatedWorker worker;
  worker.run(10'000, always(50'000), always(20));
  EXPECT_FALSE(worker.sheet->has_skipped_items());
  EXPECT_EQ(worker.work(), worker.true_work);
  EXPECT_EQ(worker.wait(), worker.true_wait);
}

TEST(Timesheet, SeldomReadsTheClockForFastItems) {
  SimulatedWorker worker;
  worker.run(300'000, always(10), always(30));
  EXPECT_TRUE(worker.sheet->has_skipped_items());
  EXPECT_LT(worker.clock_readings, 300'000 / 40);
  EXPECT_NEAR(worker.work() / worker.true_work, 1, 0.005);
  EXPECT_NEAR(worker.wait() / worker.true_wait, 1, 0.005);
  EXPECT_NEAR(static_cast<double>(worker.item_times().count()), 300'000, 500);
}

TEST(Timesheet, DoesNotBeatWithAPeriodicCost) {
  for (const std::uint64_t period : {2U, 16U, 64U}) {
    SimulatedWorker worker;
    worker.run(1'000'000, always(100), every(period, 20 * static_cast<std::int64_t>(period), 20));
    EXPECT_NEAR(worker.work() / worker.true_work, 1, 0.1) << period;
  }
}

TEST(Timesheet, CountsRareSlowItemsAmongFastOnes) {
  for (const std::int64_t slow : {200'000, 2'000'000, 20'000'000}) {
    SimulatedWorker worker;
    worker.run(1'000'000, always(300), every(static_cast<std::uint64_t>(slow / 500), slow, 50));
    EXPECT_NEAR(worker.work() / worker.true_work, 1, 0.08) << slow;
    EXPECT_NEAR(static_cast<double>(worker.item_times().max()) / static_cast<double>(slow), 1,
                0.05);
    EXPECT_EQ(worker.item_times().percentile(90), 50);
  }
}

TEST(Timesheet, DoesNotBillRareLongWaitsAsWork) {
  SimulatedWorker worker;
  worker.run(1'000'000, every(2000, 1'000'000, 10), always(500));
  EXPECT_NEAR(worker.work() / worker.true_work, 1, 0.08);
}

TEST(Timesheet, GoesBackToTimingEveryItemWhenTheySlowDown) {
  SimulatedWorker worker;
  worker.run(100'000, always(0), always(10));
  const std::uint64_t before = worker.sheet->timed_items();
  worker.run(100, always(0), always(1'000'000));
  EXPECT_GT(worker.sheet->timed_items() - before, 90);
  EXPECT_NEAR(worker.work() / worker.true_work, 1, 0.001);
}

TEST(CpuSplit, SpinningOnAQueueOrADeviceIsNotWork) {
  const CpuUse use =
      split_cpu({.length = 10s, .working = 1s, .device = 4s, .cpu = 10s}, /*shared=*/false);
  EXPECT_EQ(use.cpu, 1s);
  EXPECT_EQ(use.spinning, 4s);
  EXPECT_EQ(use.cpu_while_waiting, 5s);
}

TEST(CpuSplit, StagesOnOneThreadShareItsCpu) {
  const CpuUse use =
      split_cpu({.length = 8s, .working = 4s, .cpu = 4s, .run_queue = 4s}, /*shared=*/true);
  EXPECT_EQ(use.cpu, 2s);
  EXPECT_EQ(use.run_queue, 2s);
  EXPECT_EQ(use.cpu_while_waiting, 0s);
}

TEST(CpuSplit, TellsALostCoreFromAWait) {
  const CpuStretch preempted{
      .length = 4ms, .working = 1ms, .cpu = 1ms, .run_queue = 3ms, .time_slices = 1};
  EXPECT_TRUE(only_lost_its_core(preempted, 3ms, false));
  CpuStretch slept = preempted;
  slept.run_queue = 1ms;
  EXPECT_FALSE(only_lost_its_core(slept, 3ms, false));
  CpuStretch yielding = preempted;
  yielding.time_slices = 50;
  EXPECT_FALSE(only_lost_its_core(yielding, 3ms, false));
}

std::vector<TrialItem> trial(double spinning, unsigned seed) {
  std::minstd_rand random(seed);
  std::vector<TrialItem> items;
  for (int item = 0; item < 400; ++item) {
    const Seconds length = 1ms * std::uniform_real_distribution{1.0, 3.0}(random);
    const Seconds paused = item % 2 == 0 ? length / 2 : 0s;
    items.push_back({item % 2 == 0, length - paused * spinning, paused});
  }
  return items;
}

TEST(SpinTrial, FindsSpinningAndNotUnevenWork) {
  for (unsigned seed = 1; seed <= 20; ++seed) {
    EXPECT_EQ(spin_share(trial(0, seed)), std::nullopt);
    EXPECT_NEAR(spin_share(trial(0.8, seed)).value_or(0), 0.8, 0.15);
  }
  EXPECT_EQ(spin_share({}), std::nullopt);
}

}  // namespace
}  // namespace weir::probes
