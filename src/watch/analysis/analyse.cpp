// From a recording to its graphs, and from their critical path to the findings.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "watch/analysis/inference.hpp"
#include "watch/analysis/passes.hpp"
#include "watch/analysis/prospects.hpp"
#include "watch/analysis/verdict.hpp"

namespace weir::watch {
namespace {

constexpr double nanosecond = 1e-9;
constexpr std::size_t timeline_slices = 60;

/// The thread whose end is the program's: its first, unless that left the others to go on.
std::optional<std::uint64_t> final_thread(const Window& window, int root) {
  const ThreadRecord* leader = nullptr;
  const ThreadRecord* last = nullptr;
  for (const ThreadRecord& thread : window.threads) {
    if (thread.process != root) continue;
    if (!thread.has_exited) return std::nullopt;
    if (thread.id == root) leader = &thread;
    if (last == nullptr || thread.end > last->end) last = &thread;
  }
  if (last == nullptr) return std::nullopt;
  const bool stayed =
      leader != nullptr && last->end - leader->end < (window.end - window.start) / 10;
  return (stayed ? leader : last)->serial;
}

class Analyst {
 public:
  explicit Analyst(Recording& recording)
      : recording_(recording), study_{recording.tree}, start_(recording.windows.front().start) {
    findings_.jobs = find_jobs(recording);
    findings_.job_times.resize(findings_.jobs.all.size());
    findings_.cores = recording.windows.back().cores;
    findings_.seconds = static_cast<double>(recording.windows.back().end - start_) * nanosecond;
    slice_ = (recording.windows.back().end - start_) / Nanos{timeline_slices} + 1;
    slices_.resize(timeline_slices);
  }

  Findings run() {
    // Where the path enters a window tells who mattered in the one before.
    std::optional<std::uint64_t> hint = final_thread(recording_.windows.back(), recording_.root);
    for (Window& window : std::views::reverse(recording_.windows)) {
      if (window.threads.empty()) continue;
      const Graph& graph = study_.graphs.emplace_back(graph_of(window, hint));
      hint = window.threads[tally_path(graph)].serial;
    }
    if (study_.path_seconds <= 0) return std::move(findings_);
    const std::optional<double> fidelity = find_prospects(study_, findings_);
    summarise();
    judge(findings_, recording_, doubt_ / study_.path_seconds, fidelity);
    return std::move(findings_);
  }

 private:
  struct SliceTally {
    double known = 0;
    std::map<JobId, double> cpu;
    std::map<MixId, double> path;
    std::map<JobId, double> path_by_job;
  };

  Graph graph_of(Window& window, std::optional<std::uint64_t> hint) {
    Graph graph{&window};
    for (const ThreadRecord& thread : window.threads)
      graph.jobs.push_back(findings_.jobs.of_thread.at(thread.serial));
    label_waits(window, graph.jobs, recording_.tree);
    if (recording_.sight != Sight::proc) {
      infer_wakers(window, graph.jobs,
                   recording_.sight == Sight::wakeups && recording_.lost_events == 0);
      find_hidden_locks(window, recording_.tree);
    }
    Mixes& mixes = study_.mixes;
    lay_out_spans(graph, recording_, mixes);
    for (auto* seconds : {&study_.path, &study_.locked, &study_.cpu}) seconds->resize(mixes.size());
    tally_threads(graph);
    settle_locks(graph, mixes);
    find_followers(graph, mixes);
    settle_blind_waits(graph, mixes);
    tally_waits(graph);
    add_meetings(graph);
    choose_ending(graph, mixes, hint);
    link_spans(graph);
    findings_.followers.insert(graph.followers.begin(), graph.followers.end());
    if (graph.stopped_together) findings_.stopped_together = graph.stopped_together;
    if (graph.rival) findings_.rival = graph.rival;
    return graph;
  }

  template <class Add>
  void spread_over_slices(Nanos start, Nanos end, const Add& add) {
    for (start = std::max(start, start_); start < end;) {
      const Nanos slice = (start - start_) / slice_;
      const Nanos until = std::min(end, start_ + (slice + 1) * slice_);
      add(slices_[std::min(static_cast<std::size_t>(slice), timeline_slices - 1)],
          static_cast<double>(until - start) * nanosecond);
      start = until;
    }
  }

  void tally_threads(const Graph& graph) {
    const Window& window = *graph.window;
    const double scale = window.weight() * nanosecond;
    spread_over_slices(window.start, window.end,
                       [](SliceTally& slice, double time) { slice.known += time; });
    for (ThreadIndex index = 0; index < graph.threads.size(); ++index) {
      const JobId job = graph.jobs[index];
      JobTimes& times = findings_.job_times[job];
      times.alive +=
          static_cast<double>(window.threads[index].end - window.threads[index].start) * scale;
      for (const Span& span : graph.threads[index]) {
        const double time = static_cast<double>(span.length()) * scale;
        if (span.state == Span::State::ready) times.ready += time;
        if (span.state != Span::State::running) continue;
        times.cpu += time;
        study_.cpu[span.mix] += time;
        spread_over_slices(span.start, span.end,
                           [&](SliceTally& slice, double part) { slice.cpu[job] += part; });
      }
    }
  }

  void tally_waits(const Graph& graph) {
    for (ThreadIndex index = 0; index < graph.threads.size(); ++index) {
      for (const Span& span : graph.threads[index]) {
        const MixId mix = span.wait != no_mix ? span.wait : span.mix;
        if (span.state == Span::State::running || span.state == Span::State::ready || mix == no_mix)
          continue;
        const auto on =
            span.other != no_thread ? std::optional{graph.jobs[span.other]} : std::nullopt;
        waits_[{mix, on}] +=
            static_cast<double>(span.length()) * graph.window->weight() * nanosecond;
      }
    }
  }

  /// Backwards.
  void extend_path(const Span& span, JobId job) {
    PathStretch next{span.start, span.end, job, Activity::none};
    if (const Mix& mix = study_.mixes[span.mix];
        span.state != Span::State::ready && !mix.parts.empty()) {
      next.activity = mix.activity;
      next.function =
          recording_.tree.own_function(std::ranges::max(mix.parts, {}, &Mix::Part::share).stack);
    }
    std::vector<PathStretch>& path = findings_.path;
    const auto what = [](const PathStretch& one) {
      return std::tie(one.job, one.activity, one.function);
    };
    if (!path.empty()) next.end = std::min(next.end, path.back().start);
    if (next.end <= next.start) return;
    if (path.empty() || path.back().start != next.end || what(path.back()) != what(next)) {
      path.push_back(next);
    }
    path.back().start = next.start;
  }

  ThreadIndex tally_path(const Graph& graph) {
    const double scale = graph.window->weight() * nanosecond;
    return walk_critical_path(graph, as_recorded(graph), [&](const PathStep& step) {
      const Span& span = step.span;
      const double time = static_cast<double>(span.length()) * scale;
      const JobId job = span.mix != no_mix ? study_.mixes[span.mix].job : graph.jobs[step.thread];
      study_.path_seconds += time;
      extend_path(span, job);
      doubt_ += time * step.doubt;
      findings_.job_times[job].path_share += time;
      spread_over_slices(span.start, span.end, [&](SliceTally& slice, double part) {
        slice.path[span.mix] += part;
        slice.path_by_job[job] += part;
      });
      if (span.state == Span::State::ready) {
        findings_.crowded_share += time * span.load;
        findings_.neighbour_share += time * (1 - span.load);
        core_waits_[job] += time;
        return;
      }
      study_.path[span.mix] += time;
      if (span.holds_lock) study_.locked[span.mix] += time;
    });
  }

  [[nodiscard]] std::vector<StackTime> stacks_of(const std::vector<double>& seconds) const {
    std::vector<StackTime> all;
    for (MixId id = 0; id < seconds.size(); ++id) {
      const Mix& mix = study_.mixes[id];
      if (seconds[id] <= 0) continue;
      for (const auto& [stack, share] : mix.parts)
        all.push_back({mix.activity, mix.job, stack, seconds[id] * share});
    }
    return all;
  }

  void summarise_waits() {
    std::map<std::tuple<JobId, std::optional<JobId>, Activity, FunctionId>, double> tally;
    for (const auto& [key, seconds] : waits_) {
      const Mix& mix = study_.mixes[key.first];
      if (mix.activity == Activity::handover) continue;
      for (const auto& [stack, share] : mix.parts) {
        tally[{mix.job, key.second, mix.activity, recording_.tree.own_function(stack)}] +=
            seconds * share;
      }
    }
    for (const auto& [key, seconds] : tally) {
      const auto& [waiter, on, activity, function] = key;
      findings_.waits.push_back({waiter, on, activity, function, seconds});
    }
    std::ranges::stable_sort(findings_.waits, std::greater{}, &Waiting::seconds);
  }

  void summarise_time() {
    const double length = static_cast<double>(slice_) * nanosecond;
    for (const SliceTally& tally : slices_) {
      Period slice{static_cast<double>(findings_.timeline.size()) * length, length};
      slice.cores.resize(tally.known > 0 ? findings_.jobs.all.size() : 0);
      slice.path.resize(slice.cores.size());
      if (tally.known > 0) {
        for (const auto& [job, time] : tally.cpu) slice.cores[job] = time / tally.known;
        for (const auto& [job, time] : tally.path_by_job) slice.path[job] = time / tally.known;
      }
      findings_.timeline.push_back(std::move(slice));
    }
    findings_.phases = find_phases(findings_.timeline, findings_.cores);
    for (Period& phase : findings_.phases) {
      std::vector<double> path(study_.mixes.size());
      const auto first = static_cast<std::size_t>(std::lround(phase.start / length));
      const auto count = static_cast<std::size_t>(std::lround(phase.seconds / length));
      for (const SliceTally& tally : std::span{slices_}.subspan(first, count)) {
        for (const auto& [mix, time] : tally.path) path[mix] += time;
      }
      phase.limit = heaviest_target(study_, path).first;
    }
  }

  void summarise() {
    findings_.crowded_share /= study_.path_seconds;
    findings_.neighbour_share /= study_.path_seconds;
    for (JobTimes& times : findings_.job_times) times.path_share /= study_.path_seconds;
    findings_.on_path = stacks_of(study_.path);
    for (const auto& [job, time] : core_waits_)
      findings_.on_path.push_back({Activity::none, job, no_stack, time});
    findings_.on_cpu = stacks_of(study_.cpu);
    std::ranges::reverse(findings_.path);
    summarise_waits();
    summarise_time();
  }

  Recording& recording_;
  Study study_;
  Findings findings_;
  Nanos start_;
  Nanos slice_ = 1;
  std::vector<SliceTally> slices_;
  std::map<std::pair<MixId, std::optional<JobId>>, double> waits_;
  std::map<JobId, double> core_waits_;
  double doubt_ = 0;
};

}  // namespace

Findings analyse(Recording& recording) {
  return recording.windows.empty() ? Findings{} : Analyst{recording}.run();
}

}  // namespace weir::watch
