#include "watch/analysis/attribution.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace weir::watch {
namespace {

/// A run with this many samples is described by those alone.
constexpr std::size_t enough_own_samples = 4;

/// A thread's CPU time at any moment.
class CpuClock {
 public:
  explicit CpuClock(const ThreadRecord& thread) : thread_(thread) {
    for (const Pause& pause : thread.pauses)
      paused_.push_back(paused_.back() + pause.end - pause.start);
  }

  [[nodiscard]] Nanos at(Nanos time) const {
    time = std::clamp(time, thread_.start, thread_.end);
    const auto next = std::ranges::upper_bound(thread_.pauses, time, {}, &Pause::end);
    if (next != thread_.pauses.end()) time = std::min(time, next->start);
    return time - thread_.start - paused_[static_cast<std::size_t>(next - thread_.pauses.begin())];
  }

 private:
  const ThreadRecord& thread_;
  std::vector<Nanos> paused_{0};
};

/// Where a run ends: at a wait, or where it ends another thread's.
struct RunEnd {
  Nanos time = 0;
  std::uint64_t place = 0;
};

RunEnd run_end(Nanos time, StackId stack, bool is_wake) {
  return {time, 2 * std::uint64_t{stack} + (is_wake ? 1 : 0)};
}

bool is_spinning(const CallTree& tree, StackId stack) {
  if (tree.calls[stack].spins) return true;
  for (; stack != no_stack && tree.function_at(stack).author == Author::runtime;
       stack = tree.calls[stack].caller) {
    const std::string& name = tree.function_at(stack).name;
    if (name.ends_with("sched_yield") || name.ends_with("pthread_spin_lock")) return true;
  }
  return false;
}

/// An ordinary user gets no samples in the kernel. As many as are missing go into the widest gaps.
std::vector<StackSample> with_kernel_samples(const std::vector<StackSample>& samples, Nanos cpu,
                                             const Recording& recording) {
  const auto period = static_cast<double>(recording.sample_period);
  const double due = static_cast<double>(cpu) / period;
  double missing = due;
  double longest = 1;
  for (const StackSample& sample : samples) {
    missing -= sample.periods;
    longest = std::max<double>(longest, sample.periods);
  }
  // Threads that take turns on a core share its timer, so a count is off by up to its square root.
  if (recording.samples_kernel || missing < 2 * longest + std::sqrt(due * longest)) return samples;
  std::vector<StackSample> ends = samples;
  ends.push_back({cpu});
  const auto excess = [&](Nanos from, const StackSample& end) {
    return std::max(static_cast<double>(end.time - from) - period * end.periods, 0.0);
  };
  double all_excess = 0;
  Nanos last = 0;
  for (const StackSample& end : ends) all_excess += excess(std::exchange(last, end.time), end);
  std::vector<StackSample> all;
  double owed = 0;
  last = 0;
  for (const StackSample& end : ends) {
    owed += missing * excess(last, end) / all_excess;
    const auto count = static_cast<Nanos>(owed / end.periods);
    owed -= static_cast<double>(count * end.periods);
    const StackId stack = is_spinning(recording.tree, end.stack) ? end.stack : kernel_stack;
    for (Nanos one = 1; one <= count; ++one) {
      all.push_back({last + (end.time - last) * one / (count + 1), stack, end.periods});
    }
    all.push_back(end);
    last = end.time;
  }
  all.pop_back();
  return all;
}

class CpuSlicer {
 public:
  CpuSlicer(const Graph& graph, const Recording& recording, Mixes& mixes)
      : graph_(graph), recording_(recording), mixes_(mixes), threads_(graph.jobs.size()) {
    const std::vector<ThreadRecord>& records = graph.window->threads;
    std::vector<std::vector<RunEnd>> ends(records.size());
    for (ThreadIndex index = 0; index < records.size(); ++index) {
      for (const Pause& pause : records[index].pauses) {
        if (pause.is_preemption) continue;
        ends[index].push_back(run_end(pause.start, pause.site.stack, false));
        if (pause.waker != Waker::thread) continue;
        ends[pause.waker_thread].push_back(run_end(pause.woken, pause.site.stack, true));
      }
    }
    for (ThreadIndex index = 0; index < records.size(); ++index) read(index, ends[index]);
  }

  std::vector<CpuSlice> slices_of(ThreadIndex index) {
    const JobId job = graph_.jobs[index];
    std::vector<CpuSlice> slices;
    for (const CpuRun& run : threads_[index].runs) {
      if (run.samples.size() < enough_own_samples) {
        const Pool& pool = settled(run.kind, job);
        const auto spun =
            static_cast<Nanos>(pool.spin_share * static_cast<double>(run.end - run.start));
        // A thread spins before it goes to sleep.
        if (pool.work != no_mix) slices.push_back({run.end - spun, pool.work});
        if (pool.spin != no_mix) slices.push_back({run.end, pool.spin});
        continue;
      }
      for (std::size_t at = 0; at < run.samples.size(); ++at) {
        const auto& [time, stack, periods] = run.samples[at];
        const Activity activity =
            is_spinning(recording_.tree, stack) ? Activity::spin : Activity::cpu;
        slices.push_back(
            {at + 1 < run.samples.size() ? (time + run.samples[at + 1].time) / 2 : run.end,
             mixes_.of(activity, job, stack)});
      }
    }
    return slices;
  }

 private:
  /// The job, the places before and after, and the number of bits in the length.
  using RunKind = std::tuple<JobId, std::uint64_t, std::uint64_t, int>;
  static constexpr int any_length = -1;

  struct CpuRun {
    Nanos start = 0;
    Nanos end = 0;
    RunKind kind;
    std::span<const StackSample> samples;
  };
  struct SlicedThread {
    std::vector<StackSample> samples;
    std::vector<CpuRun> runs;
  };
  struct Pool {
    std::map<StackId, double> counts;
    MixId work = no_mix;
    MixId spin = no_mix;
    double spin_share = 0;
  };

  /// From the narrowest to all of the job.
  static std::array<RunKind, 3> widenings(const RunKind& kind) {
    const auto& [job, before, after, bits] = kind;
    return {kind, RunKind{job, before, after, any_length}, RunKind{job, 0, 0, any_length - 1}};
  }

  void read(ThreadIndex index, std::vector<RunEnd>& ends) {
    const ThreadRecord& record = graph_.window->threads[index];
    const CpuClock clock{record};
    auto& [samples, runs] = threads_[index];
    samples = record.samples;
    for (StackSample& sample : samples) sample.time = clock.at(sample.time);
    std::ranges::stable_sort(samples, {}, &StackSample::time);
    if (recording_.sight != Sight::proc) {
      samples = with_kernel_samples(samples, clock.at(record.end), recording_);
    }
    ends.push_back({record.end});
    std::ranges::stable_sort(ends, {}, &RunEnd::time);
    RunEnd last;
    auto next = samples.begin();
    for (RunEnd end : ends) {
      end.time = clock.at(end.time);
      const RunEnd start = std::exchange(last, end);
      if (end.time == start.time) continue;
      const auto first = std::exchange(
          next, std::ranges::upper_bound(next, samples.end(), end.time, {}, &StackSample::time));
      const auto bits = std::bit_width(static_cast<std::uint64_t>(end.time - start.time));
      const CpuRun& run = runs.emplace_back(CpuRun{
          start.time, end.time, {graph_.jobs[index], start.place, end.place, bits}, {first, next}});
      for (const StackSample& sample : run.samples) {
        for (const RunKind& kind : widenings(run.kind))
          pools_[kind].counts[sample.stack] += sample.periods;
      }
    }
  }

  const Pool& settled(const RunKind& narrowest, JobId job) {
    Pool* pool = &pools_[narrowest];
    for (const RunKind& kind : widenings(narrowest)) {
      pool = &pools_[kind];
      if (!pool->counts.empty()) break;
    }
    if (pool->work != no_mix || pool->spin != no_mix) return *pool;
    if (pool->counts.empty()) pool->counts[no_stack] = 1;
    std::array both{Mix{Activity::cpu, job}, Mix{Activity::spin, job}};
    std::array<double, 2> totals{};
    for (const auto& [stack, count] : pool->counts) {
      const std::size_t which = is_spinning(recording_.tree, stack) ? 1 : 0;
      both.at(which).parts.push_back({stack, count});
      totals.at(which) += count;
    }
    for (const std::size_t which : {0U, 1U}) {
      for (Mix::Part& part : both.at(which).parts) part.share /= totals.at(which);
      if (totals.at(which) > 0) (which == 0 ? pool->work : pool->spin) = mixes_.add(both.at(which));
    }
    pool->spin_share = totals[1] / (totals[0] + totals[1]);
    return *pool;
  }

  const Graph& graph_;
  const Recording& recording_;
  Mixes& mixes_;
  std::vector<SlicedThread> threads_;
  std::map<RunKind, Pool> pools_;
};

}  // namespace

std::vector<std::vector<CpuSlice>> slice_cpu_time(const Graph& graph, const Recording& recording,
                                                  Mixes& mixes) {
  CpuSlicer slicer{graph, recording, mixes};
  std::vector<std::vector<CpuSlice>> all;
  for (ThreadIndex index = 0; index < graph.jobs.size(); ++index) {
    all.push_back(slicer.slices_of(index));
  }
  return all;
}

}  // namespace weir::watch
