#include "pipeline/shell/shell_recorder.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "pipeline/analysis/analyse.hpp"
#include "pipeline/stall.hpp"

namespace weir::pipeline::shell {
namespace {

/// Less is a pause between two writes.
constexpr Seconds shortest_stall{0.1};
/// The kernel counts a running thread's time in ticks of up to 10 ms.
constexpr Seconds shortest_run{0.05};
/// A share of the run that is worth a note.
constexpr double notable_share = 0.1;

/// The names of the stages for which `test` holds: "a", "b", "c" and 3 more.
template <class Test>
std::string listed(const ProcReader& reader, Test test) {
  constexpr std::size_t most = 3;
  std::string text;
  std::size_t count = 0;
  for (std::size_t stage = 0; stage < reader.graph().stages.size(); ++stage) {
    if (!test(stage) || ++count > most) continue;
    text += fmt::format("{}\"{}\"", count > 1 ? ", " : "", reader.graph().stages[stage].name);
  }
  return count > most ? fmt::format("{} and {} more", text, count - most) : text;
}

/// Takes the figures out of the stages or the channels at whose positions `test` holds.
template <class Test>
void forget_figures(Run& run, const Detail<List>& key, Test test) {
  const StageKeys& keys = pipeline_kind().stage;
  List parts;
  for (const Node node : key.of(run)) {
    Fields part = node.fields();
    if (test(parts.size())) {
      part.erase(keys.rank);
      keys.metrics.set(part, {});
    }
    parts.emplace_back(std::move(part));
  }
  key.set(run, std::move(parts));
}

void refuse_short(Run& run, Seconds length) {
  withdraw_verdict(run, fmt::format("The pipeline ran for {}, too briefly to measure its stages' "
                                    "times, its pipes or its bottleneck. That takes {} or more; "
                                    "give it more input.",
                                    weir::to_string(length), weir::to_string(shortest_run)));
  const PipelineKind& keys = pipeline_kind();
  for (const auto* parts : {&keys.stages, &keys.channels}) {
    forget_figures(run, *parts, [](std::size_t) { return true; });
  }
  run.metrics = {};
  keys.length.set(run, length);
}

/// A stage is someone else's program, so the analysis's advice on its code does not fit.
void advise(Run& run, bool waits_for_reader) {
  const PipelineKind& keys = pipeline_kind();
  const std::optional<LimitedBy> limit = keys.limit_of(run);
  if (!limit || limit > LimitedBy::mixed) return;
  const char* repair =
      waits_for_reader ? "Speed up whatever reads the pipeline's output."
      : limit == LimitedBy::waiting
          ? "A faster processor will not help: shorten what it waits for, or run several at once, "
            "as xargs -P does."
          : "Give it less to do or cheaper options, or use a faster or parallel program in its "
            "place.";
  Fields verdict = keys.verdict.of(run).fields();
  keys.verdict_keys.repair.set(verdict, repair);
  keys.verdict.set(run, std::move(verdict));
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
  // The steps of a script have no one rate, so it is judged by its length.
  const std::size_t typed = reader_.typed().texts().size();
  recording.graph.last_channels = typed > 1 ? std::vector{typed - 2} : std::vector<std::size_t>{};
  recording.name.clear();
  for (const StageText& stage : reader_.typed().texts()) {
    recording.name += (recording.name.empty() ? "" : " | ") + stage.name;
  }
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

/// Fits the analysis to what could be seen, and to what a user of the shell can change.
void ShellRecorder::conclude(Run& run) const {
  const PipelineKind& keys = pipeline_kind();
  const Seconds length{keys.length.of(run).value_or(0)};
  if (length < shortest_run) return refuse_short(run, length);

  const auto is_unseen = [&](std::size_t stage) { return !reader_.has_seen(stage); };
  const std::string unseen = listed(reader_, is_unseen);
  forget_figures(run, keys.stages, is_unseen);
  if (std::ranges::all_of(std::views::iota(std::size_t{0}, reader_.graph().stages.size()),
                          is_unseen)) {
    return withdraw_verdict(run, "The pipeline never ran, or ended before a sample.");
  }
  if (reader_.typed().unplaced_time() > notable_share * length) {
    return withdraw_verdict(
        run, fmt::format("No process of its own was found for {}, so no stage can be blamed. Some "
                         "shells run the last stage themselves: put it in ( ), or use bash.",
                         unseen));
  }

  const std::vector<Node> stages = keys.stages.of(run);
  double output_wait = 0;
  bool waits_for_reader = false;
  for (std::size_t stage = 0; stage < stages.size(); ++stage) {
    const double share = std::min(reader_.output_wait(stage) / length, 1.0);
    output_wait = std::max(output_wait, share);
    waits_for_reader |= share > 0.5 && keys.blamed_in(run) == keys.stage.name.in(stages[stage]);
  }
  advise(run, waits_for_reader);
  const auto note = [&](bool applies, std::string text) {
    if (applies) run.notes.push_back(std::move(text));
  };
  note(!unseen.empty(),
       fmt::format("There are no figures for {}, which ended before a sample.", unseen));
  const std::string uncounted = listed(reader_, [&](std::size_t stage) {
    return stage > 0 && stage < reader_.typed().texts().size() && reader_.has_seen(stage - 1) &&
           !reader_.trusts_bytes(stage - 1);
  });
  note(!uncounted.empty(),
       fmt::format("The bytes that reached {} are unknown: they came only at the very end, or the "
                   "kernel's counts are hidden, include other files or leave out spliced data.",
                   uncounted));
  note(output_wait > notable_share,
       fmt::format("For {:.0f}% of the time, the last stage waited for whatever reads the "
                   "pipeline's output.",
                   100 * output_wait));
  note(reader_.graph().stages.size() == 1,
       "No pipe and no step that outlasts a sample was found, so all of it is one stage.");
}

std::string ShellRecorder::stall_report() const {
  const bool stands_still = time_without_progress() >= shortest_stall;
  return diagnose_stall(reader_.graph(), stands_still ? moved_ : before_moving_, last_).text;
}

}  // namespace weir::pipeline::shell
