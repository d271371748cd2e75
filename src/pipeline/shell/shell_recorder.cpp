#include "pipeline/shell/shell_recorder.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "pipeline/analysis/analyse.hpp"
#include "pipeline/stall.hpp"

namespace weir::pipeline::shell {
namespace {

/// Less is a pause between two writes.
constexpr Seconds shortest_stall{0.1};

std::string joined_names(const Graph& graph) {
  std::string name;
  for (const StageInfo& stage : graph.stages) name += (name.empty() ? "" : " | ") + stage.name;
  return name;
}

}  // namespace

ShellRecorder::ShellRecorder(int shell, std::vector<StageText> stages,
                             const ShellPipelineOptions& options)
    : options_(&options), reader_(shell, std::move(stages)) {
  for (const char* file : {"children", "schedstat"}) {
    const std::string path = fmt::format("/proc/{0}/task/{0}/{1}", ::getpid(), file);
    if (!host::ProcFile{path}.read()) {
      throw MeasureError(describe_errno("the pipeline was not watched, for lack of " + path));
    }
  }
}

void ShellRecorder::sample(Seconds time) {
  Reading now = reader_.read(time);
  const bool is_live = reader_.live_stages() > 0;
  if (is_live && !std::exchange(has_begun_, true)) {
    Reading start{last_.time};
    start.stages.assign(now.stages.size(), StageTimes{}.reading());
    start.channels.assign(now.channels.size(), {.bytes = 0});
    recorder_.add(reader_.graph(), std::move(start));
  }
  if (std::exchange(was_live_, is_live) || is_live) {
    length_ += time - last_.time;
    // Nothing is known of the time in which the last stages ended, and it must not pass for idle.
    Reading recorded = now;
    if (!is_live) recorded.time = last_.time;
    recorder_.add(reader_.graph(), std::move(recorded));
  }

  // The stall report knows progress by items, and here those are the bytes read and written.
  for (std::size_t stage = 0; stage < now.stages.size(); ++stage) {
    now.stages[stage].items = reader_.traffic(stage);
  }
  const auto items = &StageReading::items;
  const auto fill = &ChannelReading::fill;
  if (!is_live || !std::ranges::equal(now.stages, last_.stages, {}, items, items) ||
      !std::ranges::equal(now.channels, last_.channels, {}, fill, fill)) {
    before_moving_ = std::move(last_);
    moved_ = now;
  }
  last_ = std::move(now);
}

Run ShellRecorder::run() const {
  Recorder recorder = recorder_;
  if (!has_begun_) {
    for (const Seconds time : {Seconds{}, last_.time}) recorder.add(reader_.graph(), {time});
  }
  Recording recording = recorder.recording(reader_.graph());
  for (std::size_t pipe = 0; pipe < recording.graph.channels.size(); ++pipe) {
    if (reader_.trusts_bytes(pipe)) continue;
    recording.start.channels[pipe].bytes.reset();
    for (Window& window : recording.windows) window.end.channels[pipe].bytes.reset();
  }
  recording.name = joined_names(recording.graph);
  const PipelineKind& keys = pipeline_kind();
  keys.script.set(recording.parameters, options_->command);
  keys.shell.set(recording.parameters, options_->shell);
  recording.sampling_interval = options_->interval;
  cores_.describe(recording);
  recording.start_up_counts = true;
  Run run = analyse(recording);
  if (has_begun_) keys.length.set(run, length_);
  conclude(run);
  return run;
}

std::string ShellRecorder::stall_report() const {
  const bool stands_still = time_without_progress() >= shortest_stall;
  return diagnose_stall(reader_.graph(), stands_still ? moved_ : before_moving_, last_).text;
}

}  // namespace weir::pipeline::shell
