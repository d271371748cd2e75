#include "link/analysis/verdict.hpp"

#include <random>

#include <gmock/gmock.h>

#include "link/analysis/ceiling.hpp"
#include "link/analysis/course.hpp"
#include "link/analysis/tcp_path.hpp"

namespace weir::link {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::StartsWith;

/// 120 messages of 1000 B in 60 ms, as was asked.
class ShortRunVerdict : public testing::Test {
 protected:
  [[nodiscard]] LinkVerdict over(Seconds window, bool held_rate = true) const {
    return find_limit({plan, plan.flows.front(), totals, causes, window, {}, {}, held_rate, false});
  }

  Plan plan{"udp", {{.size = 1000, .rate = 2000, .count = 120}}};
  FlowTotals totals{
      .streams = 1,
      .sent = {120, 120'000},
      .received = {120, 120'000},
      .sender = {.began = true, .extent = 60ms, .span = 60ms, .cpu_percent = 2, .busy_percent = 2},
      .receiver = {.began = true, .cpu_percent = 2, .busy_percent = 2}};
  std::vector<Cause> causes{{socket_buffer_drops}};
};

TEST_F(ShortRunVerdict, ALateLastReadIsNotTheNetworks) {
  EXPECT_EQ(over(68ms).limit, LinkLimit::rate);
  EXPECT_EQ(over(100ms).limit, LinkLimit::network);
  totals.receiver.longest_stall = 30ms;
  EXPECT_EQ(over(100ms).limit, LinkLimit::rate);
}

TEST_F(ShortRunVerdict, NorIsOneStreamThatBeganLate) {
  totals.sender.extent = 100ms;
  EXPECT_EQ(over(100ms).limit, LinkLimit::rate);
}

TEST_F(ShortRunVerdict, ANegligibleLossIsToldAndAddsNothingToALag) {
  totals.received = {119, 119'000};
  causes.front().drops = 1;
  EXPECT_EQ(over(60.5ms).limit, LinkLimit::rate);
  for (const Seconds window : {60.5ms, 100.0ms}) {
    EXPECT_THAT(over(window).text, StartsWith("The one lost packet "));
  }
}

TEST_F(ShortRunVerdict, AStreamThatNeverWaitedForRoomFellBehindByItself) {
  plan.transport = "tcp";
  causes.clear();
  totals.tcp = TcpTotals{.mss = 1448, .round_trip = 1ms, .least_round_trip = 1ms};
  totals.sender.extent = totals.sender.span = 70ms;
  EXPECT_EQ(over(70ms, false).limit, LinkLimit::sender);
  totals.sender.blocked_percent = 14;
  EXPECT_EQ(over(70ms, false).limit, LinkLimit::network);
}

TEST_F(ShortRunVerdict, EndsThatWaitForTheirCoresInTurnAreNoSlowNetwork) {
  plan = {"tcp", {{.size = 1000}}};
  causes.clear();
  totals.tcp = TcpTotals{.mss = 1448, .round_trip = 1ms, .least_round_trip = 1ms};
  totals.sender.blocked_percent = 70;
  for (EndTotals* end : {&totals.sender, &totals.receiver})
    end->cpu_percent = end->busy_percent = 30;
  EXPECT_EQ(over(60ms).limit, LinkLimit::network);
  totals.sender.queued_percent = totals.receiver.queued_percent = 20;
  EXPECT_EQ(over(60ms).limit, LinkLimit::cores);
}

/// 5 s of TCP. `shape` is given the slice's number, and sets its rate and what TCP saw.
std::vector<Progress> tcp_slices(const std::function<void(int, double&, Progress::Tcp&)>& shape) {
  std::vector<Progress> slices;
  for (int index = 0; index < 50; ++index) {
    Progress slice{.start = tick_time * index, .length = tick_time};
    shape(index, slice.received_bits.per_second, slice.tcp.emplace(Progress::Tcp{20ms}));
    slices.push_back(slice);
  }
  return slices;
}

/// A sawtooth about 8 Mbit/s that loses at its top.
void policed(int index, double& rate, Progress::Tcp& tcp) {
  rate = 6.5e6 + 1e6 * (index % 4);
  tcp.retransmits = index % 4 == 3 ? 4 : 0;
}

LinkVerdict tcp_verdict(std::span<const Progress> slices, Seconds round_trip) {
  const TcpTotals tcp{.mss = 1448,
                      .loss = 0.02,
                      .round_trip = round_trip,
                      .high_round_trip = round_trip,
                      .least_round_trip = 20ms};
  return limit_of_tcp({}, {.streams = 1}, tcp, {8e6}, slices, false);
}

TEST(TcpVerdict, LossAtOneRateIsAPolicersAndNoFault) {
  const LinkVerdict verdict = tcp_verdict(tcp_slices(policed), 20ms);
  EXPECT_EQ(verdict.limit, LinkLimit::network);
  EXPECT_THAT(verdict.text, HasSubstr("drops what exceeds about 8.00 Mbit/s"));
  EXPECT_THAT(verdict.text, testing::Not(HasSubstr("burst")));
}

TEST(TcpVerdict, TheQueueOfAPolicersBurstIsNoFullLink) {
  const auto slices = tcp_slices([](int index, double& rate, Progress::Tcp& tcp) {
    rate = index < 30 ? 12e6 : 8e6;
    tcp = index < 30 ? Progress::Tcp{40ms} : Progress::Tcp{.round_trip = 20ms, .retransmits = 3};
  });
  EXPECT_THAT(tcp_verdict(slices, 40ms).text, HasSubstr("about 8.00 Mbit/s"));
  EXPECT_THAT(tcp_verdict(slices, 40ms).text, HasSubstr("a first burst, at 11.9 Mbit/s"));
}

TEST(TcpVerdict, ALinkThatOftenStandsIdleIsNotFull) {
  const auto with_pauses = [](double in_pause) {
    return tcp_slices([=](int index, double& rate, Progress::Tcp& tcp) {
      rate = index % 4 < 2 ? 16e6 - in_pause : in_pause;
      tcp = {.round_trip = 40ms, .retransmits = 3};
    });
  };
  EXPECT_EQ(tcp_verdict(with_pauses(0), 40ms).limit, LinkLimit::loss);
  EXPECT_THAT(tcp_verdict(with_pauses(8e6), 40ms).text, HasSubstr("the link was full"));
  EXPECT_THAT(tcp_verdict(with_pauses(8e6), 40ms).text, HasSubstr("of the segments were lost"));
}

TEST(TcpVerdict, PausesWithNoQueueAreForLossAndPromiseNoRate) {
  const auto slices = tcp_slices([](int index, double& rate, Progress::Tcp& tcp) {
    rate = index % 5 < 3 ? 1e6 * (index * 7 % 23 + 2) : 0;
    tcp = {.round_trip = 100us, .retransmits = index % 2 == 0 ? 3U : 0U};
  });
  const TcpTotals tcp{.mss = 1448,
                      .loss = 0.05,
                      .round_trip = 100us,
                      .high_round_trip = 20ms,
                      .least_round_trip = 100us};
  const LinkVerdict verdict = limit_of_tcp({}, {.streams = 1}, tcp, {8e6}, slices, false);
  EXPECT_EQ(verdict.limit, LinkLimit::loss);
  EXPECT_THAT(verdict.text, testing::Not(HasSubstr("allows")));
}

TEST(TcpVerdict, TheSmallBufferOfOneSlowStreamIsNoLimit) {
  const auto slices = tcp_slices([](int, double& rate, Progress::Tcp&) { rate = 8e6; });
  const TcpTotals tcp{.mss = 1448, .round_trip = 200ms, .least_round_trip = 200ms};
  const auto limit_with = [&](std::uint64_t largest) {
    FlowTotals totals{.streams = 2};
    totals.sender.buffer = 100'000;
    totals.sender.largest_buffer = largest;
    return limit_of_tcp({}, totals, tcp, {8e6}, slices, false).limit;
  };
  EXPECT_EQ(limit_with(100'000), LinkLimit::send_buffer);
  EXPECT_EQ(limit_with(500'000), LinkLimit::network);
}

TEST(Ceiling, IsRarelyFoundInLossByChance) {
  int found = 0;
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    std::vector<double> windows(std::size_t{1} << seed % 6, 12);
    // Five round trips in a slice, and 1% of the segments lost.
    const auto reno = [&](int /*index*/, double& rate, Progress::Tcp& tcp) {
      for (std::size_t turn = 0; turn < 5 * windows.size(); ++turn) {
        double& window = windows[turn % windows.size()];
        rate += window * 1448 * 8 / tick_time.count();
        const bool loses = std::bernoulli_distribution{1 - std::pow(0.99, window)}(random);
        tcp.retransmits += loses ? 1 : 0;
        window = loses ? std::max(0.7 * window, 2.0) : window + 0.53;
      }
    };
    found += find_ceiling(tcp_slices(reno), [](Seconds) { return false; }) ? 1 : 0;
  }
  EXPECT_LE(found, 6);
}

TEST(Outages, EndWhenThePathIsBackUnlessTcpCannotHaveWaitedSoLong) {
  Record record{.plan = {"tcp", {{.size = 1000, .seconds = 10s}}}};
  record.timeline = LinkTimeline{record.plan};
  FlowReading reading;
  for (int tick = 0; tick <= 100; ++tick) {
    if (tick <= 10 || tick > 70) reading.received_bytes += 1000;
    record.timeline.add(
        Side::server, {tick_time * tick, tick == 0 ? RunPart::warmup : RunPart::window, {reading}});
  }
  const auto out_with = [&](std::vector<Seconds> returns) {
    record.returns = std::move(returns);
    return find_outages(record, 0, {.sender = {.span = 10s}}).at(0).out().count();
  };
  EXPECT_NEAR(out_with({}), 6, 0.11);
  EXPECT_NEAR(out_with({0.5s, 5s, 9s}), 4, 0.11);
  EXPECT_NEAR(out_with({1.7s}), 6, 0.11);
}

}  // namespace
}  // namespace weir::link
