// The analysis of a program's threads, on events whose times are exact.

#include <gmock/gmock.h>

#include "watch/analysis/findings.hpp"
#include "watch/thread_log.hpp"

namespace weir::watch {
namespace {

/// Process 1, whose threads are told to a log as the kernel would.
class Script {
 public:
  explicit Script(LogBudget budget = {}) : log(budget) {
    recording.sight = Sight::wakeups;
    recording.samples_kernel = true;
    recording.root = 1;
    log.set_cores(4);
    log.found({1, 1}, "main", 0);
  }

  StackId function(const std::string& name) {
    CallTree& tree = recording.tree;
    tree.calls.push_back({no_stack, static_cast<FunctionId>(tree.functions.size())});
    tree.functions.push_back({name, Author::program});
    return static_cast<StackId>(tree.calls.size() - 1);
  }

  void start(int thread, const std::string& name) {
    log.born({1, thread}, 1, 0);
    log.named({1, thread}, name, false, 0);
    log.got_core(thread, 0);
  }

  void compute(int thread, StackId stack, Nanos from, Nanos to) {
    for (Nanos time = from + millisecond / 2; time < to; time += millisecond) {
      log.sampled(thread, {time, stack});
    }
  }

  void wait(int thread, WaitCall call, StackId stack, Nanos time) {
    log.will_wait_at(thread, {.stack = stack, .call = call});
    log.left_core(thread, false, time);
  }

  /// With no `by`, a timer does it.
  void wake(int thread, int by, Nanos time) {
    if (recording.sight == Sight::wakeups) {
      log.woken(thread, by != 0 ? Waker::thread : Waker::interrupt, by, no_stack, time);
    }
    log.got_core(thread, time + microsecond);
  }

  Findings finish(Nanos time) {
    log.exited(1, time);
    log.finish(time, recording);
    return analyse(recording);
  }

  [[nodiscard]] std::string name_of(const Target& target) const {
    return recording.tree.functions[target.function].name;
  }

  ThreadLog log;
  Recording recording;
};

/// In each round the main thread computes for `parse_ms` while a helper sleeps for 10 ms, and then
/// it waits for the helper.
Findings compute_beside_a_sleep(Script& script, int parse_ms, int rounds) {
  const StackId parse = script.function("parse");
  const StackId commit = script.function("commit");
  const StackId collect = script.function("collect");
  const StackId idle = script.function("idle");
  script.start(2, "helper");
  Nanos time = 0;
  for (int round = 0; round < rounds; ++round) {
    script.wait(2, WaitCall::sleep, commit, time + 10 * microsecond);
    script.compute(1, parse, time, time + parse_ms * millisecond);
    script.wait(1, WaitCall::futex, collect, time + parse_ms * millisecond);
    time += 10 * millisecond;
    script.wake(2, 0, time);
    script.wake(1, 2, time + 5 * microsecond);
    script.wait(2, WaitCall::futex, idle, time + 10 * microsecond);
    script.wake(2, 1, time += 20 * microsecond);
    script.log.advance(time += 5 * microsecond);
  }
  script.log.exited(2, time);
  return script.finish(time + microsecond);
}

class ProgramAnalysis : public testing::TestWithParam<Sight> {};

TEST_P(ProgramAnalysis, AGainStopsAtTheNextLimit) {
  Script script;
  script.recording.sight = GetParam();
  const Findings findings = compute_beside_a_sleep(script, 7, 50);
  ASSERT_EQ(findings.prospects.size(), 2U);
  const Prospect& best = findings.prospects[0];
  EXPECT_EQ(findings.limit, ProgramLimit::waiting);
  EXPECT_EQ(script.name_of(best.target), "commit");
  EXPECT_NEAR(*best.gain_from_a_fifth, 0.2, 0.005);
  EXPECT_NEAR(*best.gain_from_twice, 10.0 / 7 - 1, 0.01);
  EXPECT_EQ(script.name_of(*best.next), "parse");
  EXPECT_THAT(findings.doubts, testing::IsEmpty());

  const Prospect& busiest = findings.prospects[1];
  EXPECT_GT(busiest.cpu_share, 0.99);
  EXPECT_LT(*busiest.gain_from_twice, 0.005);
}

INSTANTIATE_TEST_SUITE_P(Evidence, ProgramAnalysis,
                         testing::Values(Sight::wakeups, Sight::switches));

TEST(LongRecording, IsBoundedAndGivesTheSameAnswer) {
  const LogBudget budget{.first_window = 1000, .later_window = 500, .windows = 5};
  Script script{budget};
  const Findings findings = compute_beside_a_sleep(script, 7, 5000);
  std::size_t kept = 0;
  for (const Window& window : script.recording.windows) {
    for (const ThreadRecord& thread : window.threads) {
      kept += thread.pauses.size() + thread.samples.size();
    }
  }
  EXPECT_LT(kept, budget.first_window + budget.windows * budget.later_window + 100);
  EXPECT_EQ(script.recording.samples, 35'000U);
  EXPECT_NEAR(findings.seconds, 50, 0.2);
  EXPECT_EQ(script.name_of(findings.prospects.at(0).target), "commit");
  EXPECT_NEAR(*findings.prospects[0].gain_from_a_fifth, 0.2, 0.01);
}

TEST(LostEvents, SpoilTheConfidence) {
  Script script;
  script.recording.lost_events = 1;
  EXPECT_THAT(compute_beside_a_sleep(script, 7, 50).doubts,
              testing::ElementsAre(Doubt::lost_events));
}

TEST(Neighbours, ThatTakeTheCoresAreTheLimit) {
  Script script;
  const StackId parse = script.function("parse");
  for (Nanos time = 0; time < 400 * millisecond; time += 8 * millisecond) {
    script.compute(1, parse, time, time + 4 * millisecond);
    script.log.left_core(1, true, time + 4 * millisecond);
    script.log.got_core(1, time + 8 * millisecond);
  }
  const Findings findings = script.finish(400 * millisecond);
  EXPECT_EQ(findings.limit, ProgramLimit::cores);
  EXPECT_NEAR(findings.neighbour_share, 0.5, 0.01);
  EXPECT_NEAR(*findings.gain_from_cores, 1, 0.01);
}

/// Thread 2 sleeps in beats until 1 ms after thread 3 has ended, which computes or also sleeps.
Findings beat_beside_a_worker(Script& script, int beats, bool worker_sleeps) {
  const StackId beat = script.function("beat");
  const StackId work = script.function("work");
  script.start(2, "heart");
  script.start(3, "worker");
  script.wait(1, WaitCall::futex, script.function("join"), microsecond);
  const Nanos gap = 600 * millisecond / beats;
  Nanos time = 0;
  for (int at = 0; at < beats; ++at, time += gap) {
    const Nanos done = time + gap - (at + 1 < beats ? 5 * microsecond : gap / 2);
    script.wait(2, WaitCall::sleep, beat, time + 10 * microsecond);
    if (worker_sleeps) {
      script.wait(3, WaitCall::sleep, work, time + 10 * microsecond);
      script.wake(3, 0, done);
    } else {
      script.compute(3, work, time, done);
    }
    if (at + 1 == beats) script.log.exited(3, done + 2 * microsecond);
    script.wake(2, 0, time + gap);
  }
  script.wake(1, 2, time + 5 * microsecond);
  script.log.exited(2, time + 5 * microsecond);
  return script.finish(time + 20 * microsecond);
}

TEST(AHeartbeat, IsNotTheLimitOfTheWorkThatItWaitsFor) {
  Script script;
  const Findings findings = beat_beside_a_worker(script, 6, false);
  EXPECT_EQ(script.name_of(findings.prospects.at(0).target), "work");
}

TEST(ThreadsThatStopTogether, SpoilTheConfidenceIfTheyAreAlikeOrHadFewBeats) {
  for (const auto& [beats, alike] : {std::pair{50, true}, std::pair{3, false}}) {
    Script script;
    EXPECT_THAT(beat_beside_a_worker(script, beats, alike).doubts,
                testing::Contains(Doubt::stopped_together));
  }
}

TEST(ABusyBystander, IsNotTakenForTheWakerOfOneSlowWakeUp) {
  Script script;
  script.recording.sight = Sight::switches;
  const StackId churn = script.function("churn");
  const StackId commit = script.function("commit");
  const StackId collect = script.function("collect");
  const StackId idle = script.function("idle");
  script.start(2, "helper");
  script.start(3, "bystander");
  Nanos time = 0;
  for (int round = 0; round < 25; ++round) {
    const Nanos start = time;
    script.wait(2, WaitCall::sleep, commit, time + 10 * microsecond);
    script.wait(1, WaitCall::futex, collect, time + 10 * microsecond);
    script.wake(2, 0, time += 10 * millisecond);
    script.wait(2, WaitCall::futex, idle, time + 10 * microsecond);
    script.wake(1, 2, time += (round == 20 ? 500 : 20) * microsecond);
    script.wake(2, 1, time += 20 * microsecond);
    script.compute(3, churn, start, time += 5 * microsecond);
  }
  script.log.exited(2, time);
  const Findings findings = script.finish(time + microsecond);
  EXPECT_EQ(script.name_of(findings.prospects.at(0).target), "commit");
  for (const Waiting& wait : findings.waits) {
    EXPECT_NE(findings.jobs.all[wait.on.value_or(wait.waiter)].name, "bystander");
  }
}

TEST(AWaitSeenInProcAlone, IsPutDownToAThreadThatWasLastSeenWaitingForACore) {
  Script script;
  script.recording.sight = Sight::proc;
  script.start(2, "worker");
  script.wait(1, WaitCall::futex, script.function("join"), microsecond);
  script.log.left_core(2, true, 90 * millisecond);
  script.log.exited(2, 100 * millisecond);
  const Findings findings = script.finish(100 * millisecond);
  ASSERT_TRUE(findings.waits.at(0).on);
  EXPECT_EQ(findings.jobs.all[findings.waits.at(0).on.value_or(0)].name, "worker");
}

TEST(AWakeUpThatTheKernelDoesNotTell, IsNotPutDownToABusyThread) {
  Script script;
  const StackId churn = script.function("churn");
  const StackId tick = script.function("tick");
  script.start(2, "bystander");
  Nanos time = 0;
  for (int round = 0; round < 20; ++round) {
    script.wait(1, WaitCall::futex, tick, time + 10 * microsecond);
    script.compute(2, churn, time, time + 10 * millisecond);
    script.log.got_core(1, time += 10 * millisecond);
  }
  const Findings findings = script.finish(time + microsecond);
  EXPECT_EQ(findings.waits.at(0).activity, Activity::timeout);
  EXPECT_FALSE(findings.waits.at(0).on);
}

TEST(ALoopWithADeadline, GainsNothingFromFasterWork) {
  for (const bool has_deadline : {true, false}) {
    Script script;
    const StackId work = script.function("work");
    const StackId rest = script.function("rest");
    Nanos time = 0;
    for (int round = 0; round < 50; ++round) {
      const Nanos done = time + (3 + round % 3) * millisecond;
      script.compute(1, work, time, done);
      script.wait(1, WaitCall::sleep, rest, done);
      time = has_deadline ? time + 10 * millisecond : done + 6 * millisecond;
      script.wake(1, 0, time);
    }
    const Findings findings = script.finish(time + 10 * microsecond);
    EXPECT_NEAR(*findings.prospects.at(1).gain_from_twice, has_deadline ? 0 : 0.25, 0.01);
  }
}

TEST(TwoEqualFunctions, AreTooCloseToBeSure) {
  Script script;
  script.compute(1, script.function("parse"), 0, 200 * millisecond);
  script.compute(1, script.function("sort"), 200 * millisecond, 400 * millisecond);
  const Findings findings = script.finish(400 * millisecond);
  EXPECT_NEAR(*findings.prospects.at(0).gain_from_a_fifth, 1 / (1 - 0.5 / 6) - 1, 0.001);
  EXPECT_THAT(findings.doubts, testing::ElementsAre(Doubt::close_rival));
}

}  // namespace
}  // namespace weir::watch
