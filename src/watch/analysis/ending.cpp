// A program that ends says by that whose work mattered. A window that is cut off does not, and its
// threads are then sorted into circles that deal with each other, of which one is chosen.

#include <algorithm>
#include <numeric>
#include <ranges>

#include "watch/analysis/passes.hpp"

namespace weir::watch {
namespace {

/// Threads that end this close to the program's end are ended by it, unless they wake someone.
constexpr Nanos teardown = millisecond;
/// Fewer wake-ups than this are a start and an end, and no working together.
constexpr int many_wakeups = 10;
/// A sleep says much less about where the work is than CPU time does.
constexpr double worth_of_a_wait = 0.1;
/// A circle that works for this share of the window could be what limits it.
constexpr double busy_circle = 0.5;

struct Circle {
  double work = 0;
  double cpu = 0;
  int wakeups = 0;
  /// Whose work in it ends last, and when.
  ThreadIndex last = no_thread;
  Nanos end = 0;

  [[nodiscard]] auto rank() const {
    return std::pair{wakeups >= many_wakeups && work >= busy_circle, cpu + worth_of_a_wait * work};
  }
};

class EndingSearch {
 public:
  EndingSearch(Graph& graph, const Mixes& mixes)
      : graph_(graph),
        threads_(graph.window->threads),
        mixes_(mixes),
        parents_(threads_.size()),
        last_contact_(threads_.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
    for (const Spans& spans : graph.threads) {
      for (const Span& span : spans) {
        if (is_link(span))
          last_contact_[span.other] = std::max(last_contact_[span.other], span.until);
      }
    }
  }

  void choose(std::optional<std::uint64_t> hint) {
    const auto found =
        std::ranges::find(threads_, hint, [](auto& one) { return std::optional{one.serial}; });
    const auto hinted = static_cast<ThreadIndex>(found - threads_.begin());
    const bool is_final = found != threads_.end() && found->has_exited;
    end_ = is_final ? found->end : graph_.window->end;
    join_circles();
    const std::map<ThreadIndex, Circle> circles = weigh_circles();
    ThreadIndex chosen =
        std::ranges::max_element(circles, {}, [](auto& one) { return one.second.rank(); })->first;
    const bool is_known =
        is_final || (found != threads_.end() && circles.at(circle_of(hinted)).work >= busy_circle);
    if (is_known) chosen = circle_of(hinted);
    graph_.last = is_final ? hinted : circles.at(chosen).last;
    for (const auto& [root, circle] : circles) {
      if (!is_known && root != chosen && circle.work >= busy_circle) {
        graph_.rival = graph_.jobs[circle.last];
      }
    }
    for (ThreadIndex index = 0; index < threads_.size(); ++index) trim(index, chosen, is_final);
  }

 private:
  static bool is_link(const Span& span) {
    return span.state == Span::State::dependent && span.other != no_thread;
  }

  ThreadIndex circle_of(ThreadIndex index) {
    while (parents_[index] != index) index = parents_[index] = parents_[parents_[index]];
    return index;
  }

  [[nodiscard]] bool has_finished(ThreadIndex index) const {
    const ThreadRecord& thread = threads_[index];
    return thread.has_exited && (thread.end < end_ - teardown ||
                                 (last_contact_[index] == thread.end && thread.end <= end_));
  }

  void join_circles() {
    std::map<JobId, ThreadIndex> first_of_job;
    for (ThreadIndex index = 0; index < threads_.size(); ++index) {
      const ThreadIndex first = first_of_job.try_emplace(graph_.jobs[index], index).first->second;
      parents_[circle_of(index)] = circle_of(first);
      const Spans& spans = graph_.threads[index];
      const bool is_live = has_finished(index) || threads_[index].end == end_ ||
                           std::ranges::count_if(spans, is_link) >= many_wakeups;
      for (const Span& span : spans) {
        const bool is_birth = &span == spans.data() && threads_[index].creator != no_thread;
        const bool matters =
            is_birth ? has_finished(index) : is_live || span.end < last_contact_[index];
        if (is_link(span) && matters) parents_[circle_of(index)] = circle_of(span.other);
      }
    }
  }

  std::map<ThreadIndex, Circle> weigh_circles() {
    std::map<ThreadIndex, Circle> circles;
    const auto length = static_cast<double>(graph_.window->end - graph_.window->start + 1);
    for (ThreadIndex index = 0; index < threads_.size(); ++index) {
      Circle& circle = circles[circle_of(index)];
      if (circle.last == no_thread) circle.last = index;
      for (const Span& span : graph_.threads[index]) {
        const Activity activity = mixes_[span.mix].activity;
        circle.wakeups += is_link(span) ? 1 : 0;
        if (span.state == Span::State::dependent || activity == Activity::timeout) continue;
        const double share = static_cast<double>(span.length()) / length;
        // A wait that lasts to the end is no sign of work.
        const bool is_cpu = span.state == Span::State::running || span.state == Span::State::ready;
        if (!is_cpu && span.end >= graph_.window->end) continue;
        circle.work += share;
        circle.cpu += is_cpu ? share : 0;
        if (span.end > circle.end) std::tie(circle.last, circle.end) = std::pair{index, span.end};
      }
    }
    return circles;
  }

  void trim(ThreadIndex index, ThreadIndex chosen, bool is_final) {
    Spans& spans = graph_.threads[index];
    const bool is_bystander = circle_of(index) != chosen;
    if (index != graph_.last && !has_finished(index) && (is_bystander || is_final)) {
      // What it does once nobody depends on it only takes up a core.
      const Nanos from = std::max(last_contact_[index], threads_[index].start);
      if (is_bystander || from < end_ - teardown)
        replace_with_wait(spans, {.start = from, .end = threads_[index].end});
    }
    free_timeouts(spans);
  }

  /// Timeouts that lead up to a real wake-up at the same place were only a long wait for that.
  void free_timeouts(Spans& spans) const {
    const auto place_of = [&](const Span& span) { return mixes_[span.mix].parts.front().stack; };
    std::optional<StackId> woken_at;
    for (Span& span : std::views::reverse(spans)) {
      if (span.state == Span::State::dependent && span.mix != no_mix) woken_at = place_of(span);
      const bool is_timeout = mixes_[span.mix].activity == Activity::timeout && span.wait == no_mix;
      if (is_timeout && woken_at == place_of(span)) span.state = Span::State::idle;
    }
  }

  Graph& graph_;
  const std::vector<ThreadRecord>& threads_;
  const Mixes& mixes_;
  std::vector<ThreadIndex> parents_;
  /// When each last ended another's wait.
  std::vector<Nanos> last_contact_;
  Nanos end_ = 0;
};

}  // namespace

void choose_ending(Graph& graph, const Mixes& mixes, std::optional<std::uint64_t> hint) {
  EndingSearch{graph, mixes}.choose(hint);
}

}  // namespace weir::watch
