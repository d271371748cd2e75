#include "pipeline/shell/observer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "host/cpus.hpp"
#include "pipeline/analysis/analyse.hpp"
#include "pipeline/stall.hpp"

namespace weir::pipeline::shell {
namespace {

/// The kernel counts a running thread's time in ticks of up to 10 ms.
constexpr Seconds shortest_run{0.05};
/// Less is a pause between two writes.
constexpr Seconds shortest_stall{0.1};
/// A share of the run that is worth a note.
constexpr double notable_share = 0.1;

std::string name_of(const Graph& graph) {
  std::string name;
  for (const StageInfo& stage : graph.stages) name += (name.empty() ? "" : " | ") + stage.name;
  return name;
}

/// "a", "b" and 3 more
std::string listed(const std::vector<std::string>& names) {
  constexpr std::size_t most = 3;
  const std::span shown = std::span{names}.first(std::min(names.size(), most));
  const std::string more =
      names.size() > most ? fmt::format(" and {} more", names.size() - most) : "";
  return fmt::format("\"{}\"{}", fmt::join(shown, "\", \""), more);
}

}  // namespace

Observer::Observer(int shell, std::vector<StageText> stages, const ShellPipelineOptions& options)
    : options_(&options), watcher_(shell, std::move(stages)) {
  for (const char* file : {"children", "schedstat"}) {
    const std::string path = fmt::format("/proc/{0}/task/{0}/{1}", ::getpid(), file);
    if (!ProcFile{path}.read()) {
      throw MeasureError(describe_errno("the pipeline was not watched, for lack of " + path));
    }
  }
}

void Observer::sample(Seconds time) {
  Reading now = watcher_.read(time);
  const bool is_live = watcher_.sees_a_stage();
  if (is_live && !std::exchange(has_begun_, true)) {
    Reading start{last_.time};
    start.stages.assign(now.stages.size(), Timesheet{}.reading());
    start.channels.assign(now.channels.size(), {.bytes = 0});
    recorder_.add(watcher_.graph(), std::move(start));
  }
  if (std::exchange(was_live_, is_live) || is_live) recorder_.add(watcher_.graph(), now);

  // The stall report knows progress by items, and here those are the bytes read and written.
  for (std::size_t stage = 0; stage < now.stages.size(); ++stage) {
    now.stages[stage].items = watcher_.traffic(stage);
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

Run Observer::run() const {
  Recorder recorder = recorder_;
  if (!has_begun_) {
    for (const Seconds time : {Seconds{}, last_.time}) recorder.add(watcher_.graph(), {time});
  }
  Recording recording = recorder.recording(watcher_.graph());
  const auto forget_the_unknown = [&](Reading& reading) {
    for (std::size_t stage = 0; stage < reading.stages.size(); ++stage) {
      if (!watcher_.has_seen(stage)) reading.stages[stage] = {};
      if (stage > 0 && !watcher_.trusts_bytes(stage - 1)) reading.channels[stage - 1].bytes.reset();
    }
  };
  forget_the_unknown(recording.start);
  for (Window& window : recording.windows) forget_the_unknown(window.end);

  recording.name = name_of(recording.graph);
  recording.parameters = {{"pipeline", options_->command}, {"shell", options_->shell}};
  recording.sampling_interval = options_->interval;
  recording.cores = host::usable_cores();
  Run run = analyse(recording);
  add_notes(run);
  return run;
}

std::string Observer::stall_report() const {
  const bool stands_still = time_without_progress() >= shortest_stall;
  return diagnose_stall(watcher_.graph(), stands_still ? moved_ : before_moving_, last_).text;
}

void Observer::add_notes(Run& run) const {
  const std::vector<StageInfo>& stages = watcher_.graph().stages;
  const Seconds length{run.metrics.number("seconds").value_or(0)};
  std::vector<std::string> unseen;
  std::vector<std::string> uncounted;
  for (std::size_t index = 0; index < stages.size(); ++index) {
    if (!watcher_.has_seen(index)) unseen.push_back(stages[index].name);
    if (index > 0 && watcher_.has_seen(index - 1) && watcher_.has_seen(index) &&
        !watcher_.trusts_bytes(index - 1)) {
      uncounted.push_back(stages[index].name);
    }
  }
  const auto refuse_verdict = [&](std::string reason) {
    Fields kept;
    for (const auto& [key, value] : run.details) {
      if (key != "verdict" && key != "what_if") kept[key] = value;
    }
    run.details = std::move(kept);
    if (run.status == Status::invalid) run.notes.clear();
    invalidate(run, std::move(reason));
  };
  if (length < shortest_run) {
    return refuse_verdict(fmt::format(
        "The pipeline ran for {}, too briefly to tell what its stages did or which limits it. "
        "That takes {} or more; give it more input.",
        weir::to_string(length), weir::to_string(shortest_run)));
  }
  if (watcher_.unplaced_time() > notable_share * length) {
    return refuse_verdict(fmt::format(
        "No process of its own was found for {}, so no stage can be blamed. Some shells run the "
        "last stage themselves; put it in ( ), or use --shell bash.",
        listed(unseen)));
  }
  if (!unseen.empty()) {
    run.notes.push_back(fmt::format(
        "There are no figures for {}, which ended before a sample, or never ran.", listed(unseen)));
  }
  if (!uncounted.empty()) {
    run.notes.push_back(fmt::format(
        "The bytes that reached {} are unknown: the kernel's counts for the two ends of the pipe "
        "are hidden, or include other files, or leave out spliced data.",
        listed(uncounted)));
  }
  if (watcher_.output_wait() > notable_share * length) {
    run.notes.push_back(fmt::format(
        "For {:.0f}% of the time, the last stage waited for whatever reads the pipeline's output.",
        std::min(100 * watcher_.output_wait() / length, 100.0)));
  }
  if (stages.size() == 1) {
    run.notes.emplace_back(
        "The text has no | outside quotes, loops and brackets, so all of it is one stage.");
  }
}

}  // namespace weir::pipeline::shell
