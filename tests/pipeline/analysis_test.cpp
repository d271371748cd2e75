#include <random>

#include <gmock/gmock.h>

#include <weir/report.hpp>

#include "pipeline/analysis/analyse.hpp"
#include "pipeline/run_parts.hpp"
#include "pipeline/simulation.hpp"

namespace weir::pipeline {
namespace {

using namespace simulation;
using namespace std::chrono_literals;
using testing::Contains;
using testing::HasSubstr;
using Found = weir::Run;

Found found_in(const Model& model) { return analyse(Simulation{model}.record()); }

template <class Change>
double true_gain(Model model, Change change) {
  const double before = Simulation{model}.items_per_tick();
  change(model);
  return 100 * (Simulation{model}.items_per_tick() / before - 1);
}

auto faster(std::size_t stage, double speed) {
  return [=](Model& model) {
    Cost& cost = model.stages[stage].cost;
    cost = [cost, speed](int item) { return cost(item) / speed; };
  };
}

/// Multiples of 6, which stay whole when a stage is 20% faster.
Cost varying(unsigned seed, unsigned most) {
  std::mt19937 random{seed};
  std::vector<double> costs(512);
  for (double& cost : costs) cost = 6.0 * static_cast<double>(1 + random() % most);
  return [costs](int item) { return costs[static_cast<std::size_t>(item) % costs.size()]; };
}

template <class Edit>
Recording edited(Recording recording, Edit edit) {
  edit(recording.start);
  for (Window& window : recording.windows) edit(window.end);
  return recording;
}

const Model slow_consumer{{{"read", always(2)}, {"parse", always(3), 1}, {"write", always(12), 1}}};

TEST(PipelineVerdict, BlamesTheConsumerAndNotTheStagesThatItBlocks) {
  const Found run = found_in(slow_consumer);
  EXPECT_EQ(blame(run), "cpu write");
  EXPECT_EQ(verdict_of(run, "evidence").text(), "replay");
  EXPECT_FALSE(verdict_of(run, "moved").boolean());
  EXPECT_TRUE(verdict_of(run, "too_close").list().empty());
  EXPECT_THAT(verdict_of(run, "repair").text(), HasSubstr("Another worker would gain"));
  EXPECT_NEAR(run.metrics.number("items_per_second").value(), 1000.0 / 12, 1);
  const Fields& parse = stage_metrics(run, "parse");
  EXPECT_NEAR(parse.at("blocked_percent").number(), 75, 1);
  EXPECT_NEAR(parse.at("item_mean_ns").number(), 3e6, 1);
  EXPECT_NEAR(parse.at("cpu_share_percent").number(), 20, 1);
  EXPECT_NEAR(parse.at("pressure_percent").number(), 0, 2);
  EXPECT_NEAR(stage_metrics(run, "write").at("pressure_percent").number(), 100, 2);
}

TEST(PipelineVerdict, TellsComputingFromWaiting) {
  for (const auto& [share, expected] :
       {std::pair{0.9, "cpu b"}, {0.8, "mixed b"}, {0.4, "mixed b"}, {0.3, "waiting b"}}) {
    EXPECT_EQ(blame(found_in({{{"a", always(1)}, {"b", always(5), share}}})), expected);
  }
}

TEST(PipelineVerdict, CallsASpinOnADeviceAWait) {
  const Found run = analyse(edited(Simulation{slow_consumer}.record(), [](Reading& reading) {
    reading.stages[2].spinning = reading.stages[2].cpu.value() * 0.9;
  }));
  EXPECT_EQ(blame(run), "waiting write");
  EXPECT_NEAR(stage_metrics(run, "write").at("off_cpu_percent").number(), 90, 1);
}

TEST(PipelineVerdict, BlamesTheSlowBranchOfAFanOut) {
  for (const int capacity : {2, 1000}) {
    const Found run =
        found_in({.stages = {{"tee", always(2)}, {"fast", always(4)}, {"slow", always(9)}},
                  .queues = {{0, 1, capacity}, {0, 2, capacity}},
                  .items = 5000,
                  .ticks = 2000});
    EXPECT_EQ(blame(run), "waiting slow") << capacity;
    EXPECT_LT(gain(run, "twice_as_fast", "fast"), 1) << capacity;
  }
}

TEST(PipelineVerdict, BlamesNoStageWhenAllKeepUpWithACamera) {
  const Found run = found_in(
      {.stages = {{.name = "camera", .cost = always(1), .interval = 33}, {"detect", always(25), 1}},
       .items = 90});
  EXPECT_EQ(blame(run), "input");
  EXPECT_LT(gain(run, "twice_as_fast", "detect"), 1);
  EXPECT_EQ(what_if(run, "twice_as_fast", "detect").at("next_limit").text(), "input");
}

TEST(PipelineVerdict, TellsASourceThatWaitsForAClockFromOneThatIsSlow) {
  const auto late = [](int item) { return varying(1, 3)(item) / 6; };
  const Cost paced = [&](int item) { return 33 + late(item + 1) - late(item); };
  const Cost slow = [&](int item) { return 31 + late(item); };
  EXPECT_EQ(blame(found_in({.stages = {{"grab", paced}, {"show", always(5)}}, .items = 90})),
            "input");
  EXPECT_EQ(blame(found_in({.stages = {{"grab", slow}, {"show", always(5)}}, .items = 90})),
            "waiting grab");
}

TEST(PipelineVerdict, KnowsASinkThatKeepsToAClock) {
  Recording recording = edited(Simulation{slow_consumer}.record(), [](Reading& reading) {
    StageReading& sink = reading.stages[2];
    sink.starved = sink.working.value() * 0.9;
    sink.cpu = sink.working = sink.working.value() * 0.1;
  });
  recording.graph.stages[2].live = true;
  EXPECT_EQ(blame(analyse(recording)), "input");
}

TEST(PipelineVerdict, BlamesTheStageBehindAQueueThatDrops) {
  const Found run = found_in({.stages = {{"grab", always(5)}, {"detect", always(12)}},
                              .queues = {{0, 1, 4, true}},
                              .items = 500});
  EXPECT_EQ(blame(run), "waiting detect");
  EXPECT_NEAR(gain(run, "twice_as_fast", "detect"), 100, 4);
  EXPECT_NEAR(gain(run, "twice_as_fast", "grab"), 0, 1);
  EXPECT_THAT(run.notes, Contains(HasSubstr("dropped")));
}

TEST(PipelineVerdict, SeesThroughQueuesTooDeepToFill) {
  const Found run = found_in({.stages = {{"a", always(4)}, {"b", always(6)}, {"c", always(5)}},
                              .capacity = 100'000,
                              .items = 5000,
                              .ticks = 2000});
  EXPECT_EQ(blame(run), "waiting b");
  EXPECT_NEAR(stage_metrics(run, "a").at("working_percent").number(), 100, 1);
  EXPECT_NEAR(stage_metrics(run, "a").at("load_percent").number(), 67, 2);
}

TEST(PipelineVerdict, NamesTheCoresAndTheirHeaviestUser) {
  const Model model{.stages = {{"a", always(6), 1}, {"b", always(24), 1, 4}, {"c", always(12), 1}},
                    .items = 100,
                    .cores = 2};
  const Found run = found_in(model);
  EXPECT_EQ(blame(run), "cores b");
  EXPECT_LT(gain(run, "another_worker", "b"), 3);
  EXPECT_NEAR(gain(run, "faster_20_percent", "b"), true_gain(model, faster(1, 1.2)), 3);
}

TEST(PipelineVerdict, SaysWhenTwoStagesAreTooCloseToCall) {
  const Found run = found_in({{{"a", always(2)}, {"b", always(10)}, {"c", always(10)}}});
  ASSERT_EQ(verdict_of(run, "too_close").list().size(), 1);
  EXPECT_NE(verdict_of(run, "stage").text(), "a");
  EXPECT_THAT(verdict_of(run, "text").text(), HasSubstr("too close to call"));
}

TEST(PipelineVerdict, FollowsTheBottleneckToAStageThatSlowsDown) {
  const Found run =
      found_in({{{"steady", always(10)}, {"ageing", [](int item) { return 1 + item / 10; }}}});
  const List& slices = run.details.at("timeline").list();
  ASSERT_GT(slices.size(), 10);
  EXPECT_EQ(slices[3].fields().at("bottleneck").text(), "steady");
  EXPECT_EQ(slices[slices.size() - 3].fields().at("bottleneck").text(), "ageing");
  EXPECT_THAT(verdict_of(run, "text").text(), HasSubstr(R"(moved from "steady" to "ageing")"));
  EXPECT_GT(stage_metrics(run, "ageing").at("item_recent_ns").number(), 17e6);
}

TEST(PipelineVerdict, DoesNotRankAStageThatSawNoItems) {
  Recording recording = Simulation{slow_consumer}.record();
  recording.graph.stages.push_back({"unused"});
  recording.item_times.emplace_back();
  recording = edited(recording, [](Reading& reading) {
    reading.stages.push_back({.items = 0, .working = 0s, .starved = reading.time});
  });
  const Found run = analyse(recording);
  EXPECT_EQ(blame(run), "cpu write");
  EXPECT_EQ(named(run, "stages", "unused").find("rank"), nullptr);
  EXPECT_EQ(stage_metrics(run, "unused").find("item_mean_ns"), nullptr);
}

TEST(PipelineVerdict, FallsBackOnPressureWhenThereAreNoTimes) {
  const Found run = analyse(edited(Simulation{slow_consumer}.record(), [](Reading& reading) {
    for (StageReading& stage : reading.stages) stage = {.items = stage.items};
  }));
  EXPECT_EQ(blame(run), "mixed write");
  EXPECT_EQ(verdict_of(run, "evidence").text(), "pressure");
  EXPECT_TRUE(run.details.at("what_if").list().empty());
  EXPECT_EQ(stage_metrics(run, "read").find("load_percent"), nullptr);
}

TEST(PipelineFigures, LeaveOutStartUpAndDrain) {
  // The sink loads a model in its first item, and the queue holds a quarter of the run.
  const Found run =
      found_in({.stages = {{"a", always(2)}, {"b", [](int item) { return item == 0 ? 1500 : 10; }}},
                .capacity = 50});
  EXPECT_NEAR(run.metrics.number("items_per_second").value(), 100, 2);
  const Fields& queue = channel_metrics(run, "a → b");
  EXPECT_GT(queue.at("full_percent").number(), 98);
  EXPECT_EQ(queue.at("empty_percent").number(), 0);
  EXPECT_EQ(queue.at("pops").integer(), 200);
  EXPECT_NEAR(gain(run, "twice_as_fast", "b"), 100, 4);
}

TEST(PipelineFigures, NoteALongStartUpOrCountItForOneJob) {
  Recording recording =
      Simulation{{{{"a", always(4)}, {"b", [](int item) { return item == 0 ? 7200 : 1; }}}}}
          .record();
  EXPECT_EQ(blame(analyse(recording)), "waiting a");
  EXPECT_THAT(analyse(recording).notes, Contains(HasSubstr("is start-up")));
  recording.start_up_counts = true;
  EXPECT_EQ(blame(analyse(recording)), "waiting b");
}

TEST(PipelineFigures, CountOnlyTheMediaTimeThatCameOut) {
  const Model model{
      .stages = {{"a", always(4)}, {"b", always(10)}}, .capacity = 9999, .items = 900};
  Recording recording = edited(Simulation{model}.record(), [](Reading& reading) {
    reading.media_time = 40ms * reading.stages[0].items.value();
  });
  recording.media_stage = 0;
  EXPECT_NEAR(analyse(recording).metrics.number("real_time_factor").value(), 4, 0.1);
}

TEST(PipelineFigures, LeaveOutTheFirstFillingOfAQueue) {
  const Found run =
      found_in({.stages = {{"a", always(7)}, {"b", always(10)}}, .capacity = 30, .items = 300});
  EXPECT_GT(channel_metrics(run, "a → b").at("mean_fill_percent").number(), 98);
}

TEST(PipelineFigures, KeepAllOfARunOfFewItems) {
  const Found run = found_in({.stages = {{"a", always(10)}, {"b", always(60)}, {"c", always(20)}},
                              .capacity = 2,
                              .items = 5});
  EXPECT_NEAR(run.metrics.number("items_per_second").value(), 16, 1.5);
  EXPECT_THAT(run.notes, Contains(HasSubstr("Only 5 items")));
}

TEST(PipelineFigures, CountABlockThatIsStillGoingOn) {
  const Found run =
      found_in({.stages = {{"a", always(2)}, {"b", [](int item) { return item == 50 ? 1e9 : 4; }}},
                .ticks = 2000});
  EXPECT_GT(stage_metrics(run, "a").at("blocked_percent").number(), 90);
  EXPECT_EQ(blame(run), "waiting b");
  EXPECT_THAT(run.notes, Contains(HasSubstr("No stage finished an item in the last")));
}

TEST(PipelineFigures, KeepThePhasesOfStagesThatWorkOneAfterTheOther) {
  // As in zcat | sort | gzip: 1 s of the first, 3 s of the second and 1 s of the third.
  const Graph graph{.stages = {{"zcat"}, {"sort"}, {"gzip"}},
                    .channels = {{.from = {0}, .to = {1}}, {.from = {1}, .to = {2}}}};
  Recorder recorder;
  for (int step = 0; step <= 500; ++step) {
    const auto spent = [&](int from, int to) {
      return 10ms * std::clamp(step - from, 0, to - from);
    };
    const auto stage = [&](int from, int to) {
      return StageReading{.working = spent(from, to), .cpu = spent(from, to)};
    };
    recorder.add(graph, {10ms * step,
                         {stage(0, 100), stage(100, 400), stage(400, 500)},
                         {{.bytes = spent(0, 100).count()}, {.bytes = spent(400, 500).count()}}});
  }
  const Found run = analyse(recorder.recording(graph));
  EXPECT_EQ(blame(run), "cpu sort");
  EXPECT_NEAR(gain(run, "twice_as_fast", "sort"), 100 * (5 / 3.5 - 1), 4);
  EXPECT_NEAR(run.metrics.number("bytes_per_second").value(), 200, 5);
}

TEST(PipelineFigures, AreInvalidWithNothingToJudge) {
  EXPECT_EQ(analyse({}).status, Status::invalid);
  const Found run = found_in({.stages = {{"a", always(1)}, {"b", always(1)}}, .items = 0});
  EXPECT_EQ(run.status, Status::invalid);
  EXPECT_EQ(run.details.find("verdict"), nullptr);
}

TEST(PipelineWhatIf, StopsAtTheNextLimitAndNamesIt) {
  const Found run = found_in({{{"a", always(9)}, {"b", always(12)}, {"c", always(3)}}});
  EXPECT_NEAR(gain(run, "faster_20_percent", "b"), 20, 1);
  EXPECT_NEAR(gain(run, "twice_as_fast", "b"), 33.3, 1);
  EXPECT_NEAR(gain(run, "another_worker", "b"), 33.3, 1.5);
  EXPECT_EQ(what_if(run, "faster_20_percent", "b").at("next_stage").text(), "b");
  EXPECT_EQ(what_if(run, "twice_as_fast", "b").at("next_stage").text(), "a");
}

TEST(PipelineWhatIf, StopsAtTheCoresThoughTheyAreNotYetCrowded) {
  const Found run = found_in({.stages = {{"a", always(3), 1}, {"b", always(18), 1}}, .cores = 2});
  EXPECT_NEAR(gain(run, "another_worker", "b"), 100 * (18 / 10.5 - 1), 2);
  EXPECT_EQ(what_if(run, "another_worker", "b").at("next_limit").text(), "cores");
}

TEST(PipelineWhatIf, NeverPromisesMoreCpuThanThereIs) {
  // With every item a tenth longer than it really was, the replay runs slow.
  const Model model{.stages = {{"a", always(3), 1}, {"b", always(18), 1}}, .cores = 2};
  const Found run = analyse(edited(Simulation{model}.record(), [](Reading& reading) {
    reading.stages[1].working = reading.stages[1].working.value() * 1.1;
  }));
  EXPECT_LT(gain(run, "another_worker", "b"), 100 * (18 / 10.5 - 1) + 1);
}

TEST(PipelineWhatIf, KnowsWhatADeeperQueueGains) {
  const Model model{
      .stages = {{"a", [](int item) { return item % 10 == 0 ? 46 : 1; }}, {"b", always(5)}},
      .capacity = 2,
      .items = 400};
  const Found run = found_in(model);
  const double truth = true_gain(model, [](Model& deeper) { deeper.capacity = 8; });
  ASSERT_GT(truth, 20);
  EXPECT_NEAR(gain(run, "deeper_queue", "a → b"), truth, 3);
  EXPECT_THAT(verdict_of(run, "repair").text(), HasSubstr("A capacity of 8"));
}

TEST(PipelineWhatIf, AddsUpStagesThatShareAThread) {
  const Graph graph{.stages = {{.name = "decode", .pool = 0}, {.name = "scale", .pool = 0}},
                    .channels = {{.from = {0}, .to = {1}, .capacity = 0}},
                    .pools = {{"main", 1}}};
  for (const bool timed : {true, false}) {
    Recorder recorder;
    for (unsigned step = 0; step <= 300; ++step) {
      const auto stage = [&](Seconds each) {
        return StageReading{.items = step,
                            .working = each * step,
                            .cpu = each * step,
                            .item_times = std::vector(timed ? 1 : 0, each)};
      };
      recorder.add(graph,
                   {10ms * step, {stage(4ms), stage(6ms)}, {{.pushes = step, .pops = step}}});
    }
    const Found run = analyse(recorder.recording(graph));
    EXPECT_EQ(blame(run), "cpu scale");
    EXPECT_EQ(verdict_of(run, "evidence").text(), timed ? "replay" : "load");
    EXPECT_NEAR(gain(run, "twice_as_fast", "scale"), 100 * (10.0 / 7 - 1), 1);
    EXPECT_NEAR(gain(run, "twice_as_fast", "decode"), 25, 1);
    EXPECT_NEAR(gain(run, "another_worker", "scale"), 100 * (10.0 / 6 - 1), 1) << timed;
    EXPECT_THAT(verdict_of(run, "repair").text(), HasSubstr("a thread of its own"));
  }
}

TEST(PipelineWhatIf, OpensANewThreadToEveryStageOfItsPool) {
  const Graph graph{.stages = {{"decode", 3, 0}, {"scale", 3, 0}},
                    .channels = {{.from = {0}, .to = {1}}},
                    .pools = {{"pool", 3}}};
  Recorder recorder;
  for (unsigned step = 0; step <= 300; ++step) {
    const auto stage = [&](Seconds each) {
      return StageReading{.items = 3 * step, .working = 3 * step * each};
    };
    recorder.add(graph, {10ms * step, {stage(1ms), stage(9ms)}});
  }
  const Found run = analyse(recorder.recording(graph));
  EXPECT_NEAR(gain(run, "another_worker", "decode"), 33.3, 1);
  EXPECT_NEAR(gain(run, "another_worker", "scale"), 33.3, 1);
}

TEST(PipelineWhatIf, HoldsOverARunTooLongToReplayWhole) {
  const Model model{.stages = {{.name = "a", .cost = always(1), .keeps_one_in = 10},
                               {"b", [](int item) { return item < 600 ? 4 : 20; }}},
                    .items = 12'000};
  const Found run = found_in(model);
  EXPECT_EQ(verdict_of(run, "evidence").text(), "replay");
  EXPECT_NEAR(gain(run, "twice_as_fast", "b"), true_gain(model, faster(1, 2)), 3);
}

TEST(PipelineWhatIf, MatchesTheTruthOnRandomChains) {
  for (unsigned seed = 1; seed <= 8; ++seed) {
    std::mt19937 random{seed};
    Model model{.capacity = 1 << seed % 4, .items = 120};
    for (unsigned at = 0; at < 3; ++at) {
      model.stages.push_back({std::to_string(at), varying(seed * 3 + at, 2 + random() % 4)});
    }
    const Found run = found_in(model);
    const std::string& stage = verdict_of(run, "stage").text();
    EXPECT_NEAR(gain(run, "faster_20_percent", stage),
                true_gain(model, faster(std::stoul(stage), 1.2)), 1.5)
        << seed;
  }
}

const Model behind_a_lock{.stages = {{"read", always(1)},
                                     {.name = "parse", .cost = always(12), .locked = 10},
                                     {.name = "enrich", .cost = always(6), .locked = 5},
                                     {"write", always(1)}}};

TEST(PipelineLimits, ALockThatStagesShareIsNamedAndNoWorkerIsPromised) {
  const Found run = found_in(behind_a_lock);
  EXPECT_EQ(blame(run), "lock parse");
  EXPECT_THAT(verdict_of(run, "text").text(), HasSubstr(R"("parse" and "enrich" share)"));
  const auto unshare = [](Model& model) { model.shares_lock = false; };
  const auto add_worker = [](Model& model) { ++model.stages[1].workers; };
  EXPECT_NEAR(gain(run, "unshared_lock"), true_gain(behind_a_lock, unshare), 3);
  EXPECT_NEAR(gain(run, "another_worker", "parse"), true_gain(behind_a_lock, add_worker), 5);
  EXPECT_NEAR(stage_metrics(run, "parse").at("lock_held_percent").number(), 100 * 10 / 15.0, 5);
}

TEST(PipelineLimits, ALockIsNotNamedWhereAnotherStageIsSlower) {
  Model model = behind_a_lock;
  model.stages[3].cost = always(20);
  EXPECT_EQ(blame(found_in(model)), "waiting write");
}

TEST(PipelineLimits, ALockWithNoKnownHolderLeavesThePredictionsOut) {
  Recording recording = edited(Simulation{behind_a_lock}.record(), [](Reading& reading) {
    for (StageReading& stage : reading.stages) {
      for (LockTimes& lock : stage.locks) lock.held = {};
    }
  });
  recording.graph.locks[0].shows_holder = false;
  const Found run = analyse(recording);
  EXPECT_EQ(verdict_of(run, "limit").text(), "lock");
  EXPECT_TRUE(run.details.at("what_if").list().empty());
}

const Model with_two_tokens{
    .stages = {{"read", varying(1, 2)}, {"parse", varying(2, 4)}, {"write", varying(3, 3)}},
    .tokens = 2};

TEST(PipelineLimits, TokensThatHaveNoProbesAreNotTakenForTheInput) {
  const Found run = found_in(with_two_tokens);
  EXPECT_EQ(blame(run), "tokens parse");
  EXPECT_EQ(what_if(run, "more_tokens", "").at("capacity").integer(), 4);
  const auto double_them = [](Model& model) { model.tokens = 4; };
  EXPECT_NEAR(gain(run, "more_tokens"), true_gain(with_two_tokens, double_them), 3);
  EXPECT_NEAR(gain(run, "twice_as_fast", "parse"), true_gain(with_two_tokens, faster(1, 2)), 3);
}

TEST(PipelineLimits, ACameraThatKeepsAsManyInFlightIsStillTheInput) {
  const Cost nearly_even = [](int item) { return 36 + varying(1, 3)(item) / 6; };
  const Found run = found_in(
      {.stages = {{.name = "camera", .cost = always(1), .interval = 41}, {"detect", nearly_even}}});
  EXPECT_EQ(blame(run), "input");
}

TEST(PipelineLimits, AListOfFreeBuffersIsAPoolWhetherOrNotItsFirstWereCounted) {
  for (const std::uint64_t first : {0U, 2U}) {
    Recording recording = edited(Simulation{with_two_tokens}.record(), [&](Reading& reading) {
      StageReading& read = reading.stages[0];
      const std::uint64_t given = reading.stages[2].items.value();
      read.starved = reading.time - read.working.value();
      reading.channels.push_back({.pushes = first + given,
                                  .pops = std::min<std::uint64_t>(given + 2, 200),
                                  .starved = read.starved});
    });
    recording.start.channels.back() = {.pushes = 0, .pops = 0};
    recording.graph.channels.push_back({.name = "free", .from = {2}, .to = {0}, .capacity = 64});
    for (Window& window : recording.windows) window.fills.emplace_back();
    const Found run = analyse(recording);
    EXPECT_EQ(blame(run), "pool parse") << first;
    const auto double_them = [](Model& model) { model.tokens = 4; };
    EXPECT_NEAR(gain(run, "larger_pool"), true_gain(with_two_tokens, double_them), 3) << first;
  }
}

TEST(PipelineLimits, ASerialStageOfAPoolIsBlamedThoughTheSourceIsIdle) {
  const Model model{.stages = {{"read", always(1)}, {"crunch", always(4)}, {"commit", always(12)}},
                    .capacity = 8,
                    .tokens = 8};
  Recording recording = edited(Simulation{model}.record(), [](Reading& reading) {
    for (StageReading& stage : reading.stages) stage.starved = 0s;
  });
  recording.graph.pools = {{"tasks", 3}};
  for (StageInfo& stage : recording.graph.stages) stage.pool = 0;
  const Found run = analyse(recording);
  EXPECT_EQ(blame(run), "serial commit");
  EXPECT_NEAR(gain(run, "twice_as_fast", "commit"), 100, 5);
}

/// The second works on blocks of 20 items, and its queue holds 2.
const Model in_blocks{
    .stages = {{"parse", always(3)}, {"pack", [](int item) { return item % 20 == 19 ? 60 : 1; }}},
    .capacity = 2,
    .items = 400};

TEST(PipelineLimits, StagesThatTakeTurnsAreToldHowLargeABufferTheyNeed) {
  for (const bool is_timed : {true, false}) {
    const Found run = analyse(edited(Simulation{in_blocks}.record(), [&](Reading& reading) {
      if (is_timed) return;
      for (StageReading& stage : reading.stages) stage.item_times.clear();
      reading.channels[0].blocked = reading.stages[0].blocked;
      reading.channels[0].starved = reading.stages[1].starved;
    }));
    EXPECT_EQ(verdict_of(run, "limit").text(), "buffer") << is_timed;
    const auto capacity =
        static_cast<int>(what_if(run, "deeper_queue", "").at("capacity").integer());
    EXPECT_GE(capacity, 20);
    EXPECT_NEAR(gain(run, "deeper_queue"),
                true_gain(in_blocks, [&](Model& model) { model.capacity = capacity; }), 5);
  }
}

TEST(PipelineLimits, ABranchThatDropsHasItsOwnGainAndIsInTheHeadline) {
  const Model model{.stages = {{.name = "camera", .cost = always(1), .interval = 30},
                               {"view", always(1)},
                               {"detect", always(90)}},
                    .queues = {{0, 1, 4}, {0, 2, 2, true}}};
  const Found run = analyse(edited(Simulation{model}.record(), [](Reading& reading) {
    for (StageReading& stage : reading.stages) stage.item_times.clear();
  }));
  EXPECT_EQ(blame(run), "waiting detect");
  EXPECT_NEAR(gain(run, "twice_as_fast", "detect"), 25, 2);
  EXPECT_THAT(to_console({{}, {run}}),
              testing::ContainsRegex(R"(items/s, but the branch to "detect" drops 6[67]%)"));
}

TEST(PipelineLimits, NoGainIsPredictedWhereTheQueuesTakeTheCores) {
  const Model model{.stages = {{"a", always(2), 1}, {"b", always(5), 1}, {"c", always(3), 1}},
                    .cores = 2};
  const Found run = analyse(edited(Simulation{model}.record(), [](Reading& reading) {
    reading.stages[0].blocked = reading.stages[0].blocked.value() + reading.time;
    reading.time *= 2;
    for (StageReading& stage : reading.stages) stage.cpu_while_waiting = stage.cpu;
  }));
  EXPECT_EQ(blame(run), "cores b");
  EXPECT_TRUE(run.details.at("what_if").list().empty());
}

TEST(PipelineLimits, AStageWhoseCoreOthersTakeIsNotToldToDoLess) {
  const Model model{.stages = {{"cat", always(1)}, {"gzip", always(12), 1}}};
  const Found run = analyse(edited(Simulation{model}.record(), [](Reading& reading) {
    StageReading& gzip = reading.stages[1];
    gzip.run_queue = gzip.cpu.value() / 3;
    gzip.cpu = gzip.cpu.value() * 2 / 3;
  }));
  EXPECT_EQ(blame(run), "cores gzip");
  EXPECT_NEAR(gain(run, "own_core", "gzip"), 50, 3);
  EXPECT_THROW(gain(run, "another_worker", "gzip"), std::out_of_range);
}

TEST(PipelineVerdict, DoesNotMoveForAFewShortReadingsAtTheStart) {
  const Graph graph{.stages = {{"zcat"}, {"xz"}}, .channels = {{.from = {0}, .to = {1}}}};
  Recorder recorder;
  for (int step = 0; step <= 40; ++step) {
    const Seconds early = 0.7ms * std::min(step, 12);
    const Seconds late = 40ms * std::max(step - 12, 0);
    recorder.add(graph, {early + late,
                         {{.working = early, .blocked = late}, {.working = late, .starved = early}},
                         {{.bytes = step}}});
  }
  const Found run = analyse(recorder.recording(graph));
  EXPECT_EQ(verdict_of(run, "stage").text(), "xz");
  EXPECT_FALSE(verdict_of(run, "moved").boolean());
}

}  // namespace
}  // namespace weir::pipeline
