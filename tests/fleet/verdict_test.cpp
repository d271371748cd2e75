#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <weir/fleet_verdict.hpp>
#include <weir/report.hpp>

#include "fleet/simulation.hpp"
#include "report/json.hpp"

namespace weir::fleet::simulation {
namespace {

using testing::Contains;
using testing::HasSubstr;

const Fields& verdict_of(const Result& result) {
  return result.runs.front().details.at("verdict").fields();
}

/// "host 3> slow", "link 1<>2 loss", "host 3>? slow" for a suspect; or else the outcome.
std::string findings_of(const Result& result) {
  std::set<std::string> all;
  for (const Value& stored : verdict_of(result).at("findings").list()) {
    const Fields& one = stored.fields();
    const auto numbers = [&](std::string_view key) {
      std::vector<std::string> names;
      for (const Value& name : one.at(key).list()) names.push_back(name.text().substr(4));
      return fmt::to_string(fmt::join(names, "+"));
    };
    all.insert(fmt::format("{} {}{}{}{} {}", one.at("kind").text(), numbers("senders"),
                           one.at("both_ways").boolean() ? "<>" : ">", numbers("receivers"),
                           one.at("confirmed").boolean() ? "" : "?", one.at("symptom").text()));
  }
  return all.empty() ? verdict_of(result).at("outcome").text()
                     : fmt::to_string(fmt::join(all, ", "));
}

/// With each of many seeds; fewer for a larger fleet.
void expect_verdict(Model model, const std::string& expected) {
  const bool is_dense = model.pattern == "all-pairs";
  const unsigned seeds = model.hosts <= 8 || !is_dense ? 12 : 2;
  for (model.seed = 1; model.seed <= seeds; ++model.seed) {
    EXPECT_EQ(findings_of(SimulatedFleet{model}.result()), expected)
        << model.hosts << " hosts, " << model.pattern << ", seed " << model.seed;
  }
}

constexpr Fault slow_sender{.sender = 3, .speed = 0.5};
constexpr Fault slow_receiver{.receiver = 3, .speed = 0.5};
constexpr Fault lossy_link{.sender = 1, .receiver = 2, .loss = 0.02};
constexpr Fault slow_link{.sender = 1, .receiver = 2, .speed = 0.5};

TEST(FleetVerdict, BlamesNothingInAHealthyFleet) {
  for (const char* pattern : {"all-pairs", "ring", "pairs", "incast"}) {
    for (const std::size_t hosts : {4U, 8U, 33U}) {
      expect_verdict({.hosts = hosts, .pattern = pattern}, "healthy");
    }
  }
  expect_verdict({.latency = true, .noise = 0.1}, "healthy");
  expect_verdict({.paced = true, .flukes = 0.05}, "healthy");
  expect_verdict({.hosts = 72, .noise = 0.1, .lasting_noise = 0.04, .flukes = 0.03}, "healthy");
}

TEST(FleetVerdict, TellsASendingHostFromAReceivingOneAndFromALink) {
  for (const char* pattern : {"all-pairs", "ring", "pairs"}) {
    for (const bool paced : {false, true}) {
      const auto expect = [&](std::vector<Fault> faults, const std::string& expected) {
        expect_verdict({.pattern = pattern, .faults = std::move(faults), .paced = paced}, expected);
      };
      expect({slow_sender}, "host 3> slow");
      expect({slow_receiver}, "host >3 slow");
      expect({slow_sender, slow_receiver}, "host 3<>3 slow");
      expect({{.sender = 2, .receiver = 3, .speed = 0.5}}, "link 2>3 slow");
    }
  }
}

TEST(FleetVerdict, GivesLoadedRoundTripsTheDirectionOfTheLoad) {
  for (const char* pattern : {"all-pairs", "ring"}) {
    Model model{.hosts = 5, .pattern = pattern, .latency = true, .loaded = true};
    model.faults = {{.sender = 3, .speed = 0.1}};
    expect_verdict(model, "host 3> slow");
    model.faults = {{.receiver = 3, .speed = 0.1}};
    expect_verdict(model, "host >3 slow");
  }
}

TEST(FleetVerdict, SeesLossThatLeavesTheRateAlone) {
  expect_verdict({.faults = {lossy_link}, .udp = true, .paced = true}, "link 1>2 loss");
  expect_verdict({.faults = {lossy_link}, .paced = true}, "link 1>2 retransmissions");
  expect_verdict({.faults = {lossy_link, {2, 1, 1, 0.02}}, .udp = true}, "link 1<>2 loss");
  expect_verdict({.faults = {{.receiver = 5, .loss = 0.01}}, .udp = true}, "host >5 loss");
  expect_verdict({.faults = {{.loss = 0.02}}, .udp = true}, "healthy");
}

TEST(FleetVerdict, BlamesWhatCannotBeReached) {
  const Fault silent{.sender = 2, .fails = true};
  const Fault deaf{.receiver = 2, .fails = true};
  expect_verdict({.faults = {silent, deaf}}, "host 2<>2 failed");
  expect_verdict({.hosts = 3, .faults = {silent, deaf}, .flukes = 0}, "host 2<>2 failed");
  expect_verdict({.faults = {{.sender = 6, .receiver = 0, .fails = true}}}, "link 6>0 failed");
  const Fault out{.sender = 0, .receiver = 6, .fails = true, .senders = 6, .receivers = 2};
  const Fault back{.sender = 6, .receiver = 0, .fails = true, .senders = 2, .receivers = 6};
  expect_verdict({.faults = {out, back}, .flukes = 0}, "path 0+1+2+3+4+5<>6+7 failed");
}

TEST(FleetVerdict, BlamesAHostThatBrokeDuringTheJob) {
  for (const auto& [hosts, round] : {std::pair{4U, 1U}, {8U, 3U}, {8U, 6U}, {24U, 20U}}) {
    const Fault silent{.sender = 2, .fails = true, .first_round = round};
    const Fault deaf{.receiver = 2, .fails = true, .first_round = round};
    const Fault slower{.sender = 2, .speed = 0.5, .first_round = round};
    expect_verdict({.hosts = hosts, .faults = {silent, deaf}, .flukes = 0}, "host 2<>2 failed");
    expect_verdict({.hosts = hosts, .faults = {slower}, .flukes = 0}, "host 2> slow");
  }
}

TEST(FleetVerdict, FindsSeveralFaultsAtOnce) {
  expect_verdict({.hosts = 24,
                  .faults = {slow_sender, lossy_link, {.receiver = 9, .fails = true}, {20, 7, 0.6}},
                  .udp = true},
                 "host 3> slow, host >9 failed, link 1>2 loss, link 20>7 slow");
  expect_verdict({.faults = {slow_sender, {.sender = 3, .receiver = 5, .fails = true}}},
                 "host 3> slow, path 3>5 failed");
  // Most cells are bad here.
  const Fault from{.sender = 5, .speed = 0.5, .senders = 3};
  const Fault to{.receiver = 5, .speed = 0.5, .receivers = 3};
  expect_verdict({.faults = {from, to}}, "host 5<>5 slow, host 6<>6 slow, host 7<>7 slow");
}

TEST(FleetVerdict, BlamesAHostWithManyBadLinksOnce) {
  expect_verdict(
      {.hosts = 24, .faults = {{.sender = 3, .receiver = 10, .speed = 0.5, .receivers = 9}}},
      "host 3> slow");
}

TEST(FleetVerdict, TakesRacksForNoFault) {
  for (const std::vector<std::size_t>& racks :
       {std::vector<std::size_t>{4}, {6}, {2, 4, 6}, {3, 6}}) {
    expect_verdict({.racks = racks}, "healthy");
    expect_verdict({.latency = true, .racks = racks}, "healthy");
  }
  expect_verdict({.hosts = 48, .racks = {32, 42}}, "healthy");
  expect_verdict({.hosts = 64, .flukes = 0.08, .racks = {62}}, "healthy");
  expect_verdict({.hosts = 48, .racks = {38, 45}}, "healthy");
  expect_verdict({.hosts = 32, .pattern = "ring", .racks = {8, 16, 24}}, "healthy");
  expect_verdict({.hosts = 32, .pattern = "pairs", .racks = {7, 16, 25}}, "healthy");
  for (const unsigned seed : {39U, 40U, 42U}) {
    for (const char* pattern : {"ring", "pairs"}) {
      SimulatedFleet small{{.hosts = 12, .pattern = pattern, .racks = {3, 6, 9}, .seed = seed}};
      EXPECT_EQ(findings_of(small.result()), "healthy");
    }
  }
  EXPECT_THAT(SimulatedFleet{{.racks = {6}}}.result().runs[0].notes, Contains(HasSubstr("rack")));
}

TEST(FleetVerdict, ComparesEachPairWithItsOwnKind) {
  // Each is as fast as the way to another rack, or faster.
  const std::vector<std::size_t> racks{8, 16, 24};
  expect_verdict({.hosts = 32, .faults = {slow_link}, .racks = racks}, "link 1>2 slow");
  expect_verdict({.hosts = 32, .faults = {{3, 0, 0.5, 0, false, 1, 1, 8}}, .racks = racks},
                 "host 3> slow");
  expect_verdict({.hosts = 32, .faults = {{1, 30, 0.5}}, .racks = {24}}, "link 1>30 slow");
}

TEST(FleetVerdict, GivesRoundTripsNoDirection) {
  expect_verdict({.faults = {slow_sender}, .latency = true}, "host 3<>3 slow");
  expect_verdict({.faults = {slow_link}, .latency = true}, "link 1<>2 slow");
  expect_verdict({.pattern = "ring", .faults = {slow_sender}, .latency = true}, "host 3<>3 slow");
}

TEST(FleetVerdict, AllowsForWakingWhereTheEndsSleep) {
  for (const auto& [speed, expected] : {std::pair{0.4, "healthy"}, {0.1, "host 3<>3 slow"}}) {
    SimulatedFleet fleet{{.faults = {{.sender = 3, .speed = speed}}, .latency = true, .flukes = 0}};
    fleet.edit = [](weir::Run& run) { run.metrics.set("sender_cpu_percent", 45); };
    EXPECT_EQ(findings_of(fleet.result()), expected);
  }
}

TEST(FleetVerdict, SaysWhatTwoHostsCannotTell) {
  expect_verdict({.hosts = 2, .flukes = 0}, "unjudged");
  expect_verdict({.hosts = 2, .faults = {{.sender = 1, .speed = 0.5}}, .flukes = 0},
                 "path 1>0 slow");
  expect_verdict({.hosts = 3, .faults = {{.sender = 1, .speed = 0.5}}, .flukes = 0},
                 "host 1> slow");
  expect_verdict({.hosts = 3, .faults = {slow_link}, .flukes = 0}, "link 1>2 slow");
}

TEST(FleetVerdict, DoesNotCallRanksOfOneHostHealthy) {
  SimulatedFleet fleet{Model{}};
  fleet.setup.placement = {.ranks = 8, .hosts = 1, .machines = 1};
  const Result result = fleet.result();
  EXPECT_EQ(findings_of(result), "unjudged");
  EXPECT_FALSE(needs_attention(result.runs.front()));
}

TEST(FleetVerdict, CallsARankThatOnlyStandsForAHostARank) {
  SimulatedFleet fleet{{.faults = {slow_sender}}};
  fleet.setup.placement = {.ranks = 8, .hosts = 1, .machines = 1};
  const Result result = fleet.result();
  EXPECT_EQ(verdict_of(result).at("headline").text(), "1 bad rank");
  EXPECT_THAT(verdict_of(result).at("text").text(), HasSubstr("no network was measured"));
  EXPECT_THAT(to_console(result), HasSubstr("Bad rank"));
  EXPECT_TRUE(needs_attention(result.runs.front()));
}

TEST(FleetVerdict, BlamesASenderOfAnIncastOnlyIfItIsSlowAlone) {
  expect_verdict({.hosts = 16, .pattern = "incast", .faults = {{.sender = 3, .speed = 0.1}}},
                 "host 3> slow");
  SimulatedFleet fleet{{.hosts = 16, .pattern = "incast", .flukes = 0}};
  FleetRecorder recorder{fleet.setup, fleet.hosts};
  for (const HostPair& pair : fleet.round(0)) {
    // It gets a sixteenth of the others' share.
    recorder.add(pair, pair.sender == 3 ? fleet.run(pair, true) : fleet.run(pair, false));
  }
  EXPECT_THAT(recorder.suspects(), Contains(HostPair{3, 0}));
  for (auto pairs = recorder.suspects(); !pairs.empty(); pairs = recorder.suspects()) {
    fleet.measure(recorder, pairs);
  }
  EXPECT_EQ(findings_of(recorder.finish()), "healthy");
}

TEST(FleetVerdict, ForgivesAPacedSenderItsStallsUpToAPoint) {
  for (const auto& [speed, expected] : {std::pair{0.85, "healthy"}, {0.5, "host 3> slow"}}) {
    SimulatedFleet fleet{{.faults = {{.sender = 3, .speed = speed}}, .paced = true, .flukes = 0}};
    fleet.edit = [stall = 1e9 * (1 - speed)](weir::Run& run) {
      run.metrics.set("sender_longest_stall_ns", stall);
    };
    EXPECT_EQ(findings_of(fleet.result()), expected);
  }
}

TEST(FleetVerdict, BlamesNothingThatWasNotMeasuredAgain) {
  SimulatedFleet fleet{{.faults = {slow_sender}, .flukes = 0}};
  FleetRecorder recorder{fleet.setup, fleet.hosts};
  for (std::size_t round = 0; round < 7; ++round) fleet.measure(recorder, fleet.round(round));
  const Result result = recorder.finish("it was interrupted");
  EXPECT_EQ(findings_of(result), "host 3>? slow");
  EXPECT_EQ(verdict_of(result).at("outcome").text(), "undecided");
  EXPECT_EQ(result.runs[0].status, Status::invalid);
}

TEST(FleetVerdict, ChecksABadHostWithAFewPairsAndAQuietFleetWithNone) {
  SimulatedFleet faulty{{.hosts = 40, .faults = {slow_sender}, .flukes = 0}};
  EXPECT_TRUE(needs_attention(faulty.result().runs[0]));
  ASSERT_EQ(faulty.checks.size(), 2);
  EXPECT_LE(faulty.checks[0].size(), 6);
  SimulatedFleet quiet{{.hosts = 40, .flukes = 0}};
  EXPECT_FALSE(needs_attention(quiet.result().runs[0]));
  EXPECT_TRUE(quiet.checks.empty());
}

TEST(FleetSummary, FailsIfEveryPairDoes) {
  SimulatedFleet fleet{{.faults = {{.fails = true}}}};
  const Result result = fleet.result();
  EXPECT_EQ(result.runs[0].status, Status::failed);
  EXPECT_THAT(result.runs[0].notes.front(), HasSubstr("no route to host"));
  EXPECT_EQ(findings_of(result), "unjudged");
  EXPECT_TRUE(fleet.checks.empty());
}

TEST(FleetSummary, MergesHistogramsOfDifferentClocks) {
  SimulatedFleet fleet{{.hosts = 2, .latency = true}};
  FleetRecorder recorder{fleet.setup, fleet.hosts};
  const auto add = [&](HostPair pair, double scale, std::int64_t ticks, std::uint64_t count) {
    weir::Run run = fleet.run(pair, false);
    run.distributions["rtt_ns"] = {{}, scale};
    run.distributions["rtt_ns"].histogram.record(ticks, count);
    recorder.add(pair, run);
  };
  add({0, 1}, 0.5, 20'000, 980);
  add({1, 0}, 40, 25'000, 20);
  const Metrics metrics = recorder.finish().runs[0].metrics;
  // The mean of the two medians would be 505 µs.
  EXPECT_NEAR(metrics.number("rtt_p50_ns").value_or(0), 10e3, 10);
  EXPECT_NEAR(metrics.number("rtt_p99_ns").value_or(0), 1e6, 1e3);
  EXPECT_EQ(metrics.number("rtt_min_ns"), 10e3);
  EXPECT_EQ(metrics.number("rtt_mean_ns"), 29'800);
}

TEST(FleetSummary, GivesJainsIndexOfAnIncast) {
  SimulatedFleet fleet{{.hosts = 4, .pattern = "incast"}};
  FleetRecorder recorder{fleet.setup, fleet.hosts};
  for (const HostPair& pair : fleet.round(0)) {
    weir::Run run = fleet.run(pair, true);
    run.metrics.set("seconds", 1.0);
    run.metrics.set("received_bits_per_second", 1e9 * static_cast<double>(pair.sender));
    recorder.add(pair, run);
  }
  const weir::Run summary = recorder.finish().runs[0];
  EXPECT_DOUBLE_EQ(summary.metrics.number("fairness_index").value_or(0), 36.0 / (3 * 14));
  EXPECT_EQ(summary.metrics.number("total_bits_per_second"), 6e9);
  EXPECT_EQ(summary.details.at("fairness").fields().at("slowest").text(), "node1");
  EXPECT_EQ(summary.details.at("fairness").fields().at("fastest").text(), "node3");
}

TEST(FleetSummary, GivesAnIncastNoMoreThanItsLinkCarried) {
  // A link of 6 Gbit/s takes 6 Gbit from each sender, one after another.
  SimulatedFleet fleet{{.hosts = 4, .pattern = "incast"}};
  FleetRecorder recorder{fleet.setup, fleet.hosts};
  for (const HostPair& pair : fleet.round(0)) {
    weir::Run run = fleet.run(pair, true);
    const auto seconds = static_cast<double>(pair.sender);
    run.metrics.set("seconds", seconds);
    run.metrics.set("received_bits_per_second", 6e9 / seconds);
    recorder.add(pair, run);
  }
  const weir::Run summary = recorder.finish().runs[0];
  EXPECT_NEAR(summary.metrics.number("total_bits_per_second").value_or(0), 6e9, 1e3);
  EXPECT_THAT(summary.notes, testing::Contains(HasSubstr("less than the sum")));
}

TEST(FleetSummary, StatesOnlyTheSettingsThatAllPairsShare) {
  SimulatedFleet fleet{{.hosts = 4}};
  FleetRecorder recorder{fleet.setup, fleet.hosts};
  for (const std::size_t sender : {1U, 2U, 3U}) {
    weir::Run run = fleet.run({sender, 0}, false);
    const bool is_narrow = sender == 2;
    run.name = is_narrow ? "udp/size:1472/rate:50M/bidirectional:reverse"
                         : "udp/size:6250/rate:50M/bidirectional:forward";
    run.parameters["size"] = is_narrow ? 1472 : 6250;
    run.parameters["rate_bits_per_second"] = is_narrow ? 50e6 + 1e-8 : 50e6;
    recorder.add({sender, 0}, run);
  }
  const weir::Run summary = recorder.finish().runs[0];
  EXPECT_EQ(summary.name, "all-pairs/udp/rate:50M/bidirectional");
  EXPECT_EQ(summary.parameters.find("size"), nullptr);
  EXPECT_EQ(summary.parameters.at("rate_bits_per_second").number(), 50e6);
}

TEST(FleetSummary, ListsTheHostsThatDiffer) {
  SimulatedFleet fleet{Model{}};
  const Fields other{{"name", "eth9"}, {"mtu", 576}};
  const Fields nic{{"name", "eth0"},
                   {"mtu", 1500},
                   {"firmware", "22.31.1014"},
                   {"speed_bits_per_second", 1'000'000'000}};
  fleet.hosts[0].environment["network"] = Fields{{"interfaces", List{other, nic}}};
  fleet.hosts[2].environment["kernel"] = Fields{{"release", "5.10"}};
  fleet.hosts[5].environment["kernel"] = Fields{{"release", "5.10"}};
  fleet.hosts[6].environment["kernel"] = Fields{{"release", Fields{{"absent", "forbidden"}}}};
  const Result result = fleet.result();
  std::vector<std::string> texts;
  for (const Value& one : result.runs[0].details.at("differences").list()) {
    texts.push_back(one.fields().at("text").text());
  }
  EXPECT_THAT(texts,
              testing::ElementsAre(
                  "The link speed is 1.00 Gbit/s on node0; it is 10.0 Gbit/s on 7 other hosts.",
                  "The MTU is 1500 on node0; it is 9000 on 7 other hosts.",
                  "The kernel is 5.10 on node2 and node5; it is 6.1.0-18 on 5 other hosts.",
                  "The NIC firmware is 22.31.1014 on node0; it is 22.39.1002 on 7 other hosts."));
}

TEST(FleetSummary, CanLeaveOutEveryNameAndAddress) {
  for (const std::size_t hosts : {4U, 66U}) {
    SimulatedFleet fleet{{.hosts = hosts, .faults = {slow_sender}}};
    fleet.setup.anonymous = true;
    fleet.setup.notes = {"node1 has 10.1.2.3."};
    fleet.setup.command = {"weir", "fleet", "--receiver", "node2"};
    fleet.hosts[0].environment["host_name"] = "nodebox.example.test";
    fleet.hosts[1].name = "node1#1";
    fleet.hosts[1].environment["host_name"] = "node1";
    FleetRecorder recorder{fleet.setup, fleet.hosts};
    recorder.add({2, 3}, {"throughput", "tcp", Status::failed, {"node3 at 10.1.2.4 refused."}});
    fleet.measure(recorder);
    const Result result = recorder.finish("node0 left");
    const std::string document = to_json(result);
    EXPECT_EQ(document.find("node"), std::string::npos);
    EXPECT_EQ(document.find("10.1.2."), std::string::npos);
    EXPECT_THAT(verdict_of(result).at("text").text(), HasSubstr("traffic from host-4"));
  }
}

TEST(FleetDocument, LosesNothingInFoldingThePairsOfALargeFleet) {
  const Result result =
      SimulatedFleet{{.hosts = 66, .faults = {{1, 2, 1, 0, true}}, .paced = true}}.result();
  ASSERT_EQ(result.runs.size(), 1);
  const std::string document = to_json(result);
  EXPECT_GT(json::read(document).fields().at("runs").list().size(), 66 * 65);
  EXPECT_TRUE(to_json(from_json(document)) == document);
}

}  // namespace
}  // namespace weir::fleet::simulation
