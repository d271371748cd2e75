#include <weir/summary.hpp>

#include <gtest/gtest.h>

namespace weir {
namespace {

Run run_of(const std::string& name, double rate, Status status = Status::valid) {
  Run run{"throughput", name, status};
  run.metrics.set("rate", rate);
  return run;
}

TEST(Summary, GroupsByNameAndLeavesInvalidRunsOutOfTheEstimate) {
  const std::vector runs{run_of("b", 10), run_of("a", 1), run_of("b", 20),
                         run_of("b", 1000, Status::invalid)};
  const std::vector<Repeats> groups = group_repeats(runs);
  ASSERT_EQ(groups.size(), 2);
  EXPECT_EQ(groups[0].runs.size(), 3);
  const Estimate estimate = groups[0].estimate("rate").value();
  EXPECT_EQ(estimate.mean, 15);
  EXPECT_NEAR(estimate.interval.value().high, 15 + 12.706 * 5, 0.01);
  EXPECT_FALSE(groups[1].estimate("rate").value().interval);
  EXPECT_FALSE(groups[1].estimate("other"));
}

TEST(Summary, AProcessCountsOnceAndALoneOneIsDoubted) {
  std::vector runs{run_of("a", 100), run_of("a", 100), run_of("a", 100), run_of("a", 200)};
  for (weir::Run& run : runs) run.process_id = 7;
  const Estimate lone = group_repeats(std::span{runs}.first(3)).at(0).estimate("rate").value();
  EXPECT_EQ(lone.processes, 1);
  EXPECT_DOUBLE_EQ(lone.interval.value().low, 90);
  runs.back().process_id = 8;
  const Estimate both = group_repeats(runs).at(0).estimate("rate").value();
  EXPECT_EQ(both.mean, 150);
  EXPECT_EQ(both.count, 4);
  EXPECT_NEAR(both.interval.value().high, 150 + 12.706 * 50, 0.1);
}

}  // namespace
}  // namespace weir
