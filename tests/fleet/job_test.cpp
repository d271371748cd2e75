// Schedules, the choice of hosts and network, and whole jobs whose ranks are threads.

#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "fleet/job/job.hpp"
#include "fleet/job/job_plan.hpp"
#include "fleet/job/rank_info.hpp"
#include "properties.hpp"

namespace weir::fleet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

using Counts = std::map<std::pair<std::size_t, std::size_t>, int>;

Counts count_directions(const PairSchedule& schedule) {
  Counts counts;
  for (std::size_t round = 0; round < schedule.rounds(); ++round) {
    for (const PairBatch& batch : schedule.round(round)) {
      for (const auto [sender, receiver] : batch) {
        ++counts[{sender, receiver}];
        if (schedule.both_ways) ++counts[{receiver, sender}];
      }
    }
  }
  return counts;
}

bool is_disjoint(const PairBatch& batch) {
  std::set<std::size_t> hosts;
  for (const auto [sender, receiver] : batch) hosts.insert({sender, receiver});
  return hosts.size() == 2 * batch.size();
}

TEST(FleetSchedule, NoPatternMeasuresADirectionTwiceOrLeavesAHostOut) {
  expect_property([](bool both_ways) {
    const auto pattern = static_cast<Pattern>(*rc::gen::inRange(0, 4));
    const auto hosts = *rc::gen::inRange<std::size_t>(2, 40);
    const PairSchedule schedule{pattern, hosts, *rc::gen::inRange<std::size_t>(0, hosts),
                                both_ways};
    const Counts counts = count_directions(schedule);
    RC_ASSERT(counts.size() == schedule.runs());
    std::set<std::size_t> seen;
    for (const auto& [pair, count] : counts) {
      RC_ASSERT(count == 1 && pair.first != pair.second);
      seen.insert({pair.first, pair.second});
      if (pattern == Pattern::pairs) RC_ASSERT(counts.contains({pair.second, pair.first}));
    }
    RC_ASSERT(seen.size() == hosts && *seen.rbegin() == hosts - 1);
  });
}

TEST(FleetSchedule, AllPairsTakesARoundOfDisjointPairsForEachHost) {
  for (const std::size_t hosts : {2U, 3U, 4U, 5U, 8U, 31U, 64U, 101U}) {
    const PairSchedule schedule{Pattern::all_pairs, hosts};
    EXPECT_EQ(schedule.rounds(), hosts % 2 == 0 ? hosts - 1 : hosts);
    EXPECT_EQ(count_directions(schedule).size(), hosts * (hosts - 1));
    for (std::size_t round = 0; round < schedule.rounds(); ++round) {
      for (const PairBatch& batch : schedule.round(round)) EXPECT_TRUE(is_disjoint(batch));
    }
  }
}

TEST(FleetSchedule, RingAndIncastAreOneBatch) {
  EXPECT_EQ(PairSchedule(Pattern::ring, 3).round(0),
            (std::vector<PairBatch>{{{0, 1}, {1, 2}, {2, 0}}}));
  EXPECT_EQ(PairSchedule(Pattern::incast, 3, 1).round(0),
            (std::vector<PairBatch>{{{0, 1}, {2, 1}}}));
}

TEST(FleetSchedule, SecondMeasurementsHaveTheirHostsToThemselves) {
  expect_property([] {
    std::vector<HostPair> pairs(*rc::gen::inRange<std::size_t>(0, 100));
    for (HostPair& pair : pairs) {
      pair.sender = *rc::gen::inRange<std::size_t>(0, 20);
      pair.receiver = (pair.sender + *rc::gen::inRange<std::size_t>(1, 20)) % 20;
    }
    std::vector<HostPair> placed;
    for (const PairBatch& batch : keep_apart(pairs, 20)) {
      RC_ASSERT(is_disjoint(batch) && (pairs.size() > 32 || batch.size() == 1));
      placed.insert(placed.end(), batch.begin(), batch.end());
    }
    RC_ASSERT(std::ranges::is_permutation(placed, pairs));
  });
}

/// Host `number` has a slow and a fast network, and the container bridge that every host has.
RankInfo info_of(int number) {
  const std::string name = fmt::format("node{}", number);
  return {.name = name,
          .machine = name,
          .addresses = {{"lo", "127.0.0.1", "127.0.0.0/8", true},
                        {"docker0", "172.17.0.1", "172.17.0.0/16", false, 400e9},
                        {"eth0", fmt::format("198.19.0.{}", number), "198.19.0.0/24", false, 1e9},
                        {"ib0", fmt::format("198.18.0.{}", number), "198.18.0.0/24", false, 1e11}},
          .cores = 8};
}

std::vector<std::string> participants_of(const JobPlan& fleet) {
  std::vector<std::string> all;
  for (const Participant& one : fleet.participants) {
    all.push_back(fmt::format("{} {} {}", one.rank, one.name, one.address.interface));
  }
  return all;
}

TEST(FleetPlan, TakesOneRankOfEachHostOnTheFastestSharedNetwork) {
  const std::vector infos{info_of(1), info_of(1), info_of(2), info_of(2)};
  FleetOptions options;
  options.receiver = "3";
  const JobPlan fleet = plan_job(infos, options);
  EXPECT_THAT(participants_of(fleet), ElementsAre("0 node1 ib0", "2 node2 ib0"));
  EXPECT_EQ(fleet.schedule.receiver, 1U);
  EXPECT_THAT(fleet.notes,
              ElementsAre(HasSubstr("also share eth0"), HasSubstr("4 ranks are on 2 hosts")));
}

TEST(FleetPlan, TakesEveryRankOfALoneHostOnLoopback) {
  const JobPlan fleet = plan_job(std::vector{info_of(1), info_of(1)}, {});
  EXPECT_THAT(participants_of(fleet), ElementsAre("0 node1#0 lo", "1 node1#1 lo"));
  EXPECT_THAT(fleet.notes, ElementsAre(HasSubstr("no network")));
}

TEST(FleetPlan, CountsHostsByNetworkStackAndMachinesByKernelWhateverTheirNames) {
  std::vector infos{info_of(1), info_of(2), info_of(3), info_of(4)};
  const auto placement = [&] { return plan_job(infos, {}).placement; };
  EXPECT_EQ(placement().text(), "4 hosts");
  EXPECT_EQ(placement().caution(), "");
  infos[1].machine = infos[0].machine;
  EXPECT_EQ(placement().text(), "4 ranks on 3 hosts");
  EXPECT_EQ(placement().caution(), "");
  infos[1].stack = "another namespace";
  EXPECT_EQ(placement().text(), "4 hosts on 3 machines");
  EXPECT_THAT(placement().caution(), HasSubstr("Some hosts are network namespaces"));
  for (RankInfo& info : infos) info.stack = info.machine = "the same";
  EXPECT_EQ(placement().text(), "4 ranks on 1 host");
}

TEST(FleetPlan, GoesOnWithoutAHostThatHasNoAddress) {
  std::vector infos{info_of(1), info_of(2), info_of(3)};
  infos[1].addresses.resize(2);
  EXPECT_THAT(plan_job(infos, {}).participants[1].fault, HasSubstr("node2 has no address"));
  infos[2].addresses.resize(2);
  EXPECT_THAT([&] { plan_job(infos, {}); }, ThrowsMessage<InputError>(HasSubstr("no two hosts")));
}

TEST(FleetPlan, AHostThatIsOffTheFastNetworkDoesNotMoveTheOthersOffIt) {
  std::vector infos{info_of(1), info_of(2), info_of(3), info_of(4), info_of(5)};
  infos.insert(infos.end(), {info_of(6), info_of(7), info_of(8)});
  infos[0].addresses.pop_back();
  infos[1].addresses.back() = {"ib1", "198.18.1.2", "198.18.1.0/24"};
  const JobPlan fleet = plan_job(infos, {});
  EXPECT_THAT(fleet.participants[0].fault, HasSubstr("node1 has no address in 198.18.0.0/24"));
  EXPECT_EQ(fleet.participants[1].address.interface, "ib1");
  EXPECT_EQ(fleet.participants[2].address.interface, "ib0");
}

TEST(FleetPlan, RefusesRanksThatWouldMeasureDifferentThings) {
  std::vector infos{info_of(1), info_of(2)};
  FleetOptions options;
  infos[0].traffic = describe_rank(options, false).traffic;
  options.rate = BitRate{1e6};
  infos[1].traffic = describe_rank(options, false).traffic;
  EXPECT_THAT([&] { plan_job(infos, {}); }, ThrowsMessage<InputError>(HasSubstr("ranks 0 and 1")));
}

/// Stands in for MPI, among threads.
struct Queues {
  std::mutex mutex;
  std::vector<std::deque<Messenger::RawMessage>> boxes;
};

class ThreadMessenger final : public Messenger {
 public:
  ThreadMessenger(Queues& queues, std::size_t rank) : queues_(queues), rank_(rank) {}

  [[nodiscard]] std::size_t rank() const override { return rank_; }
  [[nodiscard]] std::size_t size() const override { return queues_.boxes.size(); }
  void send(std::size_t to, std::string bytes) override {
    const std::scoped_lock lock(queues_.mutex);
    if (messages_left-- > 0) queues_.boxes[to].push_back({rank_, std::move(bytes)});
  }
  std::optional<RawMessage> poll() override {
    const std::scoped_lock lock(queues_.mutex);
    std::deque<RawMessage>& box = queues_.boxes[rank_];
    if (box.empty()) return std::nullopt;
    RawMessage raw = std::move(box.front());
    box.pop_front();
    return raw;
  }
  void give_up() override { gave_up = true; }

  int messages_left = 1'000'000;
  bool gave_up = false;

 private:
  Queues& queues_;
  std::size_t rank_;
};

class FleetJob : public testing::Test {
 protected:
  void start_ranks(std::size_t count) {
    queues.boxes.resize(count);
    for (std::size_t rank = 0; rank < count; ++rank) ranks.emplace_back(queues, rank);
    options.pattern = Pattern::incast;
    options.count = 10;
    options.size = 100;
    options.warmup = Seconds{0};
  }

  /// The pairs' runs. The job is interrupted before it measures any a second time.
  std::vector<weir::Run> measure(Seconds timeout) {
    const RankInfo info = describe_rank(options, false);
    std::atomic<bool> enough = false;
    const Watch watch{
        .on_step = [&](const std::string& line) { enough = !line.starts_with("round"); },
        .interrupt = &enough};
    std::vector<std::future<FleetResult>> parts;
    for (ThreadMessenger& rank : ranks) {
      parts.push_back(std::async(std::launch::async, [&, timeout] {
        return take_part(rank, info, options, watch, timeout);
      }));
    }
    std::vector<weir::Run> runs = parts.front().get().result.runs;
    runs.erase(runs.begin());
    return runs;
  }

  Queues queues;
  std::deque<ThreadMessenger> ranks;
  FleetOptions options;
};

TEST_F(FleetJob, AnIncastMayHaveMoreSendersThanAServerLetsWait) {
  start_ranks(71);
  const std::vector<weir::Run> runs = measure(Seconds{60});
  ASSERT_EQ(runs.size(), 70U);
  for (const weir::Run& run : runs) EXPECT_EQ(run.metrics.number("received_bytes"), 1000);
  for (const auto& box : queues.boxes) EXPECT_TRUE(box.empty());
  EXPECT_FALSE(ranks.front().gave_up);
}

TEST_F(FleetJob, TheOthersGoOnWhenARankFallsSilent) {
  start_ranks(3);
  ranks[1].messages_left = 2;  // RankInfo and ServerStarted.
  const std::vector<weir::Run> runs = measure(Seconds{1.5});
  EXPECT_THAT(runs.at(0).notes, ElementsAre(HasSubstr("(rank 1) has stopped answering")));
  EXPECT_EQ(runs.at(1).metrics.number("received_bytes"), 1000);
  EXPECT_TRUE(ranks.front().gave_up);
}

TEST_F(FleetJob, ARankThatNeverAnswersIsNamed) {
  start_ranks(2);
  ranks[1].messages_left = 0;
  EXPECT_THAT([&] { measure(Seconds{0.1}); },
              ThrowsMessage<MeasureError>(HasSubstr("rank 1 does not answer")));
}

}  // namespace
}  // namespace weir::fleet
