#include "pipeline/stall.hpp"

#include <gmock/gmock.h>

namespace weir::pipeline {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using State = WorkerState;

/// A pipeline that is the same at both readings, unless a test changes `earlier` last.
struct Frozen {
  explicit Frozen(std::initializer_list<const char*> names) {
    for (const char* name : names) graph.stages.push_back({.name = name});
    now.stages.resize(names.size(), {.items = 10});
  }

  void join(std::size_t from, std::size_t to, double fill) {
    graph.channels.push_back({.from = {from}, .to = {to}, .capacity = 4});
    now.channels.push_back({.fill = fill, .pushes = 10, .pops = 10});
  }
  void set(std::size_t stage, State state, std::optional<std::size_t> channel = {}) {
    now.stages[stage].workers.push_back({state, channel, 3s});
  }
  [[nodiscard]] Stall diagnose(std::initializer_list<std::size_t> moving = {}) const {
    Reading earlier = now;
    earlier.time -= 1s;
    for (const std::size_t stage : moving) earlier.stages[stage].items = 5;
    return diagnose_stall(graph, earlier, now);
  }

  Graph graph;
  Reading now;
};

TEST(Stall, NamesTheCycleAndNotItsVictims) {
  Frozen run{"sink", "source", "fork", "filter", "join"};
  run.join(1, 2, 4);
  run.join(2, 4, 4);
  run.join(2, 3, 0);
  run.join(3, 4, 0);
  run.join(4, 0, 0);
  run.set(0, State::starved, 4);
  run.set(1, State::blocked, 0);
  run.set(2, State::blocked, 1);
  run.set(3, State::starved, 2);
  run.set(4, State::starved, 3);
  const Stall stall = run.diagnose();
  EXPECT_EQ(stall.kind, StallKind::deadlock);
  EXPECT_THAT(stall.stages, ElementsAre(2, 4, 3));
  EXPECT_THAT(stall.text, HasSubstr("Deadlock: fork → join → filter → fork."));
  EXPECT_THAT(stall.text, HasSubstr("* fork has waited 3.00 s on join, for room in \"fork → join\" "
                                    "(holds 4 of 4)\n"));
  EXPECT_THAT(stall.text, HasSubstr("  sink has waited 3.00 s on join, for an item in"));
}

TEST(Stall, ACycleWithAWayOutIsNoDeadlock) {
  Frozen run{"a", "b"};
  run.join(0, 1, 4);
  run.join(0, 1, 0);
  run.set(0, State::blocked, 0);
  run.set(1, State::starved, 1);
  EXPECT_EQ(run.diagnose().kind, StallKind::deadlock);
  EXPECT_EQ(run.diagnose({1}).kind, StallKind::none);
  run.set(1, State::working);
  EXPECT_EQ(run.diagnose().kind, StallKind::long_item);
  EXPECT_THAT(run.diagnose().stages, ElementsAre(1));
}

TEST(Stall, SlowInputIsNoDeadlock) {
  Frozen run{"file", "camera", "join"};
  run.join(0, 2, 4);
  run.join(1, 2, 0);
  run.set(0, State::blocked, 0);
  run.set(1, State::idle);
  run.set(2, State::starved, 1);
  EXPECT_EQ(run.diagnose().kind, StallKind::input);
  EXPECT_THAT(run.diagnose().stages, ElementsAre(1));
}

TEST(Stall, SaysHowAWakeUpWasLost) {
  Frozen run{"decode", "detect"};
  run.join(0, 1, 4);
  run.set(0, State::blocked, 0);
  EXPECT_EQ(run.diagnose().kind, StallKind::lost_wake_up);
  EXPECT_THAT(run.diagnose().stages, ElementsAre(1));
  StageReading& detect = run.now.stages[1];
  detect.queued = detect.wake_pending = false;
  EXPECT_THAT(run.diagnose().text, HasSubstr("never sent"));
  detect.wake_pending = true;
  EXPECT_THAT(run.diagnose().text, HasSubstr("never consumed: it is still pending"));
  detect.queued = true;
  EXPECT_THAT(run.diagnose().text, HasSubstr("never consumed: the stage is queued"));
}

TEST(Stall, AProducerAsleepAtAnEmptyQueueLostItsWakeUp) {
  Frozen run{"a", "b"};
  run.join(0, 1, 0);
  run.set(0, State::blocked, 0);
  run.set(1, State::starved, 0);
  EXPECT_EQ(run.diagnose().kind, StallKind::lost_wake_up);
  EXPECT_THAT(run.diagnose().stages, ElementsAre(0));
}

TEST(Stall, AStageThatWaitsToFillItsBatchLostNothing) {
  Frozen run{"camera", "batch"};
  run.join(0, 1, 2);
  run.now.channels[0].pops = 40;
  run.set(1, State::starved, 0);
  EXPECT_EQ(run.diagnose().kind, StallKind::input);
}

TEST(Stall, FindsAPoolWhoseThreadsAreAllBlocked) {
  Frozen run{"produce", "consume"};
  run.graph.pools.push_back({"cpu", 2});
  run.graph.stages[0].pool = run.graph.stages[1].pool = 0;
  run.join(0, 1, 4);
  run.set(0, State::blocked, 0);
  run.set(0, State::blocked, 0);
  EXPECT_EQ(run.diagnose().kind, StallKind::deadlock);
  EXPECT_THAT(run.diagnose().text, HasSubstr("for a thread of \"cpu\""));
}

TEST(Stall, SaysWhenAStageWaitsOnOneThatEnded) {
  Frozen run{"read\033[2J", "parse"};
  run.join(0, 1, 0);
  run.set(0, State::finished);
  run.set(1, State::starved, 0);
  EXPECT_EQ(run.diagnose().kind, StallKind::abandoned);
  EXPECT_THAT(run.diagnose().text, HasSubstr("parse waits on read?[2J, which has ended"));
}

TEST(Stall, TakesReadingsFromBeforeTheGraphGrew) {
  Frozen run{"a", "b"};
  run.join(0, 1, 1);
  EXPECT_EQ(diagnose_stall(run.graph, {}, run.now).kind, StallKind::none);
  EXPECT_EQ(diagnose_stall({}, {}, {}).kind, StallKind::none);
}

}  // namespace
}  // namespace weir::pipeline
