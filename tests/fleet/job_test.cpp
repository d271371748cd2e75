// Schedules, the choice of hosts and network, and whole jobs whose ranks are threads.

#include <deque>
#include <future>
#include <map>
#include <mutex>
#include <set>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "fleet/job/conductor.hpp"
#include "fleet/job/hello.hpp"
#include "fleet/job/muster.hpp"
#include "properties.hpp"

namespace weir::fleet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

using Counts = std::map<std::pair<std::size_t, std::size_t>, int>;

Counts count_directions(const Schedule& schedule) {
  Counts counts;
  for (std::size_t round = 0; round < schedule.rounds(); ++round) {
    for (const Turn& turn : schedule.round(round)) {
      for (const auto [sender, receiver] : turn) {
        ++counts[{sender, receiver}];
        if (schedule.both_ways) ++counts[{receiver, sender}];
      }
    }
  }
  return counts;
}

bool is_disjoint(const Turn& turn) {
  std::set<std::size_t> hosts;
  for (const auto [sender, receiver] : turn) hosts.insert({sender, receiver});
  return hosts.size() == 2 * turn.size();
}

TEST(FleetSchedule, NoPatternMeasuresADirectionTwiceOrLeavesAHostOut) {
  expect_property([](bool both_ways) {
    const auto pattern = static_cast<Pattern>(*rc::gen::inRange(0, 4));
    const auto hosts = *rc::gen::inRange<std::size_t>(2, 40);
    const Schedule schedule{pattern, hosts, *rc::gen::inRange<std::size_t>(0, hosts), both_ways};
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
    const Schedule schedule{Pattern::all_pairs, hosts};
    EXPECT_EQ(schedule.rounds(), hosts % 2 == 0 ? hosts - 1 : hosts);
    EXPECT_EQ(count_directions(schedule).size(), hosts * (hosts - 1));
    for (std::size_t round = 0; round < schedule.rounds(); ++round) {
      for (const Turn& turn : schedule.round(round)) EXPECT_TRUE(is_disjoint(turn));
    }
  }
}

TEST(FleetSchedule, RingAndIncastAreOneTurn) {
  EXPECT_EQ(Schedule(Pattern::ring, 3).round(0), (Round{{{0, 1}, {1, 2}, {2, 0}}}));
  EXPECT_EQ(Schedule(Pattern::incast, 3, 1).round(0), (Round{{{0, 1}, {2, 1}}}));
}

TEST(FleetSchedule, SecondMeasurementsHaveTheirHostsToThemselves) {
  expect_property([] {
    std::vector<Pair> pairs(*rc::gen::inRange<std::size_t>(0, 100));
    for (Pair& pair : pairs) {
      pair.sender = *rc::gen::inRange<std::size_t>(0, 20);
      pair.receiver = (pair.sender + *rc::gen::inRange<std::size_t>(1, 20)) % 20;
    }
    std::vector<Pair> placed;
    for (const Turn& turn : keep_apart(pairs, 20)) {
      RC_ASSERT(is_disjoint(turn) && (pairs.size() > 32 || turn.size() == 1));
      placed.insert(placed.end(), turn.begin(), turn.end());
    }
    RC_ASSERT(std::ranges::is_permutation(placed, pairs));
  });
}

/// Host `number` has a slow and a fast network, and the container bridge that every host has.
Hello hello_of(int number) {
  const std::string name = fmt::format("node{}", number);
  return {
      .name = name,
      .machine = name,
      .attachments = {{"lo", "127.0.0.1", "127.0.0.0/8", true},
                      {"docker0", "172.17.0.1", "172.17.0.0/16", false, 400e9},
                      {"eth0", fmt::format("198.19.0.{}", number), "198.19.0.0/24", false, 1e9},
                      {"ib0", fmt::format("198.18.0.{}", number), "198.18.0.0/24", false, 1e11}},
      .cores = 8};
}

std::vector<std::string> stations_of(const Muster& fleet) {
  std::vector<std::string> all;
  for (const Station& one : fleet.stations) {
    all.push_back(fmt::format("{} {} {}", one.rank, one.name, one.attachment.interface));
  }
  return all;
}

TEST(FleetMuster, TakesOneRankOfEachHostOnTheFastestSharedNetwork) {
  const std::vector hellos{hello_of(1), hello_of(1), hello_of(2), hello_of(2)};
  FleetOptions options;
  options.receiver = "3";
  const Muster fleet = muster(hellos, options);
  EXPECT_THAT(stations_of(fleet), ElementsAre("0 node1 ib0", "2 node2 ib0"));
  EXPECT_EQ(fleet.schedule.receiver, 1U);
  EXPECT_THAT(fleet.notes,
              ElementsAre(HasSubstr("also share eth0"), HasSubstr("4 ranks are on 2 hosts")));
}

TEST(FleetMuster, TakesEveryRankOfALoneHostOnLoopback) {
  const Muster fleet = muster(std::vector{hello_of(1), hello_of(1)}, {});
  EXPECT_THAT(stations_of(fleet), ElementsAre("0 node1#0 lo", "1 node1#1 lo"));
  EXPECT_THAT(fleet.notes, ElementsAre(HasSubstr("no network")));
}

TEST(FleetMuster, GoesOnWithoutAHostThatHasNoAddress) {
  std::vector hellos{hello_of(1), hello_of(2), hello_of(3)};
  hellos[1].attachments.resize(2);
  EXPECT_THAT(muster(hellos, {}).stations[1].fault, HasSubstr("node2 has no address"));
  hellos[2].attachments.resize(2);
  EXPECT_THAT([&] { muster(hellos, {}); }, ThrowsMessage<InputError>(HasSubstr("no two hosts")));
}

TEST(FleetMuster, AHostThatIsOffTheFastNetworkDoesNotMoveTheOthersOffIt) {
  std::vector hellos{hello_of(1), hello_of(2), hello_of(3), hello_of(4), hello_of(5)};
  hellos.insert(hellos.end(), {hello_of(6), hello_of(7), hello_of(8)});
  hellos[0].attachments.pop_back();
  hellos[1].attachments.back() = {"ib1", "198.18.1.2", "198.18.1.0/24"};
  const Muster fleet = muster(hellos, {});
  EXPECT_THAT(fleet.stations[0].fault, HasSubstr("node1 has no address in 198.18.0.0/24"));
  EXPECT_EQ(fleet.stations[1].attachment.interface, "ib1");
  EXPECT_EQ(fleet.stations[2].attachment.interface, "ib0");
}

TEST(FleetMuster, RefusesRanksThatWouldMeasureDifferentThings) {
  std::vector hellos{hello_of(1), hello_of(2)};
  FleetOptions options;
  hellos[0].traffic = introduce(options, false).traffic;
  options.rate = BitRate{1e6};
  hellos[1].traffic = introduce(options, false).traffic;
  EXPECT_THAT([&] { muster(hellos, {}); }, ThrowsMessage<InputError>(HasSubstr("ranks 0 and 1")));
}

/// Stands in for MPI, among threads.
struct Office {
  std::mutex mutex;
  std::vector<std::deque<Mailbox::Letter>> boxes;
};

class ThreadMailbox final : public Mailbox {
 public:
  ThreadMailbox(Office& office, std::size_t rank) : office_(office), rank_(rank) {}

  [[nodiscard]] std::size_t rank() const override { return rank_; }
  [[nodiscard]] std::size_t size() const override { return office_.boxes.size(); }
  void send(std::size_t to, std::string bytes) override {
    const std::scoped_lock lock(office_.mutex);
    if (letters_left-- > 0) office_.boxes[to].push_back({rank_, std::move(bytes)});
  }
  std::optional<Letter> poll() override {
    const std::scoped_lock lock(office_.mutex);
    std::deque<Letter>& box = office_.boxes[rank_];
    if (box.empty()) return std::nullopt;
    Letter letter = std::move(box.front());
    box.pop_front();
    return letter;
  }
  void give_up() override { gave_up = true; }

  int letters_left = 1'000'000;
  bool gave_up = false;

 private:
  Office& office_;
  std::size_t rank_;
};

class FleetJob : public testing::Test {
 protected:
  void hire(std::size_t count) {
    office.boxes.resize(count);
    for (std::size_t rank = 0; rank < count; ++rank) ranks.emplace_back(office, rank);
    options.pattern = Pattern::incast;
    options.count = 10;
    options.size = 100;
    options.warmup = Seconds{0};
  }

  /// The pairs' runs. The job is interrupted before it measures any a second time.
  std::vector<weir::Run> measure(Seconds patience) {
    const Hello hello = introduce(options, false);
    std::atomic<bool> enough = false;
    const Watch watch{
        .on_step = [&](const std::string& line) { enough = !line.starts_with("round"); },
        .interrupt = &enough};
    std::vector<std::future<FleetResult>> parts;
    for (ThreadMailbox& rank : ranks) {
      parts.push_back(std::async(std::launch::async, [&, patience] {
        return take_part(rank, hello, options, watch, patience);
      }));
    }
    std::vector<weir::Run> runs = parts.front().get().result.runs;
    runs.erase(runs.begin());
    return runs;
  }

  Office office;
  std::deque<ThreadMailbox> ranks;
  FleetOptions options;
};

TEST_F(FleetJob, AnIncastMayHaveMoreSendersThanAServerLetsWait) {
  hire(71);
  const std::vector<weir::Run> runs = measure(Seconds{60});
  ASSERT_EQ(runs.size(), 70U);
  for (const weir::Run& run : runs) EXPECT_EQ(run.metrics.number("received_bytes"), 1000);
  for (const auto& box : office.boxes) EXPECT_TRUE(box.empty());
  EXPECT_FALSE(ranks.front().gave_up);
}

TEST_F(FleetJob, TheOthersGoOnWhenARankFallsSilent) {
  hire(3);
  ranks[1].letters_left = 2;  // Hello and Serving.
  const std::vector<weir::Run> runs = measure(Seconds{1.5});
  EXPECT_THAT(runs.at(0).notes, ElementsAre(HasSubstr("(rank 1) has stopped answering")));
  EXPECT_EQ(runs.at(1).metrics.number("received_bytes"), 1000);
  EXPECT_TRUE(ranks.front().gave_up);
}

TEST_F(FleetJob, ARankThatNeverAnswersIsNamed) {
  hire(2);
  ranks[1].letters_left = 0;
  EXPECT_THAT([&] { measure(Seconds{0.1}); },
              ThrowsMessage<MeasureError>(HasSubstr("rank 1 does not answer")));
}

}  // namespace
}  // namespace weir::fleet
