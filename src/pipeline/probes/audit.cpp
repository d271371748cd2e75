#include "pipeline/probes/audit.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "pipeline/analysis/analyse.hpp"
#include "pipeline/analysis/study.hpp"

namespace weir::probes {
namespace {

using namespace std::chrono_literals;
using pipeline::ChannelUsage;
using pipeline::StageUsage;
using pipeline::Study;

/// Shares of a stage's time: one that seldom waits, and always works, may have unmarked waits.
constexpr double seldom = 0.1;
constexpr double always = 0.9;
/// Of a channel's time, full or empty.
constexpr double mostly = 0.8;
/// Fewer windows show too little of the channels to accuse the probes.
constexpr std::size_t least_windows = 10;

/// CPU time beyond all of a stage's waits on channels was surely burnt outside every probe.
void note_unmarked_work(pipeline::Recording& recording) {
  if (recording.windows.empty()) return;
  const pipeline::Reading& end = recording.windows.back().end;
  for (std::size_t index = 0; index < end.stages.size(); ++index) {
    const pipeline::StageReading& stage = end.stages[index];
    const Seconds unmarked = stage.cpu_while_waiting.value_or(0s) - stage.starved.value_or(0s) -
                             stage.blocked.value_or(0s);
    if (unmarked < std::max<Seconds>((end.time - recording.start.time) / 4, 20ms)) continue;
    recording.notes.push_back(fmt::format(
        "\"{}\" used {} of CPU outside its items and waits, which counts as idle. If that is work, "
        "move it inside the item.",
        recording.graph.stages[index].name, to_string(unmarked)));
  }
}

bool backs_up(const ChannelUsage& channel) {
  return channel.fill.full > 0.5 * channel.fill.seen ||
         (channel.fill.empty < seldom * channel.fill.seen &&
          channel.growth > 10 + 0.2 * channel.pops.value_or(0));
}

/// Why the probes of a stage cannot be believed; empty if they can.
std::string flaw(const Study& study, std::size_t index, bool is_blamed) {
  const pipeline::StageInfo& info = study.graph.stages[index];
  const pipeline::StageNode& node = study.shape.nodes[index];
  const StageUsage& used = study.steady.stages[index];
  const double time = study.steady.seconds * info.workers;
  const double working = used.working.value_or(0) / time;
  const double waiting = (used.starved.value_or(0) + used.blocked.value_or(0)) / time;
  if (info.pool || waiting > seldom) return {};

  const double idle = 1 - working - waiting;
  for (const std::size_t input : node.inputs) {
    const ChannelUsage& channel = study.steady.channels[input];
    const std::string& name = study.shape.channel_names[input];
    // A stage that is fed back, as with free buffers, is a source and may be idle.
    if (node.fed_back || !(channel.pops > 0.0)) continue;
    if (idle > (is_blamed ? 0.5 : seldom) && backs_up(channel)) {
      return fmt::format(
          "\"{}\" holds the pipeline back: \"{}\" backs up while it spends {:.0f}% of its time "
          "outside its items and waits. So no gain can be predicted. If that time is work, move it "
          "inside the item; if it is a wait for a clock, that clock is the limit.",
          info.name, name, 100 * idle);
    }
    if (working > always && study.whole.channels[input].starved == 0.0 && node.inputs.size() == 1 &&
        channel.pops > 0.5 * used.items.value_or(0) &&
        channel.fill.empty > mostly * channel.fill.seen) {
      return fmt::format(
          "\"{}\" seems to work all the time though \"{}\" is empty, so its waits for input pass "
          "for work and no stage can be blamed. Mark each pop as a wait.",
          info.name, name);
    }
  }
  for (const std::size_t output : node.outputs) {
    const ChannelUsage& channel = study.steady.channels[output];
    if (working > always && study.whole.channels[output].blocked == 0.0 && !(channel.drops > 0.0) &&
        study.graph.channels[output].capacity &&
        (!channel.pushes || channel.fill.full > mostly * channel.fill.seen)) {
      return fmt::format(
          "\"{}\" seems to work all the time and never to wait on \"{}\", so its waits for room "
          "may pass for work and no stage can be blamed. Mark each push as a wait.",
          info.name, study.shape.channel_names[output]);
    }
  }
  return {};
}

}  // namespace

void forget_miscount(pipeline::Recording& recording, std::size_t channel) {
  if (recording.windows.empty()) return;
  const pipeline::ChannelReading end = recording.windows.back().end.channels[channel];
  recording.notes.push_back(fmt::format(
      "The fill of \"{}\" is unknown: it counted {} pushes and {} pops, and their difference was "
      "mostly below 0 or above its capacity. Count every push, pop and drop, and the items that it "
      "starts with, and give its real capacity.",
      recording.graph.channels[channel].name, format_count(end.pushes.value_or(0)),
      format_count(end.pops.value_or(0))));
  for (pipeline::Window& window : recording.windows) {
    pipeline::ChannelReading& reading = window.end.channels[channel];
    window.fills[channel] = {};
    reading.fill.reset();
    if (end.pushes == 0U) reading.pushes.reset();
    if (end.pops == 0U) reading.pops.reset();
    reading.bytes.reset();
  }
}

Run audited_analysis(pipeline::Recording recording) {
  note_unmarked_work(recording);
  Run run = pipeline::analyse(recording);
  const Study study{recording};
  if (run.status != Status::valid || study.steady_range.size() < least_windows) return run;
  const std::string blamed{pipeline::pipeline_kind().blamed_in(run)};
  for (std::size_t stage = 0; stage < recording.graph.stages.size(); ++stage) {
    std::string reason = flaw(study, stage, recording.graph.stages[stage].name == blamed);
    if (reason.empty()) continue;
    pipeline::withdraw_verdict(run, std::move(reason));
    run.notes.insert(run.notes.end(), recording.notes.begin(), recording.notes.end());
    break;
  }
  return run;
}

}  // namespace weir::probes
