// Whoever ends a wait runs just before the waiter does. So might any busy thread, by chance. For
// the waits of one place, each job is weighed by how much more often than chance it was there.

#include <algorithm>
#include <map>
#include <set>

#include "watch/analysis/graph.hpp"
#include "watch/analysis/inference.hpp"

namespace weir::watch {
namespace {

/// Enough for a job that is there by chance to fade, but not for one of two that are always there.
constexpr int weighing_rounds = 12;
/// Of two jobs whose weights are closer than this, neither is ruled out.
constexpr double close_weights = 4;
constexpr JobId no_job = ~JobId{0};

/// What a thread did just before the waiter ran. The rarer that is, the more it tells.
enum Coincidence : std::uint32_t { ran = 0, resumed = 1, stopped = 2, ended = 4 };
using Cause = std::pair<JobId, std::uint32_t>;

struct Suspect {
  Cause cause;
  ThreadIndex thread = no_thread;
  Nanos time = 0;
  /// One over the time for which chance would give the same.
  double likelihood = 0;
  std::size_t weight = 0;
};

struct Riddle {
  ThreadIndex waiter = no_thread;
  Pause* pause = nullptr;
  /// The first is nobody.
  std::vector<Suspect> suspects;
};

class WakerInference {
 public:
  WakerInference(Window& window, std::span<const JobId> jobs, bool has_wakeups)
      : window_(window), jobs_(jobs), has_wakeups_(has_wakeups), runs_(window, find_runs()) {
    std::ranges::sort(exits_, {}, &IntervalIndex::Interval::end);
  }

  void solve(std::vector<Riddle>& riddles) {
    std::map<Cause, std::size_t> places;
    for (Riddle& riddle : riddles) {
      find_suspects(riddle);
      for (Suspect& one : riddle.suspects) {
        one.weight = places.try_emplace(one.cause, places.size()).first->second;
      }
    }
    std::vector<double> weights(places.size(), 1);
    for (int round = 0; round < weighing_rounds; ++round) weights = reweigh(riddles, weights);
    std::map<JobId, double> by_job;
    for (const auto& [cause, place] : places) by_job[cause.first] += weights[place];
    const JobId usual =
        std::ranges::max_element(by_job, {}, [](auto& one) { return one.second; })->first;
    std::set<JobId> rare;
    for (const auto& [job, weight] : by_job) {
      if (usual != no_job && weight * close_weights < by_job[usual]) rare.insert(job);
    }
    for (const Riddle& riddle : riddles) decide(riddle, weights, usual, rare);
  }

 private:
  std::vector<IntervalIndex::Interval> find_runs() {
    std::vector<IntervalIndex::Interval> runs;
    for (ThreadIndex index = 0; index < window_.threads.size(); ++index) {
      const ThreadRecord& thread = window_.threads[index];
      const JobId job = jobs_[index];
      IntervalIndex::Interval run{thread.start, 0, index, ran};
      const auto close = [&](Nanos end, bool stops) {
        runs.push_back({run.start, end, index, run.mark | (stops ? stopped : ran)});
        exposure_[{job, ran}] += end - run.start + wake_reach;
        exposure_[{job, stopped}] += stops ? wake_reach : 0;
        exposure_[{job, resumed}] += run.mark == resumed ? wake_reach : 0;
      };
      for (const Pause& pause : thread.pauses) {
        close(pause.start, !pause.is_preemption);
        run = {pause.end, 0, index, pause.is_preemption ? ran : resumed};
      }
      close(thread.end, false);
      last_end_[job] = std::max(last_end_[job], thread.end);
      if (!thread.has_exited) continue;
      exits_.push_back({0, thread.end, index});
      ++exposure_[{job, ended}];
    }
    return runs;
  }

  [[nodiscard]] bool can_wake(ThreadIndex thread, const Riddle& riddle) const {
    const WaitCall call = riddle.pause->site.call;
    const bool is_near = window_.threads[thread].process == window_.threads[riddle.waiter].process;
    if (thread == riddle.waiter || (call == WaitCall::child && is_near)) return false;
    return is_near || (call != WaitCall::futex && call != WaitCall::barrier);
  }

  void find_suspects(Riddle& riddle) {
    const Pause& pause = *riddle.pause;
    const Nanos from = std::max(pause.start - 1, pause.end - wake_reach);
    const auto add = [&](Cause cause, ThreadIndex thread, Nanos time, Nanos exposure) {
      riddle.suspects.push_back({cause, thread, time, 1 / static_cast<double>(exposure + 1)});
    };
    add({no_job, ran}, no_thread, 0, window_.end - window_.start);
    auto exit = std::ranges::upper_bound(exits_, pause.end, {}, &IntervalIndex::Interval::end);
    while (exit != exits_.begin()) {
      if ((--exit)->end <= pause.start) break;
      if (!can_wake(exit->thread, riddle)) continue;
      const Cause cause{jobs_[exit->thread], ended};
      add(cause, exit->thread, exit->end, exposure_[cause] * (pause.end - exit->end + wake_reach));
      break;
    }
    if (has_wakeups_ || (pause.site.call == WaitCall::child && riddle.suspects.size() > 1)) return;
    // A wait that was never caught in the act is short or rare, and best left as a fixed delay.
    if (!pause.site.is_known() && pause.end - pause.start < millisecond) return;
    for (const auto& run : runs_.between(from, pause.end)) {
      if (!can_wake(run.thread, riddle)) continue;
      const bool stops = (run.mark & stopped) != 0 && run.end < pause.end + wake_reach / 4;
      const bool resumes = (run.mark & resumed) != 0 && run.start > from;
      const Cause cause{jobs_[run.thread], stops ? stopped : resumes ? resumed : ran};
      add(cause, run.thread, std::min(run.end, pause.end - 1), exposure_[cause]);
    }
  }

  static double odds_of(const Suspect& one, const std::vector<double>& weights) {
    return weights[one.weight] * one.likelihood;
  }

  static std::vector<double> reweigh(const std::vector<Riddle>& riddles,
                                     const std::vector<double>& weights) {
    std::vector<double> next(weights.size(), 1e-9);
    for (const Riddle& riddle : riddles) {
      double total = 0;
      for (const Suspect& one : riddle.suspects) total += odds_of(one, weights);
      for (const Suspect& one : riddle.suspects) next[one.weight] += odds_of(one, weights) / total;
    }
    return next;
  }

  /// Between close ones it takes the job that ends first: one that is only busy is stopped last.
  const Suspect& choose(const Riddle& riddle, const std::vector<double>& weights) {
    const auto odds = [&](const Suspect& one) { return odds_of(one, weights); };
    const Suspect* best = &*std::ranges::max_element(riddle.suspects, {}, odds);
    const double least = odds(*best) / close_weights;
    for (const Suspect& one : riddle.suspects) {
      if (one.thread == no_thread || odds(one) < least) continue;
      if (best->thread == no_thread || last_end_[one.cause.first] < last_end_[best->cause.first]) {
        best = &one;
      }
    }
    return *best;
  }

  /// Of the waits at this place, `usual` ends most, and each of `rare` seems to end few.
  void decide(const Riddle& riddle, const std::vector<double>& weights, JobId usual,
              const std::set<JobId>& rare) {
    Pause& pause = *riddle.pause;
    Suspect chosen = choose(riddle, weights);
    double total = 0;
    double agreeing = 0;
    for (const Suspect& one : riddle.suspects) {
      total += odds_of(one, weights);
      agreeing += one.cause.first == chosen.cause.first ? odds_of(one, weights) : 0;
    }
    pause.doubt = static_cast<float>(1 - agreeing / total);
    const WaitCall call = pause.site.call;
    if (has_wakeups_ && chosen.thread == no_thread) {
      // Only its own process or a timer ends a wait on a futex.
      if (call == WaitCall::futex) pause.waker = Waker::interrupt;
      pause.doubt = 0;
      return;
    }
    const bool needs_thread = call == WaitCall::lock || call == WaitCall::barrier ||
                              (call == WaitCall::futex && !pause.site.may_time_out);
    // A job that is always there would get every wait whose wake-up was slow.
    const bool is_bystander =
        rare.contains(chosen.cause.first) &&
        odds_of(chosen, weights) < close_weights * odds_of(riddle.suspects.front(), weights);
    if (is_bystander || (chosen.thread == no_thread && (needs_thread || usual != no_job))) {
      // It was woken earlier, and then waited for a core.
      Nanos latest = 0;
      for (const auto& run : runs_.between(pause.start, pause.end)) {
        if (!can_wake(run.thread, riddle) || (usual != no_job && jobs_[run.thread] != usual))
          continue;
        const Nanos time = std::min(run.end, pause.end - 1);
        if (time <= latest) continue;
        latest = time;
        chosen = {{}, run.thread, time};
      }
      if (latest > 0 || chosen.thread == no_thread) pause.doubt = usual == no_job ? 0.5F : 0;
    }
    if (chosen.thread == no_thread) return;
    pause.waker = Waker::thread;
    pause.waker_thread = chosen.thread;
    pause.woken = chosen.time;
  }

  Window& window_;
  std::span<const JobId> jobs_;
  bool has_wakeups_;
  std::map<Cause, Nanos> exposure_;
  std::map<JobId, Nanos> last_end_;
  std::vector<IntervalIndex::Interval> exits_;
  IntervalIndex runs_;
};

}  // namespace

void infer_wakers(Window& window, std::span<const JobId> jobs, bool has_wakeups) {
  std::map<std::pair<JobId, StackId>, std::vector<Riddle>> by_place;
  for (ThreadIndex index = 0; index < window.threads.size(); ++index) {
    for (Pause& pause : window.threads[index].pauses) {
      const bool is_open =
          pause.waker == Waker::unknown && !pause.is_preemption && !pause.is_cut_off;
      if (is_open && may_wait_for_thread(pause.site)) {
        by_place[{jobs[index], pause.site.stack}].push_back({index, &pause});
      }
    }
  }
  if (by_place.empty()) return;
  WakerInference inference{window, jobs, has_wakeups};
  for (auto& [place, riddles] : by_place) inference.solve(riddles);
}

}  // namespace weir::watch
