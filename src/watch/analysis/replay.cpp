#include "watch/analysis/replay.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

namespace weir::watch {
namespace {

bool lasts_to_the_end(const Span& span) {
  return span.state == Span::State::dependent && span.other == no_thread;
}

/// Every thread that wants a core advances at one rate. So one clock, `progress_`, tells how far
/// they have all got, and a run ends at a reading of it that is known when the run begins.
class GraphPlayer {
 public:
  GraphPlayer(const Graph& graph, const Change& change)
      : graph_(graph), change_(change), waiters_(graph.threads.size()) {
    result_.schedule.resize(graph.threads.size());
    for (ThreadIndex index = 0; index < graph.threads.size(); ++index) {
      result_.schedule[index].reserve(graph.threads[index].size());
      due_.push_back(index);
    }
  }

  std::optional<Replayed> play() {
    for (;;) {
      while (!due_.empty()) {
        const ThreadIndex index = due_.back();
        due_.pop_back();
        go_on(index);
      }
      if (runs_.empty() && timers_.empty()) break;
      due_.push_back(next_to_end());
      complete(due_.back());
    }
    if (finished_ < graph_.threads.size()) return std::nullopt;
    return std::move(result_);
  }

 private:
  using Entry = std::pair<double, ThreadIndex>;
  using Queue = std::priority_queue<Entry, std::vector<Entry>, std::greater<>>;

  [[nodiscard]] const Span& current(ThreadIndex index) const {
    return graph_.threads[index][result_.schedule[index].size()];
  }

  ThreadIndex next_to_end() {
    const double wanted = static_cast<double>(runs_.size()) + burning_;
    const double cores = graph_.window->cores;
    const double rate = change_.has_enough_cores || wanted <= cores ? 1 : cores / wanted;
    const double run_ends =
        runs_.empty() ? HUGE_VAL : now_ + (runs_.top().first - progress_) / rate;
    const bool is_run = timers_.empty() || run_ends <= timers_.top().first;
    const double then = std::max(now_, is_run ? run_ends : timers_.top().first);
    progress_ += (then - std::exchange(now_, then)) * rate;
    Queue& queue = is_run ? runs_ : timers_;
    const ThreadIndex index = queue.top().second;
    queue.pop();
    return index;
  }

  void complete(ThreadIndex index) {
    const bool is_awaited = current(index).is_awaited;
    result_.schedule[index].push_back(now_);
    if (!is_awaited) return;
    std::erase_if(waiters_[index], [&](ThreadIndex waiter) {
      if (current(waiter).needs > result_.schedule[index].size()) return false;
      burning_ -= current(waiter).load;
      due_.push_back(waiter);
      return true;
    });
  }

  /// How long a span takes that neither runs nor depends on another.
  [[nodiscard]] double time_of(const Span& span, double factor) const {
    const double length = static_cast<double>(span.length()) * factor;
    switch (span.state) {
      case Span::State::ready:
        return change_.has_enough_cores ? 0 : length * (1 - span.load);
      case Span::State::paced:
        return static_cast<double>(span.end - graph_.window->start) * factor - now_;
      case Span::State::waiting:
        return length;
      default:
        return 0;
    }
  }

  void go_on(ThreadIndex index) {
    for (; result_.schedule[index].size() < graph_.threads[index].size(); complete(index)) {
      const Span& span = current(index);
      const double factor = change_.factors.empty() ? 1 : change_.factors[span.mix];
      if (span.state == Span::State::running) {
        return runs_.emplace(progress_ + static_cast<double>(span.length()) * factor, index);
      }
      if (lasts_to_the_end(span)) {
        burning_ += span.load;
      } else if (span.state == Span::State::dependent &&
                 result_.schedule[span.other].size() < span.needs) {
        burning_ += span.load;
        return waiters_[span.other].push_back(index);
      }
      if (const double time = time_of(span, factor); time > 0)
        return timers_.emplace(now_ + time, index);
    }
    ++finished_;
    if (now_ > result_.length) std::tie(result_.length, result_.last) = Entry{now_, index};
  }

  const Graph& graph_;
  const Change& change_;
  Replayed result_;
  double now_ = 0;
  double progress_ = 0;
  double burning_ = 0;
  Queue runs_, timers_;
  std::vector<std::vector<ThreadIndex>> waiters_;
  std::vector<ThreadIndex> due_;
  std::size_t finished_ = 0;
};

}  // namespace

std::optional<Replayed> replay(const Graph& graph, const Change& change) {
  return GraphPlayer{graph, change}.play();
}

Replayed as_recorded(const Graph& graph) {
  Replayed run{.last = graph.last};
  for (const Spans& spans : graph.threads) {
    std::vector<double>& ends = run.schedule.emplace_back();
    for (const Span& span : spans)
      ends.push_back(static_cast<double>(span.end - graph.window->start));
  }
  if (!run.schedule[run.last].empty()) run.length = run.schedule[run.last].back();
  return run;
}

ThreadIndex walk_critical_path(const Graph& graph, const Replayed& run,
                               const std::function<void(const PathStep&)>& visit) {
  ThreadIndex thread = run.last;
  std::size_t steps_left = 0;
  for (const Spans& spans : graph.threads) steps_left += spans.size();
  double doubt = 0;
  for (std::size_t done = graph.threads[thread].size(); done > 0 && steps_left-- > 0;) {
    const Span& span = graph.threads[thread][--done];
    const std::vector<double>& ends = run.schedule[thread];
    const double time = ends[done] - (done > 0 ? ends[done - 1] : 0);
    if (span.state != Span::State::dependent) {
      visit({thread, span, time, std::max<double>(doubt, span.doubt)});
    } else if (span.other != no_thread && time > 0) {
      // A join or a birth is plain, but is reached only if the choice before it was right.
      const bool is_routine =
          span.mix != no_mix && graph.window->threads[span.other].end > span.until;
      doubt = is_routine ? span.doubt : std::max<double>(doubt, span.doubt);
      thread = span.other;
      done = span.needs;
    }
  }
  return thread;
}

}  // namespace weir::watch
