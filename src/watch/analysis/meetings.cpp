#include <algorithm>

#include "watch/analysis/passes.hpp"

namespace weir::watch {
namespace {

bool is_order(const Pause& pause) {
  return pause.waker == Waker::thread && pause.site.call != WaitCall::lock;
}

class MeetingSearch {
 public:
  explicit MeetingSearch(const Window& window)
      : threads_(window.threads), added_(threads_.size()) {}

  void search(ThreadIndex index) {
    const ThreadRecord& thread = threads_[index];
    Start started{thread.creator, thread.start};
    for (const Pause& pause : thread.pauses) {
      if (!is_order(pause)) continue;
      if (pause.site.call == WaitCall::barrier) {
        add(pause.waker_thread, pause.woken, index, pause.start);
      } else if (pause.waker_thread == started.by) {
        add_if_awaited(index, started, pause.start, false);
      }
      started = {pause.waker_thread, pause.woken};
    }
    if (thread.has_exited) add_if_awaited(index, {thread.creator, thread.start}, thread.end, true);
  }

  Spans& added_to(ThreadIndex index) { return added_[index]; }

 private:
  /// Who last set a thread going, and when.
  struct Start {
    ThreadIndex by = no_thread;
    Nanos time = 0;
  };

  void add(ThreadIndex waiter, Nanos time, ThreadIndex other, Nanos arrival) {
    if (arrival >= time || waiter == other) return;
    added_[waiter].push_back({time, time, Span::State::dependent, no_mix, other, arrival});
  }

  [[nodiscard]] Start start_before(ThreadIndex index, Nanos time) const {
    const ThreadRecord& thread = threads_[index];
    auto pause = std::ranges::lower_bound(thread.pauses, time, {}, &Pause::end);
    // It is looking for a wake-up of the same round, which is among the last few pauses.
    for (int looks = 0; pause != thread.pauses.begin() && looks < 16; ++looks) {
      if (is_order(*--pause)) return {pause->waker_thread, pause->woken};
    }
    return {thread.creator, thread.start};
  }

  /// Whoever set it going waits meanwhile: for the end of a thread, or for another that it had set
  /// going before it began to wait.
  void add_if_awaited(ThreadIndex index, Start started, Nanos arrival, bool has_ended) {
    if (started.by == no_thread) return;
    const std::vector<Pause>& pauses = threads_[started.by].pauses;
    const auto wait = std::ranges::upper_bound(pauses, arrival, {}, &Pause::end);
    if (wait == pauses.end() || !is_order(*wait) || wait->start > arrival ||
        wait->start < started.time || wait->waker_thread == index) {
      return;
    }
    const ThreadRecord& waker = threads_[wait->waker_thread];
    const Start other = start_before(wait->waker_thread, wait->woken);
    const bool is_joined = waker.has_exited && waker.end == wait->woken;
    if (has_ended ? is_joined : other.by == started.by && other.time < wait->start) {
      add(started.by, wait->woken, index, arrival);
    }
  }

  const std::vector<ThreadRecord>& threads_;
  std::vector<Spans> added_;
};

}  // namespace

void add_meetings(Graph& graph) {
  MeetingSearch search{*graph.window};
  for (ThreadIndex index = 0; index < graph.threads.size(); ++index) search.search(index);
  for (ThreadIndex index = 0; index < graph.threads.size(); ++index) {
    Spans& added = search.added_to(index);
    if (added.empty()) continue;
    std::ranges::sort(added, {}, &Span::end);
    std::vector<Nanos> times;
    for (const Span& span : added) times.push_back(span.end);
    cut_spans(graph.threads[index], std::move(times));
    Spans merged;
    std::ranges::merge(graph.threads[index], added, std::back_inserter(merged), {}, &Span::end,
                       &Span::end);
    graph.threads[index] = std::move(merged);
  }
}

}  // namespace weir::watch
