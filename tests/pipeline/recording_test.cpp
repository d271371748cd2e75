#include <cmath>
#include <random>

#include <weir/report.hpp>

#include "pipeline/analysis/analyse.hpp"
#include "properties.hpp"

namespace weir::pipeline {
namespace {

using namespace std::chrono_literals;

TEST(PipelineRecorder, KeepsItsWindowsFewAndEvenAndItsTotalsExact) {
  const Graph graph{.stages = {{"a"}}, .channels = {{.from = {0}, .capacity = 2}}};
  Recorder recorder;
  for (unsigned step = 0; step <= 20'000; ++step) {
    recorder.add(
        graph,
        {1ms * step, {{.items = step, .item_times = {1ms}}}, {{.fill = step % 4 == 0 ? 2 : 0}}});
  }
  const Recording recording = recorder.recording(graph);
  EXPECT_LT(recording.windows.size(), max_windows);
  EXPECT_GE(recording.windows.size(), max_windows / 2);
  FillTally fill;
  for (const Window& window : recording.windows) {
    EXPECT_LE(window.end.stages[0].item_times.size(), max_item_times);
    EXPECT_LT(window.fills[0].seen, 20s / 60.0);
    fill += window.fills[0];
  }
  EXPECT_NEAR(fill.full.count(), 5, 1e-6);
  EXPECT_EQ(recording.windows.back().end.stages[0].items, 20'000);
  EXPECT_THROW(recorder.add(graph, {1s}), InputError);
  EXPECT_THROW(recorder.add({.stages = std::vector<StageInfo>(max_stages + 1)}, {30s}), InputError);
}

/// Any graph, cycles included, with figures that are missing or that contradict each other.
Recording nonsense(unsigned seed) {
  std::mt19937 random{seed};
  const std::size_t stages = 1 + random() % 5;
  Graph graph{.pools = {{"pool", 2}}};
  for (std::size_t at = 0; at < stages; ++at) {
    graph.stages.push_back(
        {"same", static_cast<int>(1 + random() % 3), {}, random() % 8 == 0, random() % 16 == 0});
    if (random() % 4 == 0) graph.stages.back().pool = 0;
    if (at > 0) graph.channels.push_back({"", {random() % at}, {at}, random() % 4});
    if (random() % 8 == 0) graph.channels.push_back({"", {at}, {random() % stages}});
  }
  Recorder recorder;
  Reading now{.stages = std::vector<StageReading>(stages),
              .channels = std::vector<ChannelReading>(graph.channels.size())};
  const bool sparse = random() % 2 == 0;
  const auto grow = [&]<class T, class Step>(std::optional<T>& total, Step step) {
    if (!sparse || random() % 8 == 0) total = total.value_or(T{}) + step * (random() % 4);
  };
  for (auto count = random() % 30; count > 0; --count) {
    now.time += 1ms * (random() % 6);
    for (StageReading& stage : now.stages) {
      grow(stage.items, 1U);
      for (auto* time :
           {&stage.working, &stage.starved, &stage.blocked, &stage.cpu, &stage.run_queue})
        grow(*time, 1ms);
      stage.item_times = {1ms * (random() % 3)};
    }
    for (ChannelReading& channel : now.channels) {
      for (auto* total : {&channel.pushes, &channel.pops, &channel.bytes}) grow(*total, 1U);
      if (seed % 3 == 0) grow(channel.drops, 1U);
      channel.fill = random() % 4;
    }
    recorder.add(graph, now);
  }
  Recording recording = recorder.recording(graph);
  recording.cores = 1 + random() % 4;
  return recording;
}

TEST(PipelineFigures, StayFiniteAndInRangeWhateverIsObserved) {
  expect_property([](unsigned seed) {
    const weir::Run run = analyse(nonsense(seed));
    for (const Value& stage : run.details.at("stages").list()) {
      for (const auto& [key, value] : stage.fields().at("metrics").fields()) {
        RC_ASSERT(value.number() >= (key == "pressure_percent" ? -100 : 0));
        RC_ASSERT(!key.ends_with("_percent") || key == "cpu_percent" || value.number() < 100.001);
      }
    }
    for (const Value& entry : run.details.at("what_if").list()) {
      RC_ASSERT(std::isfinite(entry.fields().at("gain_percent").number()));
    }
    RC_ASSERT((run.status == Status::valid) == (run.details.find("verdict") != nullptr));
    const std::string text = to_console({.runs = {run}});
    RC_ASSERT(text.find("nan") == std::string::npos);
  });
}

}  // namespace
}  // namespace weir::pipeline
