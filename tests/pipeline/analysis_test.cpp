#include <random>

#include <gmock/gmock.h>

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

}  // namespace
}  // namespace weir::pipeline
