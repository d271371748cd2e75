#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <weir/report.hpp>

#include "link/diagnosis/doses.hpp"
#include "link/diagnosis/findings.hpp"
#include "link/diagnosis/readings.hpp"
#include "link/diagnosis/signs.hpp"
#include "link/kind/keys.hpp"

namespace weir::link::diagnosis {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// TCP on a link of 100 Mbit/s with a queue of 20 ms.
LoadSeen full_link() {
  return {.rate = {95e6},
          .queue_delay = 18ms,
          .peak_queue_delay = 20ms,
          .delay_at_loss = 19ms,
          .segments = 16'000,
          .retransmits = 200};
}

LoadSeen unqueued(double rate, double retransmits, Restraint restraint = Restraint::path) {
  return {.rate = {rate}, .segments = 4000, .retransmits = retransmits, .restraint = restraint};
}

class Diagnosis : public testing::Test {
 protected:
  [[nodiscard]] std::vector<PathFault> causes() const {
    std::vector<PathFault> all;
    for (const Finding& finding : find_faults(path)) all.push_back(finding.cause);
    return all;
  }

  const WaySeen sound{.one_stream = full_link(), .paced = PacedSeen{{20e6}, 8000, 0, 0}};
  Evidence path{.idle_round_trip = 40ms,
                .mtu = 1500,
                .client_interface = "eth0",
                .server_interface = "eth1",
                .forward = sound,
                .reverse = sound};
  WaySeen& way = path.forward;
};

TEST_F(Diagnosis, AFullShortQueueIsHealthyAndLeavesNoDoubt) {
  EXPECT_THAT(causes(), IsEmpty());
  EXPECT_FALSE(needs_more_streams(full_link()));
}

TEST_F(Diagnosis, BufferbloatBeginsAtFiftyMilliseconds) {
  way.one_stream->queue_delay = 49ms;
  EXPECT_THAT(causes(), IsEmpty());
  way.one_stream->queue_delay = 51ms;
  EXPECT_THAT(causes(), ElementsAre(PathFault::bufferbloat));
}

TEST_F(Diagnosis, AQueueThatHasNotOverflowedMayBeDeeper) {
  way.one_stream->retransmits = 0;
  way.one_stream->delay_at_loss = {};
  EXPECT_TRUE(needs_more_streams(*way.one_stream));
}

TEST_F(Diagnosis, TwoShortQueuesDoNotAddUpToBufferbloat) {
  path.forward.duplex = path.reverse.duplex = LoadSeen{.queue_delay = 80ms};
  EXPECT_THAT(causes(), IsEmpty());
  path.forward.duplex = path.reverse.duplex = LoadSeen{.queue_delay = 300ms};
  ASSERT_THAT(causes(), ElementsAre(PathFault::bufferbloat));
  EXPECT_EQ(find_faults(path).front().direction, Direction::both);
}

TEST_F(Diagnosis, AWindowIsAFaultOnlyIfMoreOfItHelps) {
  way.one_stream = unqueued(90e6, 0, Restraint::receiver_window);
  way.many_streams = full_link();
  EXPECT_THAT(causes(), IsEmpty());
  way.one_stream->rate = {20e6};
  ASSERT_THAT(causes(), ElementsAre(PathFault::receiver_window));
  EXPECT_EQ(find_faults(path).front().command_at, Side::server);
}

TEST_F(Diagnosis, TheAdvisedBufferHoldsWhatTheLinkNeeds) {
  path.reverse.one_stream = unqueued(600e6, 0, Restraint::send_buffer);
  path.reverse.many_streams = unqueued(5e9, 0);
  const Finding finding = find_faults(path).at(0);
  EXPECT_EQ(finding.command, "sysctl -w net.ipv4.tcp_wmem=\"4096 16384 134217728\"");
  EXPECT_EQ(finding.command_at, Side::server);
}

TEST_F(Diagnosis, DropsWithoutAQueueAreAPolicersUnlessSlowPacketsSufferToo) {
  way.one_stream = way.many_streams = unqueued(20e6, 80);
  EXPECT_THAT(causes(), ElementsAre(PathFault::policer));
  way.paced->lost = 160;
  EXPECT_THAT(causes(), ElementsAre(PathFault::loss));
  way.paced = PacedSeen{{5e6}, 8000, 0, 400};
  EXPECT_THAT(causes(), ElementsAre(PathFault::reordering));
  way.paced.reset();
  EXPECT_THAT(causes(), IsEmpty());
}

TEST_F(Diagnosis, ABurstThatFillsAQueueDoesNotHideAPolicer) {
  way.one_stream->opening_rate = {95e6};
  way.one_stream->rate = {48e6};
  EXPECT_TRUE(needs_more_streams(*way.one_stream));
  way.many_streams = unqueued(40e6, 400);
  way.many_streams->delay_at_loss = 6ms;
  way.duplex = full_link();
  ASSERT_THAT(causes(), ElementsAre(PathFault::policer));
  EXPECT_THAT(find_faults(path).front().evidence, HasSubstr("Above about 40.0 Mbit/s"));
  EXPECT_THAT(find_faults(path).front().command, HasSubstr(" rate 36000kbit "));
}

TEST_F(Diagnosis, AStreamThatReachedItsCapWasNotPoliced) {
  way.one_stream = unqueued(2e6, 36, Restraint::asked_rate);
  EXPECT_THAT(causes(), IsEmpty());
}

TEST_F(Diagnosis, AShaperWithALargeBurstIsNoPolicer) {
  way.one_stream->opening_rate = {300e6};
  way.many_streams = full_link();
  EXPECT_THAT(causes(), IsEmpty());
}

TEST_F(Diagnosis, BbrIsAdvisedOnlyToASenderWithoutIt) {
  way.paced->lost = 160;
  path.reverse.sender_has_bbr = true;
  EXPECT_THAT(find_faults(path).at(0).command, HasSubstr("=bbr"));
  way.sender_has_bbr = true;
  EXPECT_THAT(find_faults(path).at(0).command, IsEmpty());
}

TEST_F(Diagnosis, ASwitchWithATinyQueueIsNoPolicer) {
  way.one_stream = unqueued(940e6, 2);
  way.many_streams = unqueued(941e6, 60);
  EXPECT_THAT(causes(), IsEmpty());
}

TEST_F(Diagnosis, WhatAWindowCostsIsNotAPolicersToo) {
  way.one_stream = unqueued(4e6, 0, Restraint::receiver_window);
  way.many_streams = unqueued(28e6, 40);
  EXPECT_THAT(causes(), ElementsAre(PathFault::receiver_window));
}

TEST_F(Diagnosis, LossThatSparesTcpIsNotThePaths) {
  way.one_stream->retransmits = 10;
  way.paced->lost = 4000;
  EXPECT_THAT(causes(), IsEmpty());
}

TEST_F(Diagnosis, ABusyEndOnAFullLinkIsNoFault) {
  way.one_stream->restraint = Restraint::sender_cpu;
  way.many_streams = way.one_stream;
  EXPECT_THAT(causes(), IsEmpty());
  way.one_stream = unqueued(30e6, 0, Restraint::sender_cpu);
  ASSERT_THAT(causes(), ElementsAre(PathFault::cpu));
  EXPECT_THAT(find_faults(path).front().repair, HasSubstr("several streams"));
}

TEST_F(Diagnosis, TheWorstComesFirst) {
  way.one_stream->queue_delay = 60ms;
  path.reverse.one_stream = unqueued(5e6, 0, Restraint::send_buffer);
  path.reverse.many_streams = unqueued(40e6, 0);
  path.black_hole = Direction::both;
  EXPECT_THAT(causes(),
              ElementsAre(PathFault::mtu, PathFault::send_buffer, PathFault::bufferbloat));
}

TEST_F(Diagnosis, AnOddNameFromTheServerStaysOutOfACommand) {
  path.reverse.one_stream->queue_delay = 200ms;
  EXPECT_THAT(find_faults(path).at(0).command, HasSubstr(" dev eth1 root "));
  path.server_interface = "eth1; true";
  EXPECT_THAT(find_faults(path).at(0).command, HasSubstr(" dev DEVICE root "));
}

TEST(PacedDose, StaysUnderWhatTcpCarriedEvenWhileItCatchesUp) {
  EXPECT_TRUE(rc::check([] {
    const double carried = std::pow(10, *rc::gen::inRange(300, 1200) / 100.0);
    const PacedDose dose = paced_dose({carried}, 1448);
    RC_ASSERT(dose.size >= 16U && dose.size <= 1448U);
    RC_ASSERT(4 * 8 * static_cast<double>(dose.size + 62) * dose.rate.per_second <=
              carried * 1.001);
  }));
}

/// The slices in `lossy` have a retransmit.
Run with_round_trips(const std::vector<double>& milliseconds,
                     const std::vector<std::size_t>& lossy = {}) {
  List slices;
  for (const double time : milliseconds) {
    Fields slice;
    link_keys().slice.start.set(slice, 0.1 * static_cast<double>(slices.size()));
    link_keys().slice.seconds.set(slice, 0.1);
    link_keys().slice.round_trip.set(slice, time * 1e6);
    link_keys().slice.retransmits.set(
        slice, static_cast<std::uint64_t>(std::ranges::count(lossy, slices.size())));
    slices.emplace_back(std::move(slice));
  }
  Run run;
  link_keys().timeline.set(run, std::move(slices));
  return run;
}

TEST(LoadReading, AQueueMustLastAndBeFeltByBothConnections) {
  const weir::Run queued = with_round_trips({10, 10, 10, 10, 110, 110, 110, 110});
  const weir::Run flat = with_round_trips({10, 10, 10, 10, 10, 10, 10, 10});
  const weir::Run spike = with_round_trips({10, 300, 300, 300, 10, 300, 300, 10});
  EXPECT_NEAR(read_load(queued, queued, 10ms).queue_delay.count(), 0.1, 1e-9);
  EXPECT_NEAR(read_load(queued, flat, 10ms).queue_delay.count(), 0, 1e-9);
  EXPECT_NEAR(read_load(flat, queued, 10ms).queue_delay.count(), 0, 1e-9);
  EXPECT_NEAR(read_load(spike, spike, 10ms).queue_delay.count(), 0, 1e-9);
  EXPECT_NEAR(read_load(spike, spike, 10ms).peak_queue_delay.count(), 0.29, 1e-9);
}

TEST(LoadReading, TheQueueOfAPolicersFirstBurstDoesNotExplainItsLaterLoss) {
  const std::vector<double> trips{10, 30, 10, 10, 10, 10, 10, 10};
  const weir::Run overflow = with_round_trips(trips, {2});
  const weir::Run policed = with_round_trips(trips, {2, 4, 5, 7});
  EXPECT_NEAR(read_load(overflow, overflow, 10ms).delay_at_loss.count(), 0.02, 1e-9);
  EXPECT_NEAR(read_load(policed, policed, 10ms).delay_at_loss.count(), 0, 1e-9);
}

TEST(LoadReading, WhatWaitedBehindALossIsNoBurst) {
  const auto opening = [](std::initializer_list<double> rates) {
    List slices;
    for (const double rate : rates) {
      slices.emplace_back(Fields{{"seconds", 0.1}, {"received_bits_per_second", rate}});
    }
    weir::Run run;
    link_keys().timeline.set(run, std::move(slices));
    return read_load(run, run, 10ms).opening_rate.per_second;
  };
  EXPECT_NEAR(opening({20, 20, 20, 20, 0, 16, 0, 16}), 20, 1e-9);
  EXPECT_NEAR(opening({10, 0, 0, 0, 20, 20, 20, 10}), 10, 1e-9);
}

TEST(DiagnosisView, SaysFirstThatNoUdpPassed) {
  weir::Run run{.kind = "diagnosis", .name = "diagnosis"};
  run.details["experiments"] = List{Fields{{"traffic", "paced"}, {"transport", "tcp"}}};
  EXPECT_THAT(to_console(Result{{}, {run}}), testing::StartsWith("No UDP passed"));
}

TEST(DiagnosisView, TakesARunWithNoKeys) {
  weir::Run run{.kind = "diagnosis", .name = "diagnosis"};
  run.details["findings"] = List{Fields{}, 7};
  run.details["experiments"] = run.details["timeline"] = List{Fields{}, "x"};
  const std::vector<NamedResult> inputs{{"a", Result{{}, {run}}}};
  for (const std::string& text :
       {to_console(inputs[0].result), to_markdown(inputs), to_html(inputs)}) {
    EXPECT_THAT(text, HasSubstr("2 findings"));
  }
}

}  // namespace
}  // namespace weir::link::diagnosis
