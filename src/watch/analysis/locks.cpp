#include <algorithm>

#include "watch/analysis/passes.hpp"

namespace weir::watch {
namespace {

/// Jobs contend for a lock if each waits for the other for this share of the window.
constexpr double contended_share = 0.05;

bool is_lock_wait(const Span& span, const Mixes& mixes) {
  return span.state == Span::State::dependent && span.other != no_thread &&
         mixes[span.mix].activity == Activity::lock;
}

/// A holder that waits for another thread, as `flock` does for its command, holds it for that one.
void mark_held(Graph& graph, const Mixes& mixes, ThreadIndex holder, Nanos from, Nanos to) {
  struct Hold {
    ThreadIndex thread;
    Nanos from, to;
  };
  for (std::vector<Hold> open{{holder, from, to}}; !open.empty();) {
    const Hold held = open.back();
    open.pop_back();
    Spans& spans = graph.threads[held.thread];
    for (std::size_t at = span_after(spans, held.from);
         at < spans.size() && spans[at].start < held.to; ++at) {
      Span& span = spans[at];
      if (std::exchange(span.holds_lock, true) || span.state != Span::State::dependent ||
          span.other == no_thread || is_lock_wait(span, mixes)) {
        continue;
      }
      open.push_back({span.other, std::max(span.start, held.from), std::min(span.until, held.to)});
    }
  }
}

/// The holder has had it since the waiter came, or since it was last handed on.
void mark_holders(Graph& graph, const Mixes& mixes) {
  struct Release {
    Nanos time, wanted_from;
    ThreadIndex holder;
    std::pair<int, std::uint64_t> lock;
  };
  std::vector<Release> releases;
  for (ThreadIndex index = 0; index < graph.threads.size(); ++index) {
    const ThreadRecord& thread = graph.window->threads[index];
    for (const Span& span : graph.threads[index]) {
      if (!is_lock_wait(span, mixes)) continue;
      const auto pause = std::ranges::lower_bound(thread.pauses, span.start, {}, &Pause::start);
      releases.push_back(
          {span.until, span.start, span.other, {thread.process, pause->site.object}});
    }
  }
  std::ranges::sort(releases, {}, &Release::time);
  std::map<std::pair<int, std::uint64_t>, Nanos> released_at;
  for (const Release& release : releases) {
    const Nanos from =
        std::max(release.wanted_from, std::exchange(released_at[release.lock], release.time));
    mark_held(graph, mixes, release.holder, from, release.time);
  }
}

}  // namespace

void settle_locks(Graph& graph, const Mixes& mixes) {
  std::map<std::pair<JobId, JobId>, Nanos> waited;
  for (ThreadIndex index = 0; index < graph.threads.size(); ++index) {
    for (const Span& span : graph.threads[index]) {
      if (is_lock_wait(span, mixes))
        waited[{graph.jobs[index], graph.jobs[span.other]}] += span.length();
    }
  }
  if (waited.empty()) return;
  mark_holders(graph, mixes);
  const auto much = static_cast<Nanos>(
      contended_share * static_cast<double>(graph.window->end - graph.window->start));
  for (ThreadIndex index = 0; index < graph.threads.size(); ++index) {
    Spans settled;
    for (const Span& span : graph.threads[index]) {
      const JobId waiter = graph.jobs[index];
      const auto is_mutual = [&](JobId holder) {
        return std::min(waited[{waiter, holder}], waited[{holder, waiter}]) >= much;
      };
      if (is_lock_wait(span, mixes) && !is_mutual(graph.jobs[span.other])) {
        charge_wait(span, graph, mixes, settled);
      } else {
        settled.push_back(span);
      }
    }
    graph.threads[index] = std::move(settled);
  }
}

}  // namespace weir::watch
