// The statistics, on simulated machines. No clock is read.

#include "compare/paired.hpp"

#include <cmath>
#include <random>

#include <gmock/gmock.h>

#include <weir/compare.hpp>

#include "compare/command/history.hpp"
#include "compare/judgement.hpp"
#include "compare/slices.hpp"

namespace weir::compare {
namespace {

/// Spreads are standard deviations, as shares.
struct Machine {
  double process_bias = 0.004;
  /// The chance that a process has a layout that costs it 10%, and that a burst doubles its time.
  double unlucky = 0.03;
  double bursts = 0.03;
  /// Of the machine's speed, from one pair to the next.
  double drift = 0.05;
  /// What going first gains.
  double lead = 0.002;
  Seconds start_up{0.01};
};

class Simulation final : public PairSource {
 public:
  Simulation(std::vector<double> truths, std::uint64_t seed, Machine machine = {})
      : truths_(std::move(truths)), machine_(machine), random_(seed) {}

  /// Changes each pair before it is given.
  std::function<void(PairResult&, std::size_t number)> adjust = [](PairResult&, std::size_t) {};

  /// What the pair in hand was asked to be.
  Pairing pairing = Pairing::brief;
  std::size_t least_for_same = 0;

  [[nodiscard]] std::size_t pairs_for_same() const override { return least_for_same; }

  Listing list() override {
    std::vector<std::string> names(truths_.size());
    for (std::size_t at = 0; at < names.size(); ++at) names[at] = std::to_string(at);
    return {names, names};
  }

  std::vector<PairResult> measure(std::span<const PairRequest> requests,
                                  std::size_t number) override {
    std::vector<PairResult> pairs;
    for (const PairRequest& request : requests) {
      speed_ *= std::exp(machine_.drift * normal_(random_) - 0.1 * std::log(speed_));
      PairResult& pair = pairs.emplace_back(
          PairResult{.costs = {cost(1, request.leader == 0),
                               cost(truths_[std::stoul(request.name)], request.leader == 1)},
                     .spent = machine_.start_up + 2 * request.measuring_time});
      pairing = request.pairing;
      adjust(pair, number);
    }
    return pairs;
  }

  bool happens(double chance) { return std::bernoulli_distribution{chance}(random_); }

 private:
  Cost cost(double work, bool leads) {
    double time = 100 * work * speed_ * std::exp(machine_.process_bias * normal_(random_));
    if (happens(machine_.unlucky)) time *= 1.1;
    if (happens(machine_.bursts)) time *= 2;
    if (leads) time *= 1 - machine_.lead;
    return {time, time};
  }

  std::vector<double> truths_;
  Machine machine_;
  std::mt19937_64 random_;
  std::normal_distribution<> normal_;
  double speed_ = 1;
};

std::string verdict(const Run& run) { return run.details.at("verdict").text(); }
double figure(const Run& run, const char* key) { return run.metrics.number(key).value(); }
bool holds(const Run& run, double truth) {
  return figure(run, "ratio_low") <= truth && truth <= figure(run, "ratio_high");
}
Run only_run(Simulation& source, const CompareOptions& options = {}) {
  return compare_paired(source, options).at(0);
}

TEST(Paired, FalseAlarmsAreControlledOverTheSuiteAndItsLooks) {
  // With no threshold nothing is ever `same`, so each case gets every look, and any miss alarms.
  const Machine plain{.unlucky = 0, .bursts = 0, .lead = 0};
  for (const Machine& machine : {plain, Machine{}}) {
    int alarms = 0;
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
      Simulation source(std::vector(12, 1.0), seed, machine);
      const auto runs = compare_paired(source, {.threshold = 0, .max_time = Seconds{0.5}});
      alarms += std::ranges::any_of(runs, [](const auto& run) { return !holds(run, 1); });
    }
    EXPECT_LE(alarms, 14);  // 5% would give more than this once in thirteen times.
  }
}

TEST(Paired, FindsOnePercentNineTimesInTenAndItsIntervalHoldsTheTruth) {
  int found = 0;
  int held = 0;
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    Simulation source(std::vector(12, 1.01), seed);
    for (const auto& run : compare_paired(source, {.threshold = 0.005, .max_time = Seconds{1}})) {
      found += verdict(run) == "slower";
      held += holds(run, 1.01);
    }
  }
  EXPECT_GE(found, 270);
  EXPECT_GE(held, 285);
}

TEST(Paired, ClearCasesStopEarlyAndAnUnclearOneGetsItsTimeAndNoMore) {
  Simulation clear({1.18, 1, 0.5}, 1, {.process_bias = 0.001, .unlucky = 0, .bursts = 0});
  const auto runs = compare_paired(clear, {});
  for (const auto& run : runs) EXPECT_LT(figure(run, "seconds"), 0.3);
  EXPECT_EQ(verdict(runs[0]) + verdict(runs[1]) + verdict(runs[2]), "slowersamefaster");

  Simulation unclear({1}, 1, {.process_bias = 0.5});
  const auto run = only_run(unclear);
  EXPECT_EQ(verdict(run), "inconclusive");
  EXPECT_THAT(figure(run, "seconds"), testing::AllOf(testing::Gt(4.5), testing::Le(5)));
}

TEST(Paired, ACaseThatIsSlowToStartStillGetsThreePairs) {
  Simulation source({1.18}, 1, {.unlucky = 0, .bursts = 0, .start_up = Seconds{10}});
  const auto run = only_run(source);
  EXPECT_EQ(figure(run, "pairs"), 3);
  EXPECT_EQ(verdict(run), "slower");
}

TEST(Paired, RealTimeDecidesOnceAnyPairHasWaited) {
  Simulation source({1}, 1);
  source.adjust = [](PairResult& pair, std::size_t number) {
    pair.costs[1].real_ns *= 1.5;
    pair.waits = number == 2;
  };
  const auto run = only_run(source);
  EXPECT_EQ(run.details.at("basis").text(), "real_time_ns");
  EXPECT_EQ(verdict(run), "slower");
}

constexpr Machine calm{.process_bias = 0.001, .unlucky = 0, .bursts = 0, .drift = 0.01};

bool passes(const Run& run) { return passes_gate({.runs = {run}}); }
void slow_down(PairResult& pair, std::size_t side, double factor) {
  pair.costs.at(side).real_ns *= factor;
  pair.costs.at(side).cpu_ns *= factor;
}

/// Commands of 50 ms, of which each tenth on one side takes `factor` times as long.
Run with_slow_tenths(double usual_ratio, std::size_t side, double factor, std::size_t phase) {
  Simulation source({usual_ratio}, phase, calm);
  source.least_for_same = 30;
  source.adjust = [&](PairResult& pair, std::size_t number) {
    if (number % 10 == phase) slow_down(pair, side, factor);
    pair.spent = Seconds{0.0005} * (pair.costs[0].real_ns + pair.costs[1].real_ns);
  };
  return only_run(source);
}

TEST(Paired, ASlowRunInTenCountsThoughTheOthersAreTheSameOrFaster) {
  for (std::size_t phase = 0; phase < 10; ++phase) {
    for (const auto& [usual, factor] :
         {std::pair{1.0, 6.0}, {1.0, 20.0}, {0.8, 20.0}, {1.03, 20.0}}) {
      const weir::Run run = with_slow_tenths(usual, 1, factor, phase);
      EXPECT_EQ(verdict(run), "slower") << factor;
      EXPECT_NEAR(figure(run, "ratio") / (usual * (9 + factor) / 10), 1, 0.1);
    }
    EXPECT_TRUE(passes(with_slow_tenths(1.05, 0, 20, phase)));
  }
}

TEST(Paired, AMeanThatStaysFarPastTheThresholdFailsAfterAMinuteMore) {
  Simulation source({1}, 1, calm);
  source.adjust = [](PairResult& pair, std::size_t number) {
    if (number % 20 == 1) slow_down(pair, 1, 30);
    pair.spent = Seconds{1};
  };
  const auto run = only_run(source);
  EXPECT_EQ(verdict(run), "inconclusive");
  EXPECT_EQ(figure(run, "seconds"), 65);
  EXPECT_FALSE(passes(run));
}

TEST(Paired, NoiseThatCouldHideAGraveRegressionIsMeasuredOn) {
  Simulation source({1.08}, 1, calm);
  source.adjust = [](PairResult& pair, std::size_t number) {
    slow_down(pair, 1, number % 2 == 0 ? 0.7 : 1.3);
    pair.spent = Seconds{0.1};
  };
  const auto run = only_run(source, {.max_time = Seconds{0.45}});
  EXPECT_GT(figure(run, "pairs"), 8);
  EXPECT_LT(figure(run, "ratio_high"), 1.5);
}

TEST(Paired, OneStallIsMeasuredAwayAndFailsNothing) {
  for (const std::size_t side : {0U, 1U}) {
    Simulation source({1}, 1, calm);
    source.adjust = [&](PairResult& pair, std::size_t number) {
      if (number == 1) slow_down(pair, side, 30);
    };
    const auto run = only_run(source, {.max_time = Seconds{0.3}});
    EXPECT_EQ(verdict(run), "inconclusive");
    EXPECT_TRUE(passes(run));
    EXPECT_LT(figure(run, "seconds"), side == 0 ? 0.3 : 10);
  }
}

TEST(Paired, StallsOrPausesOnBothSidesFailNothingAndAreSoonGivenUp) {
  for (const bool are_pauses : {false, true}) {
    int held_up = 0;
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
      Simulation source({1}, seed, calm);
      source.least_for_same = 30;
      source.adjust = [&](PairResult& pair, std::size_t) {
        const bool stalls = source.happens(0.05);
        if (stalls) slow_down(pair, source.happens(0.5) ? 0 : 1, 50);
        pair.waits = true;
        pair.spent = Seconds{stalls ? 0.053 : 0.004};
        pair.paused_share = stalls && are_pauses ? 49.0 / 53 : 0;
      };
      const auto run = only_run(source, {.max_time = Seconds{0.02}});
      EXPECT_TRUE(passes(run)) << seed;
      held_up += figure(run, "seconds") > 10;
    }
    EXPECT_LE(held_up, 1);
  }
}

TEST(Paired, TooFewRunsAreNeverTheSameAndStillPass) {
  for (const auto& [seconds, expected] : {std::pair{0.3, "inconclusive"}, {5.0, "same"}}) {
    Simulation source({1}, 1, calm);
    source.least_for_same = 30;
    const auto run = only_run(source, {.max_time = Seconds{seconds}});
    EXPECT_EQ(verdict(run), expected);
    EXPECT_TRUE(passes(run));
  }
}

/// Only loops that are not brief hold these rare costs.
Run with_rare_costs(Both<double> factors, std::uint64_t seed) {
  Simulation source({1}, seed, calm);
  source.adjust = [&](PairResult& pair, std::size_t) {
    pair.is_brief = source.pairing == Pairing::brief;
    for (const std::size_t side : {0U, 1U})
      slow_down(pair, side, pair.is_brief ? 1 : factors.at(side));
  };
  return only_run(source);
}

TEST(Paired, AWatchBringsInWhatBriefPairsMiss) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    for (const double factor : {1.025, 1.5}) {
      const auto run = with_rare_costs({1, factor}, seed);
      EXPECT_EQ(verdict(run), "slower");
      EXPECT_NEAR(figure(run, "ratio"), factor, 0.004);
    }
    EXPECT_EQ(verdict(with_rare_costs({1.5, 1}, seed)), "faster");
    EXPECT_NEAR(figure(with_rare_costs({2, 2}, seed), "old_cpu_time_ns"), 200, 20);
    EXPECT_LT(figure(with_rare_costs({1, 1}, seed), "seconds"), 0.5);
  }
}

TEST(Paired, OneDisturbedWatchDoesNotEndTheBriefPairs) {
  Simulation source({1}, 1, calm);
  int watches = 0;
  source.adjust = [&](PairResult& pair, std::size_t) {
    ASSERT_NE(source.pairing, Pairing::apart);
    pair.is_brief = source.pairing == Pairing::brief;
    if (!pair.is_brief && ++watches == 1) slow_down(pair, 1, 1.03);
  };
  EXPECT_EQ(verdict(only_run(source)), "same");
  EXPECT_GT(watches, 1);
}

TEST(Paired, SteadyTimesShowAChangeEarlyButOnlyTheMeansShowNone) {
  const auto with = [](double steady, double outliers, double threshold) {
    Simulation source({steady}, 1, calm);
    source.adjust = [&](PairResult& pair, std::size_t) {
      pair.steady_ns = {pair.costs[0].cpu_ns, pair.costs[1].cpu_ns};
      slow_down(pair, 1, outliers);
      slow_down(pair, source.happens(0.5) ? 0 : 1, 1.03);
    };
    return only_run(source, {.threshold = threshold});
  };
  const auto early = with(1.01, 1, 0.005);
  EXPECT_EQ(verdict(early), "slower");
  EXPECT_LT(figure(early, "pairs"), 15);
  EXPECT_EQ(verdict(with(1, 1, 0.02)), "same");
  EXPECT_EQ(verdict(with(1, 1.04, 0.02)), "slower");
  EXPECT_EQ(verdict(with(0.97, 1.08, 0.02)), "slower");
}

TEST(Paired, AMetricMayBeZeroOrBetterWhenHigher) {
  const auto with = [](double before, double after, Better way) {
    Simulation source({1}, 1);
    source.adjust = [&](PairResult& pair, std::size_t) {
      pair.basis = "things";
      pair.way = way;
      pair.costs[0].extras["things"] = before;
      pair.costs[1].extras["things"] = after;
    };
    return verdict(only_run(source));
  };
  EXPECT_EQ(with(0, 0, Better::lower), "same");
  EXPECT_EQ(with(0, 1, Better::lower), "slower");
  EXPECT_EQ(with(0, 1, Better::higher), "faster");
  EXPECT_EQ(with(2, 1, Better::higher), "slower");
}

TEST(CommandHistory, TellsWorkThatIsDoneOnceFromAColdCacheABusyCoreAndARhythm) {
  const auto is_lost = [](const host::Usage& first, const std::vector<double>& later) {
    CommandHistory history;
    history.add(first);
    for (const double seconds : later) history.add({.wall = Seconds{seconds}});
    return history.lost_work().has_value();
  };
  const Seconds tenth{0.1};
  EXPECT_TRUE(is_lost({.wall = tenth}, {0.003, 0.02, 0.003}));
  EXPECT_TRUE(is_lost({.wall = 2 * tenth, .user_cpu = tenth, .read_storage = true}, {0.003}));
  EXPECT_FALSE(is_lost({.wall = tenth, .read_storage = true}, {0.003}));
  EXPECT_FALSE(is_lost({.wall = tenth, .run_queue = 0.95 * tenth}, {0.003}));
  EXPECT_FALSE(is_lost({.wall = tenth}, {0.003, 0.09, 0.003}));
  EXPECT_FALSE(is_lost({.wall = tenth}, {0.03}));
  EXPECT_FALSE(is_lost({.wall = tenth}, {}));
}

TEST(CommandHistory, ForgivesWorkThatIsLeftOnce) {
  CommandHistory history;
  for (const bool leaves : {true, false, true}) history.add({.left_work = leaves});
  EXPECT_FALSE(history.leaves_work());
  history.add({.left_work = true});
  EXPECT_TRUE(history.leaves_work());
}

TEST(Judgement, GivesTheFourVerdicts) {
  EXPECT_EQ(verdict_of(1.03, {1.001, 1.06}, 0.02), CostVerdict::slower);
  EXPECT_EQ(verdict_of(0.97, {0.94, 0.999}, 0.02), CostVerdict::faster);
  EXPECT_EQ(verdict_of(1.01, {1.005, 1.015}, 0.02), CostVerdict::same);
  EXPECT_EQ(verdict_of(1.015, {1.005, 1.025}, 0.02), CostVerdict::inconclusive);
  EXPECT_EQ(verdict_of(1.03, {0.999, 1.06}, 0.02), CostVerdict::inconclusive);
}

TEST(Judgement, UnpairedSamplesShareTheRiskAndOneSampleGivesNoInterval) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): it must repeat
  const auto draw = [&](std::size_t count, double spread) {
    std::vector<double> costs(count);
    for (double& cost : costs) cost = std::lognormal_distribution{0.0, spread}(random);
    return costs;
  };
  int alarms = 0;
  for (int suite = 0; suite < 200; ++suite) {
    std::vector<Unpaired> cases(12);
    for (Unpaired& one : cases) one = {{draw(6, 0.02), 6}, {draw(10, 0.05), 10}};
    alarms += std::ranges::any_of(judge_unpaired(cases, 0), [](const Judgement& judgement) {
      return judgement.verdict != CostVerdict::inconclusive;
    });
  }
  EXPECT_THAT(alarms, testing::AllOf(testing::Ge(2), testing::Le(16)));
  const Judgement lone =
      judge_unpaired(std::vector<Unpaired>{{{{1}, 1}, {{2, 2.1}, 2}}}, 0.02).at(0);
  EXPECT_FALSE(lone.interval);
  EXPECT_EQ(lone.verdict, CostVerdict::inconclusive);
}

TEST(Slices, BothSidesGetTheSameIterationsInAboutTheTimeAsked) {
  for (const double pace_ns : {0.3, 70.0, 4e4, 2e6}) {
    const Both<micro::SideAnswer> known{{{.pace_ns = pace_ns / 3, .can_be_sliced = true},
                                         {.pace_ns = pace_ns, .can_be_sliced = true}}};
    const micro::SideOrder order = plan_turns(known, {.measuring_time = Seconds{0.02}});
    EXPECT_EQ(order.slicing[0].iterations, order.slicing[1].iterations);
    EXPECT_NEAR(static_cast<double>(order.slicing[1].iterations) * pace_ns * 1e-9, 0.023, 0.004);
    EXPECT_EQ((order.slices - order.warmup) % 2, 0);
  }
}

TEST(Slices, AWatchTimesAllOfALongEnoughLoopOnTheFasterSideToo) {
  for (const double pace_ns : {3.0, 70.0, 4e4, 3e7}) {
    for (const double ratio : {1.0, 1.5, 100.0}) {
      const Both<micro::SideAnswer> known{{{.pace_ns = pace_ns / ratio, .can_be_sliced = true},
                                           {.pace_ns = pace_ns, .can_be_sliced = true}}};
      const micro::SideOrder order = plan_turns(known, {"", watch_time, Pairing::watch});
      for (const std::size_t side : {0U, 1U}) {
        const micro::Slicing& own = order.slicing.at(side);
        const Seconds timed =
            Nanoseconds{known.at(side).pace_ns} * own.batch * (order.slices - order.warmup);
        EXPECT_TRUE(timed >= watch_time && timed < 4 * watch_time) << pace_ns << ' ' << ratio;
        EXPECT_EQ(own.settling, 0);
      }
      EXPECT_EQ(order.slicing[0].iterations == order.slicing[1].iterations, ratio < 2);
    }
  }
}

const micro::SideAnswer large{.pace_ns = 1000, .setup_time = Seconds{0.018}, .can_be_sliced = true};

TEST(Slices, ACaseWithALargeSetUpGetsManyLongTurnsOfEqualTime) {
  const micro::SideOrder order = plan_turns({large, large}, {});
  EXPECT_EQ(order.slicing[0].batch, 4000);
  EXPECT_GE(order.slices - order.warmup, 6);
  EXPECT_TRUE(order.levels_time);
  const micro::SideAnswer small{.pace_ns = 1000, .can_be_sliced = true};
  EXPECT_FALSE(plan_turns({small, small}, {}).levels_time);
}

TEST(Slices, ColdSlicesOfMuchDataCancelThoughOneIsPreempted) {
  Both<std::vector<micro::SliceTimes>> slices;
  for (std::size_t match = 0; match < 6; ++match) {
    for (const std::size_t side : {0U, 1U}) {
      const double time = (match % 2 == side ? 100 : 120) * (side == 1 ? 1.05 : 1);
      slices.at(side).push_back({match == 2 ? 2 * time : time, time, match == 2});
    }
  }
  PairResult pair;
  weigh_slices({large, large}, slices, pair);
  EXPECT_NEAR(pair.steady_ns.value()[1] / pair.steady_ns.value()[0], 1.05, 1e-9);
}

TEST(Slices, ACaseKeepsItsOwnCount) {
  const Both<micro::SideAnswer> known{
      {{.pace_ns = 1e6, .can_be_sliced = true, .fixed_iterations = 7},
       {.pace_ns = 1e6, .can_be_sliced = true, .fixed_iterations = 50}}};
  const micro::SideOrder order = plan_turns(known, {.measuring_time = Seconds{1}});
  EXPECT_EQ(order.slicing[0].iterations, 7);
  EXPECT_EQ(order.slicing[1].iterations, 50);
  EXPECT_EQ(order.slices, 7);
}

TEST(Slices, DriftCancelsAndOnlyTheSteadyTimesLeaveOutSlowSlices) {
  Both<std::vector<micro::SliceTimes>> slices;
  for (int turn = 0; turn < 80; ++turn) {
    const auto side = static_cast<std::size_t>((turn + 1) / 2 % 2);
    const double time = (100 + turn) * (side == 1 ? 1.01 : 1) * (turn % 20 == 5 ? 3 : 1);
    slices.at(side).push_back({turn == 30 ? 1e6 : time, time, turn == 30});
  }
  PairResult pair{.waits = true};
  weigh_slices({}, slices, pair);
  EXPECT_NEAR(pair.steady_ns.value()[1] / pair.steady_ns.value()[0], 1.01, 0.002);
  EXPECT_NEAR(pair.costs[1].real_ns / pair.costs[0].real_ns, 1.2, 0.02);
}

}  // namespace
}  // namespace weir::compare
