#include "link/analysis/drops.hpp"

#include "properties.hpp"

namespace weir::link {
namespace {

std::vector<std::uint64_t> shares(const std::vector<FlowTotals::Count>& counts, std::uint64_t lost,
                                  std::uint64_t lost_in_warmup) {
  std::vector<Cause> causes;
  causes.reserve(counts.size());
  for (const FlowTotals::Count& count : counts) causes.push_back({.counted = count});
  std::vector<std::uint64_t> drops;
  for (const Cause& cause : attribute(causes, lost, lost_in_warmup)) drops.push_back(cause.drops);
  return drops;
}

using Shares = std::vector<std::uint64_t>;

TEST(Drops, AreExactForOneCauseEvenIfTheEdgeWasReadLate) {
  EXPECT_EQ(shares({{150, 20}}, 100, 50), (Shares{100, 0}));
}

TEST(Drops, OfTheWarmUpStayOut) { EXPECT_EQ(shares({{50, 0}}, 7, 50), (Shares{0, 7})); }

TEST(Drops, OfOtherTrafficCannotExceedTheLoss) {
  EXPECT_EQ(shares({{3, 3}, {1000, 1000}}, 10, 0), (Shares{3, 7, 0}));
}

TEST(Drops, AlwaysSumToTheLoss) {
  expect_property([](std::uint8_t lost, std::uint8_t in_warmup,
                     const std::vector<std::pair<std::uint8_t, std::uint8_t>>& seen) {
    std::vector<FlowTotals::Count> counts;
    counts.reserve(seen.size());
    for (const auto& [early, late] : seen) counts.push_back({std::uint64_t{early} + late, late});
    std::uint64_t sum = 0;
    for (const std::uint64_t drops : shares(counts, lost, in_warmup)) sum += drops;
    RC_ASSERT(sum == std::uint64_t{lost});
  });
}

}  // namespace
}  // namespace weir::link
