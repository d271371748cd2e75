#include <weir/histogram.hpp>

#include <cmath>

#include <weir/statistics.hpp>

#include "properties.hpp"

namespace weir {
namespace {

/// Of every magnitude.
std::vector<std::int64_t> any_values() {
  std::vector<std::int64_t> values(*rc::gen::inRange<std::size_t>(1, 200));
  for (std::int64_t& value : values) {
    value = static_cast<std::int64_t>(*rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()) >>
                                      *rc::gen::resize(100, rc::gen::inRange(1, 64)));
  }
  return values;
}

TEST(Histogram, HoldsPercentilesToThreeDigitsAndExtremesExactly) {
  expect_property([] {
    const std::vector<std::int64_t> values = any_values();
    Histogram histogram;
    for (const std::int64_t value : values) histogram.record(value);
    RC_ASSERT(histogram.min() == std::ranges::min(values));
    RC_ASSERT(histogram.max() == std::ranges::max(values));
    std::vector<double> sorted(values.begin(), values.end());
    std::ranges::sort(sorted);
    for (const double percent : {0.0, 10.0, 50.0, 99.0, 100.0}) {
      const double exact = percentile(sorted, percent);
      RC_ASSERT(std::abs(static_cast<double>(histogram.percentile(percent)) - exact) <=
                exact * 0.0005);
    }
  });
}

TEST(Histogram, MergesAsIfOneHadRecordedBoth) {
  expect_property([] {
    Histogram first;
    Histogram second;
    Histogram both;
    for (Histogram* part : {&first, &second}) {
      for (const std::int64_t value : any_values()) {
        part->record(value);
        both.record(value);
      }
    }
    first.merge(second);
    RC_ASSERT(first.count() == both.count());
    for (const double percent : {0.0, 25.0, 75.0, 100.0}) {
      RC_ASSERT(first.percentile(percent) == both.percentile(percent));
    }
  });
}

TEST(Histogram, HasNoFiguresWhenEmpty) {
  const Histogram histogram(1'000'000);
  EXPECT_THROW((void)histogram.min(), std::domain_error);
  EXPECT_THROW((void)histogram.percentile(50), std::domain_error);
}

TEST(Histogram, WritesAPercentileTableThatClimbsToTheMaximum) {
  Histogram histogram;
  for (int value = 1; value <= 1000; ++value) histogram.record(value);
  const std::string table = histogram.to_hgrm(0.5);
  EXPECT_NE(table.find("     250.000 0.500000000000        500           2.00\n"),
            std::string::npos);
  EXPECT_NE(table.find("     275.000 0.550000000000        550           2.22\n"),
            std::string::npos);
  EXPECT_NE(table.find("     500.000 1.000000000000       1000\n#[Mean    =      250.250"),
            std::string::npos);
}

TEST(Histogram, TheHundredthPercentileIsTheMaximumWhateverTheCount) {
  Histogram histogram;
  histogram.record(1, std::uint64_t{1} << 60);
  histogram.record(2);
  EXPECT_EQ(histogram.percentile(100), 2);
}

}  // namespace
}  // namespace weir
