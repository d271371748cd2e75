// Threads that wait without the kernel's knowing for whom: by spinning, or by looking at a flag
// between pieces of other work.

#include <algorithm>

#include "watch/analysis/passes.hpp"

namespace weir::watch {
namespace {

/// A follower has been by itself for this share of the window.
constexpr double long_solitude = 0.25;
/// It is no accident that it stopped when it did, if the chance of that is smaller than this.
constexpr double unlikely = 0.03;
/// Threads end in a flurry, which counts as one event. It is this share of the solitude.
constexpr double flurry = 0.05;
/// One that sleeps in a loop stops within a beat, once it has had this many.
constexpr int fewest_beats = 5;
/// A thread that works for this share of the time needs no other to explain it.
constexpr double self_sufficient = 0.9;

bool is_blind(const Span& span, const Mixes& mixes) {
  return mixes[span.mix].activity == Activity::spin ||
         (span.state == Span::State::dependent && span.other == no_thread && span.wait != no_mix);
}

class FollowerSearch {
 public:
  FollowerSearch(Graph& graph, const Mixes& mixes)
      : graph_(graph),
        threads_(graph.window->threads),
        mixes_(mixes),
        contacts_(threads_.size()),
        blind_(threads_.size()),
        follows_(threads_.size()) {
    for (ThreadIndex index = 0; index < threads_.size(); ++index) {
      for (const Span& span : graph.threads[index]) {
        if (is_blind(span, mixes) && span.end < graph.window->end) blind_[index] += span.length();
        if (span.state != Span::State::dependent || span.other == no_thread) continue;
        contacts_[index].emplace_back(span.start, span.end);
        contacts_[span.other].emplace_back(span.until, span.until);
        const ThreadRecord& other = threads_[span.other];
        // It begins to wait for another's end.
        if (other.has_exited && span.until == other.end) signals_.emplace_back(span.start, index);
      }
      if (threads_[index].has_exited) signals_.emplace_back(threads_[index].end, index);
    }
    std::ranges::sort(signals_);
  }

  /// Those that end last are judged first, as the others must then explain the run without them.
  void run() {
    std::vector<ThreadIndex> order(threads_.size());
    for (ThreadIndex index = 0; index < order.size(); ++index) order[index] = index;
    std::ranges::sort(order, std::greater{},
                      [&](ThreadIndex index) { return threads_[index].end; });
    for (const ThreadIndex index : order) judge(index);
  }

 private:
  using Stretch = std::pair<Nanos, Nanos>;

  Stretch longest_solitude(ThreadIndex index) {
    std::ranges::sort(contacts_[index]);
    contacts_[index].emplace_back(threads_[index].end, threads_[index].end);
    Stretch longest;
    Nanos from = threads_[index].start;
    for (const auto& [start, end] : contacts_[index]) {
      if (start - from > longest.second - longest.first) longest = {from, start};
      from = std::max(from, end);
    }
    return longest;
  }

  [[nodiscard]] double work_share(ThreadIndex index, Nanos from, Nanos to) const {
    return static_cast<double>(work_between(graph_.threads[index], from, to, mixes_)) /
           static_cast<double>(to - from);
  }

  /// Where others wait unseen, they may all be waiting for this one.
  [[nodiscard]] bool do_others_explain(ThreadIndex index, Nanos from, Nanos to) const {
    std::map<JobId, double> work;
    Nanos blind = 0;
    for (ThreadIndex other = 0; other < threads_.size(); ++other) {
      if (graph_.jobs[other] == graph_.jobs[index] || follows_[other]) continue;
      blind += blind_[other];
      work[graph_.jobs[other]] += work_share(other, from, to);
    }
    return static_cast<double>(blind) < flurry * static_cast<double>(to - from) ||
           std::ranges::any_of(work, [](auto& job) { return job.second >= self_sufficient; });
  }

  struct Stop {
    /// That it would stop so soon after the signal by accident.
    double chance = 1;
    /// Its sleeps, if it stopped as soon as it woke from the last.
    int beats = 0;
  };

  [[nodiscard]] Stop stop_of(ThreadIndex index, Stretch solitude, Nanos signal, int others) const {
    Nanos all = 0, after = 0;
    int beats = 0, beats_after = 0;
    for (const Span& span : graph_.threads[index]) {
      if (span.start < solitude.first || span.end > solitude.second) continue;
      const Activity activity = mixes_[span.mix].activity;
      if (span.state == Span::State::ready || activity == Activity::handover) continue;
      all += span.length();
      after += std::max<Nanos>(span.end - std::max(span.start, signal), 0);
      const bool is_beat = activity == Activity::timer || activity == Activity::timeout;
      beats += is_beat ? 1 : 0;
      beats_after += is_beat && span.end > signal ? 1 : 0;
    }
    return {(others + 1) * static_cast<double>(after) / static_cast<double>(all + 1),
            beats_after <= 1 ? beats : 0};
  }

  [[nodiscard]] Activity main_activity(ThreadIndex index) const {
    std::map<Activity, Nanos> times{{Activity::none, 0}};
    for (const Span& span : graph_.threads[index]) {
      const bool is_ready = span.state == Span::State::ready;
      times[is_ready ? Activity::cpu : mixes_[span.mix].activity] += span.length();
    }
    return std::ranges::max_element(times, {}, [](auto& one) { return one.second; })->first;
  }

  /// One that was as much by itself, at the same kind of work. Nothing then tells which of the two
  /// stopped for the other, or whether they shared one pile of work.
  bool is_peer(ThreadIndex other, ThreadIndex index, Nanos solitude) {
    const auto [from, to] = longest_solitude(other);
    return 2 * (to - from) > solitude && main_activity(other) == main_activity(index);
  }

  void judge(ThreadIndex index) {
    const auto [from, to] = longest_solitude(index);
    const auto length = static_cast<double>(to - from);
    const Window& window = *graph_.window;
    if (length < long_solitude * static_cast<double>(window.end - window.start) ||
        to >= window.end || static_cast<double>(blind_[index]) > flurry * length) {
      return;
    }
    std::vector<std::pair<Nanos, ThreadIndex>> seen;
    for (const auto& [time, thread] : signals_) {
      if (time <= from || time >= to || graph_.jobs[thread] == graph_.jobs[index] ||
          follows_[thread])
        continue;
      if (threads_[thread].process == threads_[index].process || thread == threads_[index].creator)
        seen.emplace_back(time, thread);
    }
    if (seen.empty()) return;
    const auto [signal, leader] = seen.back();
    const auto first_from = [&](Nanos time) {
      return std::ranges::lower_bound(seen, std::pair{time, ThreadIndex{0}});
    };
    const auto flurry_time = static_cast<Nanos>(flurry * length);
    const auto last_flurry = first_from(signal - flurry_time);
    // Those at its start are of the others' starting.
    const int others = std::max(static_cast<int>(last_flurry - first_from(from + flurry_time)), 0);
    const auto [chance, beats] = stop_of(index, {from, to}, signal, others);
    const bool is_prompt = chance < unlikely || beats >= fewest_beats * (others + 1);
    if ((!is_prompt && beats < 2) || !do_others_explain(index, from, to)) return;
    const auto peer = std::find_if(last_flurry, seen.end(), [&, solitude = to - from](auto& one) {
      return is_peer(one.second, index, solitude);
    });
    if (!is_prompt || peer != seen.end()) {
      graph_.stopped_together = {graph_.jobs[index],
                                 graph_.jobs[(peer != seen.end() ? peer : last_flurry)->second]};
    }
    if (peer != seen.end()) return;
    // If it started the leader, it may as well have told that to stop.
    const bool is_clear = threads_[leader].creator != index;
    replace_with_wait(graph_.threads[index],
                      {.start = from,
                       .end = signal,
                       .other = leader,
                       .until = signal,
                       .doubt = is_clear ? static_cast<float>(chance) : 0.5F});
    follows_[index] = true;
    graph_.followers.push_back(graph_.jobs[index]);
  }

  Graph& graph_;
  const std::vector<ThreadRecord>& threads_;
  const Mixes& mixes_;
  std::vector<std::vector<Stretch>> contacts_;
  std::vector<std::pair<Nanos, ThreadIndex>> signals_;
  std::vector<Nanos> blind_;
  std::vector<bool> follows_;
};

/// The thread that works for the largest share of its life sets the pace. Others wait for it, and
/// its own waits are put down to whoever works meanwhile.
class BlindWaits {
 public:
  BlindWaits(Graph& graph, Mixes& mixes)
      : graph_(graph), mixes_(mixes), working_(*graph.window, find_work()) {}

  Spans settled(ThreadIndex index) {
    Spans spans;
    for (Span span : graph_.threads[index]) {
      const bool spins = mixes_[span.mix].activity == Activity::spin;
      const auto [other, doubt] = is_blind(span, mixes_) ? cause_of(span, index, spins) : Cause{};
      if (other == no_thread) {
        const bool is_alone = is_blind(span, mixes_) && !spins;
        if (is_alone) span = {span.start, span.end, Span::State::waiting, span.wait};
        spans.push_back(span);
        continue;
      }
      span.other = other;
      span.doubt = doubt;
      span.wait = no_mix;
      if (std::pair{pace_[other], other} < std::pair{pace_[index], index}) {
        charge_wait(span, graph_, mixes_, spans);
        continue;
      }
      span.state = Span::State::dependent;
      span.until = span.end;
      span.load = spins ? 1 : 0;
      spans.push_back(span);
    }
    return spans;
  }

 private:
  struct Cause {
    ThreadIndex thread = no_thread;
    float doubt = 0;
  };

  std::vector<IntervalIndex::Interval> find_work() {
    std::vector<IntervalIndex::Interval> work;
    for (ThreadIndex index = 0; index < graph_.threads.size(); ++index) {
      const ThreadRecord& thread = graph_.window->threads[index];
      pace_.push_back(static_cast<double>(
                          work_between(graph_.threads[index], thread.start, thread.end, mixes_)) /
                      static_cast<double>(thread.end - thread.start + 1));
      for (const Span& span : graph_.threads[index]) {
        if (is_at_work(span, mixes_)) work.push_back({span.start, span.end, index});
      }
    }
    return work;
  }

  Cause cause_of(const Span& span, ThreadIndex index, bool spins) {
    const std::vector<ThreadRecord>& threads = graph_.window->threads;
    const auto& all = working_.between(std::max(span.start, span.end - 2 * millisecond), span.end);
    const auto can_be = [&](ThreadIndex other) {
      return other != index && (!spins || threads[other].process == threads[index].process);
    };
    Cause cause;
    for (const auto& one : all) {
      if (can_be(one.thread) &&
          (cause.thread == no_thread || pace_[one.thread] > pace_[cause.thread])) {
        cause.thread = one.thread;
      }
    }
    for (const auto& one : all) {
      const bool is_as_busy = can_be(one.thread) &&
                              graph_.jobs[one.thread] != graph_.jobs[cause.thread] &&
                              pace_[one.thread] > self_sufficient * pace_[cause.thread];
      if (is_as_busy) cause.doubt = 0.5;
    }
    return cause;
  }

  Graph& graph_;
  Mixes& mixes_;
  std::vector<double> pace_;
  IntervalIndex working_;
};

}  // namespace

void find_followers(Graph& graph, const Mixes& mixes) { FollowerSearch{graph, mixes}.run(); }

void settle_blind_waits(Graph& graph, Mixes& mixes) {
  const auto has_any = [&](const Spans& spans) {
    return std::ranges::any_of(spans, [&](const Span& span) { return is_blind(span, mixes); });
  };
  if (std::ranges::none_of(graph.threads, has_any)) return;
  BlindWaits waits{graph, mixes};
  std::vector<Spans> settled;
  for (ThreadIndex index = 0; index < graph.threads.size(); ++index) {
    settled.push_back(waits.settled(index));
  }
  graph.threads = std::move(settled);
}

}  // namespace weir::watch
