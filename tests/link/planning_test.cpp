#include "link/session/planning.hpp"

#include <gtest/gtest.h>

#include "link/session/seating.hpp"

namespace weir::link {
namespace {

Path path_over(const std::string& kind, std::uint64_t mtu = 1500) {
  const control::PathEnd path_end{"machine", {1, 0}, "if0", kind, mtu};
  return {path_end, path_end};
}

Flow udp_flow(LinkOptions options, const Path& path) {
  options.transport = "udp";
  return plan_throughput(options, path).flows.front();
}

TEST(Planning, FitsDatagramsToTheSmallerMtu) {
  Path path = path_over("", 9000);
  EXPECT_EQ(udp_flow({}, path).size, 8972);
  path.server.mtu = 1500;
  path.ipv6 = true;
  EXPECT_EQ(udp_flow({}, path).size, 1452);
}

TEST(Planning, OffloadsOnlyWherePacketsResultAndThePaceSurvives) {
  const Path hardware = path_over("");
  EXPECT_TRUE(udp_flow({}, hardware).offload);
  EXPECT_TRUE(udp_flow({.rate = BitRate{10e9}}, hardware).offload);
  EXPECT_TRUE(udp_flow({.rate = BitRate{30e6}, .burst = 10}, hardware).offload);
  EXPECT_FALSE(udp_flow({.rate = BitRate{30e6}}, hardware).offload);
  EXPECT_FALSE(udp_flow({.size = 4000}, hardware).offload);
  EXPECT_FALSE(udp_flow({.offload = false}, hardware).offload);
  for (const char* kind : {"loopback", "veth", "bridge"}) {
    EXPECT_FALSE(udp_flow({}, path_over(kind)).offload) << kind;
    EXPECT_TRUE(udp_flow({.offload = true}, path_over(kind)).offload) << kind;
  }
}

TEST(Planning, DoesNotFloodAnotherHostUnasked) {
  Path path = path_over("");
  path.to_another_host = true;
  EXPECT_THROW(udp_flow({}, path), InputError);
  EXPECT_FALSE(udp_flow({.rate = MaxRate{}}, path).rate);
}

TEST(Planning, WarmsAStreamUpForAsLongAsItsPathTakesToFill) {
  Path path = path_over("");
  path.least_round_trip = Seconds{0.08};
  EXPECT_EQ(plan_throughput({}, path).flows.front().warmup, Seconds{1.2});
  EXPECT_EQ(udp_flow({}, path).warmup, Seconds{0.5});
  path.is_incast = true;
  EXPECT_EQ(plan_throughput({}, path).flows.front().warmup, Seconds{0.5});
}

TEST(Planning, SchedulesRequestsWithinAServersCap) {
  Path path = path_over("");
  EXPECT_FALSE(plan_latency({}, path).flows.front().rate);
  path.max_rate = BitRate{10e6};
  EXPECT_EQ(plan_latency({}, path).flows.front().rate, 100);
  path.max_rate = BitRate{5120};
  EXPECT_EQ(plan_latency({}, path).flows.front().rate, 10);
}

TEST(Planning, SchedulesRequestsBesideALoadUnlessToldOtherwise) {
  LatencyOptions options;
  options.load = MaxRate{};
  const auto rate = [&] { return plan_latency(options, path_over("")).flows.front().rate; };
  EXPECT_EQ(rate(), 100);
  options.count = 20'000;
  EXPECT_EQ(rate(), 4000);
  options.rate = MaxRate{};
  EXPECT_FALSE(rate());
}

/// "cpu/sharers" for each seat: the client's, then the server's.
std::string seats(std::size_t threads, const CoreChoice& client, const CoreChoice& server,
                  bool same_machine = true) {
  const Seating seating = seat_threads(threads, client, server, same_machine);
  std::string text;
  for (const auto* end : {&seating.client, &seating.server}) {
    for (const Seat& seat : *end) {
      text +=
          (seat.cpu ? std::to_string(*seat.cpu) : "-") + "/" + std::to_string(seat.sharers) + " ";
    }
    text += end == &seating.client ? "| " : "";
  }
  return text;
}

TEST(Seating, GivesLocalEndsSeparateCores) {
  const CoreChoice eight{{1, 2, 3, 4, 5, 6, 7, 0}};
  EXPECT_EQ(seats(2, eight, eight), "1/1 2/1 | 3/1 4/1 ");
  EXPECT_EQ(seats(2, {{1, 0}}, {{1, 0}}), "1/2 1/2 | 0/2 0/2 ");
  EXPECT_EQ(seats(1, {{0}}, {{0}}), "0/2 | 0/2 ");
  EXPECT_EQ(seats(1, eight, {{1}}), "2/1 | 1/1 ");
}

TEST(Seating, FitsTheOtherEndAroundWhatWasAsked) {
  EXPECT_EQ(seats(1, {{1, 0}}, {{1, 0}, CpuList{1}}), "0/1 | 1/1 ");
  EXPECT_EQ(seats(1, {{1, 0}, CpuList{0}}, {{1, 0}, CpuList{0}}), "0/2 | 0/2 ");
  EXPECT_EQ(seats(1, {{1, 0}, CpuList{}}, {{1, 0}}), "-/1 | -/1 ");
}

TEST(Seating, ForbidsSpinningUnderAQuotaThatItWouldUseUp) {
  const auto rationed = [](double quota, bool same_machine) {
    const CoreChoice cores{.usable = {0, 1, 2, 3}, .quota = quota};
    return seat_threads(1, cores, cores, same_machine).client.at(0).rationed;
  };
  EXPECT_TRUE(rationed(1.5, true));
  EXPECT_FALSE(rationed(2, true));
  EXPECT_FALSE(rationed(1.5, false));
}

TEST(Seating, CountsTheOtherRunsOfAMachine) {
  const auto seat = [](const CoreChoice& cores, const CoreClaims& claims) {
    std::vector<Seat> own = seat_threads(1, cores, {cores.usable}, true).client;
    share_cores(own, cores, claims, true);
    return std::tuple{own.at(0).cpu.value_or(-1), own.at(0).sharers, own.at(0).may_spin()};
  };
  EXPECT_EQ(seat({{1, 0}}, {2, 2, 1}), std::tuple(1, 1U, true));
  EXPECT_EQ(seat({{1, 0}}, {8, 8, 4}), std::tuple(-1, 4U, false));
  EXPECT_EQ(seat({{1, 0}}, {8, 2, 1}), std::tuple(-1, 1U, false));
  EXPECT_EQ(seat({{1, 2, 3, 0}}, {4, 4, 2}), std::tuple(-1, 1U, true));
  EXPECT_EQ(seat({{1, 0}, CpuList{0}}, {8, 8, 4}), std::tuple(0, 4U, false));
}

TEST(Seating, LeavesSeparateMachinesToTheirSchedulers) {
  EXPECT_EQ(seats(3, {{0, 1}}, {{0, 1, 2, 3}}, false), "-/2 -/2 -/2 | -/1 -/1 -/1 ");
  EXPECT_EQ(seats(1, {{0}, CpuList{0}}, {{0}, CpuList{0}}, false), "0/1 | 0/1 ");
}

}  // namespace
}  // namespace weir::link
