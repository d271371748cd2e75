#include "sweep/limits.hpp"

#include <gmock/gmock.h>

namespace weir::sweep {
namespace {

using Outcome = LimitCheck::Outcome;

Run run_of(double figure, Status status = Status::valid) {
  Run run{"program", "p", status};
  run.metrics.set("figure", figure);
  return run;
}

TEST(Limits, BoundsTakeTheUnitsOfTheirMetrics) {
  const PlanValue table = parse_toml({"plan.toml", R"(
    a_bits_per_second = "1.5G"
    a_packets_per_second = "2kpps"
    a_ns = "50us"
    b_ns = "80ns"
    a_percent = "1%"
    a_bytes = "1Ki"
    seconds = "2min"
    count = "3k"
    with.dot = -4)"});
  std::vector<double> bounds;
  const std::vector<MetricLimit> limits = read_limits(table, true, nullptr);
  for (const MetricLimit& limit : limits) bounds.emplace_back() = limit.bound;
  EXPECT_THAT(bounds, testing::ElementsAre(1.5e9, 2000, 50'000, 80, 1, 1024, 120, 3000, -4));
  EXPECT_EQ(limits.back().metric, "with.dot");
}

TEST(Limits, HoldForTheMeanOfTheValidRepeatsAndAreStoredWithThem) {
  std::vector runs{run_of(1), run_of(3), run_of(100, Status::invalid)};
  const auto checks = check_limits({{"figure", true, 2}, {"figure", false, 1.99999}}, runs);
  ASSERT_EQ(checks.size(), 2);
  EXPECT_EQ(checks[0].outcome, Outcome::met);
  EXPECT_EQ(checks[1].outcome, Outcome::missed);
  EXPECT_EQ(runs[0].details.at("limits").list().at(1).fields().at("mean").number(), 2);
  EXPECT_THAT(runs[1].notes,
              testing::ElementsAre("Limit missed: figure is 2, and must be at most 1.99999."));
}

TEST(Limits, RoundingInTheMeanMissesNone) {
  std::vector runs(3, run_of(0.1));
  for (const LimitCheck& check :
       check_limits({{"figure", true, 0.1}, {"figure", false, 0.1}}, runs)) {
    EXPECT_EQ(check.outcome, Outcome::met);
  }
}

TEST(Limits, WithNoFigureOneIsUncheckedAndSaysWhy) {
  std::vector invalid{run_of(1, Status::invalid)};
  const LimitCheck unsound = check_limits({{"figure", false, 5}}, invalid).at(0);
  EXPECT_EQ(unsound.outcome, Outcome::unchecked);
  EXPECT_THAT(unsound.text, testing::HasSubstr("no repeat was valid"));
  std::vector valid{run_of(1)};
  EXPECT_THAT(check_limits({{"figur", false, 5}}, valid).at(0).text,
              testing::HasSubstr("did you mean \"figure\"?"));
}

TEST(Limits, OneRepeatWithoutTheFigureLeavesItUnchecked) {
  std::vector runs{run_of(0), weir::Run{"program", "p"}, run_of(0)};
  runs[1].metrics.set_absent("figure", "it was odd");
  const LimitCheck check = check_limits({{"figure", false, 0}}, runs).at(0);
  EXPECT_EQ(check.outcome, Outcome::unchecked);
  EXPECT_THAT(check.text, testing::HasSubstr("absent in 1 of 3 valid repeats: it was odd"));
}

TEST(Limits, AMetricWithoutItsLabelIsSuggested) {
  std::vector runs{run_of(0)};
  runs[0].metrics.set("tx_complete_Gbps", 9);
  EXPECT_THAT(check_limits({{"gbps", true, 1}}, runs).at(0).text,
              testing::HasSubstr("did you mean \"tx_complete_Gbps\"?"));
}

}  // namespace
}  // namespace weir::sweep
