#include <weir/statistics.hpp>

#include <numeric>
#include <random>
#include <vector>

#include <gtest/gtest.h>

namespace weir {
namespace {

TEST(Statistics, MedianOfAnEvenCountIsTheMeanOfTheMiddleTwo) {
  EXPECT_EQ(median(std::vector{1.0, 2.0, 5.0, 9.0}), 3.5);
  EXPECT_EQ(median(std::vector{1.0, 2.0, 9.0}), 2);
  EXPECT_THROW(median({}), std::domain_error);
}

TEST(Statistics, PercentilesFallOnTheRightRank) {
  std::vector<double> values(10'000);
  std::iota(values.begin(), values.end(), 1);
  EXPECT_EQ(percentile(values, 0), 1);
  EXPECT_EQ(percentile(values, 99.9), 9'990);
  EXPECT_EQ(percentile(values, 99.99), 9'999);
  EXPECT_EQ(percentile(values, 99.991), 10'000);
}

/// Of 1,000 series with mean 0, in which each value keeps `memory` of the one before.
template <class Estimator>
int times_covered(Estimator estimator, std::size_t length, double memory) {
  std::mt19937 random(1);
  std::normal_distribution<double> noise;
  int covered = 0;
  for (int round = 0; round < 1000; ++round) {
    std::vector<double> series{noise(random)};
    while (series.size() < length) series.push_back(memory * series.back() + noise(random));
    const Interval interval = estimator(series, 0.95).value();
    covered += interval.low <= 0 && interval.high >= 0 ? 1 : 0;
  }
  return covered;
}

TEST(Statistics, AnIntervalHoldsTheTrueMeanAsOftenAsItClaims) {
  EXPECT_NEAR(times_covered(mean_interval, 4, 0), 950, 20);
}

TEST(Statistics, ASeriesIntervalAllowsForNeighboursBeingAlike) {
  EXPECT_LT(times_covered(mean_interval, 100, 0.6), 750);
  EXPECT_GT(times_covered(series_mean_interval, 100, 0.6), 900);
}

TEST(Statistics, GivesNoIntervalForTooFewValues) {
  EXPECT_FALSE(mean_interval(std::vector{1.0}));
  EXPECT_FALSE(series_mean_interval(std::vector{1.0, 2.0, 3.0, 4.0}));
}

}  // namespace
}  // namespace weir
