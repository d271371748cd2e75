#include "session.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <weir/environment.hpp>
#include <weir/units.hpp>

#include "pipeline/analysis/analyse.hpp"
#include "streaming_thread.hpp"

namespace weir::gstreamer {
namespace {

/// Start-up is most of anything shorter.
constexpr Seconds shortest_run{0.05};
/// Helpers that used more of a core than this get a note, as their billing is a guess.
constexpr double notable_help = 0.05;

}  // namespace

void print(const Run& run) {
  Result result{{}, {run}};
  mask_credentials(result);
  host::print_error(to_console(result));
}

TraceSession::TraceSession(std::string name, TracerSettings settings)
    : name_(std::move(name)), settings_(std::move(settings)) {
  recorder_.add(graph_, {});
  ticker_.emplace("weir", settings_.interval, 0.5, [this] { tick(); });
}

void TraceSession::sample() {
  if (!state_->is_timed) return;
  StreamingThread::settle_all();
  const Instant now = Clock::get().now();
  time_ += Clock::get().seconds(now - std::exchange(sampled_at_, now));
  const ElementGraph::View view = elements_.view();
  pipeline::Reading reading = read(view, graph_);
  reading.time = time_;
  helpers_.bill(reading, view);
  recorder_.add(graph_, std::move(reading));
}

void TraceSession::tick() {
  std::unique_lock lock(mutex_);
  sample();
  if (!settings_.every || time_ - reported_at_ < *settings_.every) return;
  reported_at_ = time_;
  const Run so_far = run();
  lock.unlock();
  print(so_far);
}

void TraceSession::play() {
  const std::scoped_lock lock(mutex_);
  if (!state_->is_timed) {
    StreamingThread::settle_all();
    sampled_at_ = Clock::get().now();
  }
  state_->is_timed = state_->is_playing = has_played_ = true;
}

void TraceSession::pause() {
  const std::scoped_lock lock(mutex_);
  sample();
  state_->is_timed = state_->is_playing = false;
}

std::optional<Run> TraceSession::finish() {
  ticker_.reset();
  pause();
  const std::scoped_lock lock(mutex_);
  return has_played_ ? std::optional{run()} : std::nullopt;
}

Run TraceSession::run() {
  const ElementGraph::View view = elements_.view();
  pipeline::Recording recording = recorder_.recording(graph_);
  recording.name = name_;
  recording.sampling_interval = settings_.interval;
  cores_.describe(recording);
  for (std::size_t index = 0; index < graph_.stages.size(); ++index) {
    ElementStage& stage = *view.stages[index];
    const std::scoped_lock lock(stage.mutex);
    recording.item_times[index].distribution = {stage.item_times};
    if (helpers_.billed_to(index) > notable_help * time_) {
      recording.notes.push_back(fmt::format(
          "{} of CPU time in threads that started with the pipeline is billed to {}, which slept "
          "while they ran.",
          to_string(helpers_.billed_to(index)), stage.name));
    }
  }
  pipeline::sort_by_flow(recording);
  Run run = pipeline::analyse(recording);
  if (time_ < shortest_run) {
    pipeline::withdraw_verdict(
        run, fmt::format("The pipeline ran for {}, too briefly to tell what limits it.",
                         to_string(time_)));
  } else if (pipeline::pipeline_kind().limit_of(run) == pipeline::LimitedBy::input &&
             std::ranges::none_of(graph_.stages, &pipeline::StageInfo::live)) {
    pipeline::withdraw_verdict(
        run,
        "No element was busy, and none is live or keeps to the clock. The time went to starting "
        "up, or to waits outside the elements; a longer run may tell more.");
  }
  run.process_id = ::getpid();
  if (view.is_cut_short) {
    invalidate(run, fmt::format("The pipeline has more than {} elements, and the rest were billed "
                                "to those that call them.",
                                pipeline::max_stages));
  }
  return run;
}

}  // namespace weir::gstreamer
