#include "link/timeline.hpp"

#include <gtest/gtest.h>

#include "link/analysis/slices.hpp"

namespace weir::link {
namespace {

/// What a server reads of one flow of datagrams. `arrivals` is given the time and the reading.
Record record_of(double seconds, const std::function<void(double, FlowReading&)>& arrivals,
                 std::optional<double> rate = {}) {
  Record record{.plan = {"udp", {{.size = 1000, .rate = rate, .seconds = Seconds{seconds}}}}};
  record.timeline = LinkTimeline{record.plan};
  FlowReading reading;
  for (std::int64_t tick = 0; tick <= nearest_tick(Seconds{seconds}); ++tick) {
    const Seconds time = tick_time * static_cast<double>(tick);
    arrivals(time.count(), reading);
    record.timeline.add(Side::server,
                        {time, tick == 0 ? RunPart::warmup : RunPart::window, {reading}});
  }
  return record;
}

TEST(LinkTimeline, StaysSmallAndTrueOverHoursAndKeepsABriefOutageExact) {
  const Record record = record_of(10'000, [](double time, FlowReading& reading) {
    if (time < 7000.05 || time > 7002.05) reading.received_bytes += 1000;
  });
  const std::vector<double> rates = bit_rates_of(Slicer{record, 0}.equally_long());
  EXPECT_LE(rates.size(), MomentSeries::max_slices);
  EXPECT_GE(rates.size(), MomentSeries::max_slices / 2);
  EXPECT_NEAR(rates.at(100), 80'000, 0.01);
  const std::vector<Outage>& outages = record.timeline.arrivals(0).past_outages();
  ASSERT_EQ(outages.size(), 1);
  EXPECT_NEAR(outages[0].start.count(), 7000, 0.1);
  EXPECT_NEAR(outages[0].length.count(), 2, 0.11);
}

TEST(LinkTimeline, TakesNoGapOfASlowFlowForAnOutage) {
  const auto every_two_seconds = [](double time, FlowReading& reading) {
    reading.received_bytes = 1000 * static_cast<std::uint64_t>(time / 2);
  };
  EXPECT_TRUE(record_of(20, every_two_seconds, 0.5).timeline.arrivals(0).past_outages().empty());
  EXPECT_TRUE(record_of(20, every_two_seconds).timeline.arrivals(0).past_outages().empty());
}

TEST(LinkTimeline, RefusesAMomentOfOtherFlows) {
  LinkTimeline timeline{Plan{"udp", {{}}}};
  EXPECT_THROW(timeline.add(Side::server, {}), MeasureError);
}

TEST(OneWayDelay, IsThatOfTheQueueHoweverTheClocksDrift) {
  for (const double drift : {-80e-6, 0.0, 80e-6}) {
    for (const double queue : {0.0, 0.03}) {
      const Record record = record_of(3600, [&](double time, FlowReading& reading) {
        const Seconds delay{drift * time + (time > 1 ? queue : 0)};
        const Delays before = reading.delays.value_or(Delays{});
        reading.delays = {before.sum + delay, before.count + 1, delay, delay};
      });
      const OneWayDelays delays = Slicer{record, 0}.delays();
      EXPECT_NEAR(delays.mean.value_or(Seconds{1}).count(), queue, 0.001) << drift;
      EXPECT_NEAR(delays.most.value_or(Seconds{1}).count(), queue, 0.001) << drift;
    }
  }
}

}  // namespace
}  // namespace weir::link
