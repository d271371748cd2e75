#include <weir/pipeline_snapshots.h>

#include <cmath>

#include <gmock/gmock.h>

#include <weir/pipeline_snapshots.hpp>
#include <weir/report.hpp>

#include "pipeline/run_parts.hpp"

namespace weir::pipeline {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// The runtime bills the decoder for the time that it is blocked behind the detector.
Snapshot after_frames(unsigned frames) {
  const Seconds now = 142ms * frames;
  return {.time = now,
          .stages =
              {{.name = "decode", .items = frames, .working = now, .cpu = 15ms * frames},
               {.name = "detect", .items = frames, .working = 140ms * frames, .cpu = 2ms * frames},
               {.name = "draw", .items = frames, .working = 30ms * frames, .cpu = 30ms * frames}},
          .edges = {{.name = "decode:0 → detect:0", .capacity = 8, .fill = 8 - frames % 2},
                    {.name = " detect:out->draw ", .capacity = 8, .fill = 0}},
          .media_time = 40ms * frames,
          .latencies = {1300ms}};
}

TEST(PipelineSnapshots, DoNotBlameADecoderThatIsBilledForBlockedPushes) {
  PipelineSnapshots snapshots{"video", {.configuration = {{"model", "large"}}, .cores = 4}};
  for (unsigned frames = 1000; frames <= 1100; ++frames) snapshots.add(after_frames(frames));
  const weir::Run run = snapshots.result().runs.at(0);
  EXPECT_EQ(blame(run), "waiting detect");
  EXPECT_EQ(verdict_of(run, "evidence").text(), "pressure");
  const Fields& decode = stage_metrics(run, "decode");
  EXPECT_EQ(decode.find("item_mean_ns"), nullptr);
  EXPECT_NEAR(decode.at("item_with_blocked_ns").number(), 142e6, 1);
  EXPECT_NEAR(decode.at("item_cpu_ns").number(), 15e6, 1);
  EXPECT_NEAR(stage_metrics(run, "detect").at("item_mean_ns").number(), 140e6, 1);
  EXPECT_EQ(named(run, "channels", "detect:out → draw").at("from").list().at(0).text(), "detect");
  EXPECT_NEAR(run.metrics.number("real_time_factor").value(), 40.0 / 142, 1e-6);
  EXPECT_NEAR(run.metrics.number("latency_p50_ns").value(), 1.3e9, 1e6);
  EXPECT_NEAR(run.metrics.number("sampling_interval_ns").value(), 142e6, 1);
  EXPECT_EQ(run.metrics.number("sample_count"), 101);
  EXPECT_EQ(run.metrics.number("items"), 100);
  EXPECT_EQ(run.parameters.at("model").text(), "large");
}

TEST(PipelineSnapshots, RefuseABadOneAndLoseNothing) {
  PipelineSnapshots snapshots{"video"};
  for (unsigned frames = 0; frames < 10; ++frames) snapshots.add(after_frames(frames));
  const std::string before = to_json(snapshots.result());
  const auto refuses = [&](const char* cause, auto spoil) {
    Snapshot snapshot = after_frames(10);
    snapshot.stages.push_back({.name = "newcomer"});
    spoil(snapshot);
    EXPECT_THAT([&] { snapshots.add(snapshot); }, ThrowsMessage<InputError>(HasSubstr(cause)));
  };
  refuses("must not go back", [](Snapshot& bad) { bad.time = 0s; });
  refuses("in every snapshot", [](Snapshot& bad) { bad.time.reset(); });
  refuses("give totals", [](Snapshot& bad) { bad.stages[0].items = 1; });
  refuses("CPU time", [](Snapshot& bad) { bad.stages[0].cpu = Seconds{NAN}; });
  refuses("twice", [](Snapshot& bad) { bad.stages[1].name = "decode"; });
  refuses("two ends", [](Snapshot& bad) { bad.edges[0].name = "frames"; });
  refuses("0 workers", [](Snapshot& bad) { bad.stages[0].workers = 0; });
  refuses("not one of its edges",
          [](Snapshot& bad) { bad.stages[0].waits_on = "detect:out → draw"; });
  EXPECT_EQ(to_json(snapshots.result()), before);
}

TEST(PipelineSnapshots, ExplainAStallFromTheRuntimesFlags) {
  PipelineSnapshots snapshots{"video"};
  for (int step = 0; step < 5; ++step) {
    snapshots.add({.time = 1s * step,
                   .stages = {{.name = "a", .items = 9, .waits_on = "a → b"},
                              {.name = "b", .items = 1, .queued = false, .wake_pending = false}},
                   .edges = {{.name = "a → b", .capacity = 8, .fill = 8}}});
  }
  EXPECT_THAT(snapshots.stall_report(), HasSubstr("never sent"));
}

TEST(PipelineSnapshots, WorkFromC) {
  weir_snapshots* snapshots = weir_snapshots_open("video");
  weir_snapshots_edge(snapshots, "decode:0 -> detect:0", WEIR_EDGE_CAPACITY, 8);
  for (int frames = 0; frames < 50; ++frames) {
    for (const auto& [stage, cpu] : {std::pair{"decode", 0.015}, {"detect", 0.14}}) {
      weir_snapshots_stage(snapshots, stage, WEIR_STAGE_ITEMS, frames);
      weir_snapshots_stage(snapshots, stage, WEIR_STAGE_WORKING, 0.142 * frames);
      weir_snapshots_stage(snapshots, stage, WEIR_STAGE_CPU, cpu * frames);
    }
    weir_snapshots_edge(snapshots, "decode:0 -> detect:0", WEIR_EDGE_FILL, 8);
    ASSERT_EQ(weir_snapshots_add(snapshots, 0.142 * frames), 0);
  }
  EXPECT_EQ(weir_snapshots_error(snapshots), nullptr);

  weir_snapshots_stage(snapshots, "decode", WEIR_STAGE_ITEMS, -1);
  EXPECT_EQ(weir_snapshots_add(snapshots, 100), -1);
  EXPECT_THAT(weir_snapshots_error(snapshots), HasSubstr("count of -1"));
  EXPECT_EQ(weir_snapshots_status(snapshots), 2);
  EXPECT_EQ(weir_snapshots_report(snapshots, "report.txt"), -1);
  EXPECT_THAT(weir_snapshots_error(snapshots), HasSubstr("report.txt"));
  const weir::Run run = from_json(weir_snapshots_json(snapshots)).runs.at(0);
  EXPECT_EQ(blame(run), "cpu detect");
  EXPECT_EQ(run.metrics.number("sample_count"), 50);
  weir_snapshots_close(snapshots);
  EXPECT_EQ(weir_snapshots_open(""), nullptr);
  EXPECT_EQ(weir_snapshots_add(nullptr, 0), -1);
}

}  // namespace
}  // namespace weir::pipeline
