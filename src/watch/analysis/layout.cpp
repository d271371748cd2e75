#include <algorithm>

#include <weir/statistics.hpp>

#include "watch/analysis/attribution.hpp"
#include "watch/analysis/inference.hpp"
#include "watch/analysis/passes.hpp"

namespace weir::watch {
namespace {

using State = Span::State;

/// An idle core takes up to this long to run a thread that was woken. Beyond it, the core was busy.
constexpr Nanos longest_handover = 100 * microsecond;
/// A thread that waits for its input this much keeps up with it, so the input sets the times.
constexpr double share_of_a_starved_thread = 0.2;

/// Inferred waits can form a ring.
constexpr int longest_chain_of_waits = 32;

/// For how long the program's own threads have filled all its cores.
class Crowding {
 public:
  explicit Crowding(const Window& window) {
    std::vector<std::pair<Nanos, int>> changes;
    for (const ThreadRecord& thread : window.threads) {
      changes.insert(changes.end(), {{thread.start, 1}, {thread.end, -1}});
      for (const Pause& pause : thread.pauses) {
        changes.insert(changes.end(), {{pause.start, -1}, {pause.end, 1}});
      }
    }
    std::sort(changes.begin(), changes.end());
    int running = 0;
    for (const auto& [time, change] : changes) {
      running += change;
      const bool is_full = running >= window.cores;
      if (is_full != steps_.back().is_full) steps_.push_back({time, until(time), is_full});
    }
  }

  [[nodiscard]] float share(Nanos from, Nanos to) const {
    return static_cast<float>(until(to) - until(from)) / static_cast<float>(to - from);
  }

 private:
  struct Step {
    Nanos time = 0;
    Nanos so_far = 0;
    bool is_full = false;
  };

  [[nodiscard]] Nanos until(Nanos time) const {
    const Step& step = *std::prev(std::ranges::upper_bound(steps_, time, {}, &Step::time));
    return step.so_far + (step.is_full ? time - step.time : 0);
  }

  std::vector<Step> steps_{{}};
};

/// Of a wait that no thread of the program ended.
Activity own_activity(const Pause& pause) {
  const WaitSite& site = pause.site;
  if (site.call == WaitCall::sleep) return Activity::timer;
  if (site.call == WaitCall::disk || site.is_uninterruptible) return Activity::disk;
  const bool is_timer = pause.waker == Waker::interrupt;
  const bool is_network = pause.waker == Waker::soft_interrupt;
  switch (site.call) {
    case WaitCall::read:
      if (is_timer) return Activity::timer;
      return is_network && site.object != 0 ? Activity::network : Activity::input;
    case WaitCall::write:
      return is_network ? Activity::network : Activity::output;
    case WaitCall::socket:
      return is_timer ? Activity::timeout : Activity::network;
    case WaitCall::serve:
      return is_timer ? Activity::timeout : Activity::input;
    case WaitCall::poll:
      if (pause.waker == Waker::outside) return Activity::input;
      break;
    default:
      if (site.may_time_out && pause.waker == Waker::unknown) return Activity::timeout;
  }
  if (is_timer) return Activity::timeout;
  return is_network ? Activity::network : Activity::unexplained;
}

/// Of `value` at each place from `first` to before `end`.
double median_over(std::size_t first, std::size_t end, const auto& value) {
  std::vector<double> values;
  for (std::size_t at = first; at < end; ++at) values.push_back(static_cast<double>(value(at)));
  std::ranges::sort(values);
  return median(values);
}

/// Sleeps of a set length wander, by the sum of all delays. Those that last until a deadline end
/// nearer to an even grid than one's length is to the next's.
bool keep_to_a_grid(std::span<Span* const> sleeps) {
  constexpr std::size_t fewest = 30;
  constexpr double nearness = 0.6;
  const std::size_t count = sleeps.size();
  if (count < fewest) return false;
  const std::size_t half = count / 2;
  const double period =
      median_over(half, count, [&](auto at) { return sleeps[at]->end - sleeps[at - half]->end; }) /
      static_cast<double>(half);
  const auto phase = [&](std::size_t at) {
    return static_cast<double>(sleeps[at]->end - sleeps[0]->end) - period * static_cast<double>(at);
  };
  const double usual = median_over(0, count, phase);
  return median_over(0, count, [&](auto at) { return std::abs(phase(at) - usual); }) <
         nearness * median_over(
                        1, count,
                        [&](auto at) {
                          return std::abs(sleeps[at]->length() - sleeps[at - 1]->length());
                        });
}

/// Faster work only lengthens a sleep until a deadline. The system call does not tell, since Python
/// turns any sleep into one.
void find_deadlines(Spans& spans, const Mixes& mixes) {
  std::map<MixId, std::vector<Span*>> sleeps;
  for (Span& span : spans) {
    if (mixes[span.mix].activity == Activity::timer) sleeps[span.mix].push_back(&span);
  }
  for (const auto& [mix, all] : sleeps) {
    if (!keep_to_a_grid(all)) continue;
    for (Span* span : all) span->state = State::paced;
  }
}

class ThreadLayout {
 public:
  ThreadLayout(Graph& graph, ThreadIndex index, const Crowding& crowding, Mixes& mixes,
               bool is_blind)
      : window_(*graph.window),
        thread_(window_.threads[index]),
        index_(index),
        job_(graph.jobs[index]),
        spans_(graph.threads[index]),
        crowding_(crowding),
        mixes_(mixes),
        is_blind_(is_blind),
        time_(thread_.start) {}

  void lay_out(std::span<const CpuSlice> slices) {
    slices_ = slices;
    if (thread_.creator != no_thread) {
      spans_.push_back({time_, time_, State::dependent, no_mix, thread_.creator, time_});
    } else if (time_ > window_.start) {
      spans_.push_back({window_.start, time_, State::waiting});
    }
    for (const Pause& pause : thread_.pauses) {
      run_until(pause.start);
      if (!pause.is_preemption) {
        wait(pause);
      } else {
        be_ready(pause.end, slices_.empty() ? no_mix : slices_.front().mix);
      }
    }
    run_until(thread_.end);
    if (static_cast<double>(starved_) <
        share_of_a_starved_thread * static_cast<double>(thread_.end - thread_.start)) {
      for (Span& span : spans_)
        span.state = span.state == State::paced ? State::waiting : span.state;
    }
    find_deadlines(spans_, mixes_);
  }

 private:
  Span& add(Nanos end, State state, MixId mix) {
    return spans_.emplace_back(Span{std::exchange(time_, end), end, state, mix});
  }

  void run_until(Nanos end) {
    while (time_ < end && !slices_.empty()) {
      const Nanos length = std::min(end - time_, slices_.front().end - cpu_);
      if (length > 0) add(time_ + length, State::running, slices_.front().mix);
      cpu_ += length;
      if (cpu_ >= slices_.front().end) slices_ = slices_.subspan(1);
    }
    time_ = end;
  }

  void be_ready(Nanos end, MixId mix) {
    if (end <= time_) return;
    const float load = crowding_.share(time_, end);
    add(end, State::ready, mix).load = load;
  }

  void wait(const Pause& pause) {
    const WaitSite& site = pause.site;
    const Nanos woken = std::clamp(pause.woken, pause.start, pause.end);
    const bool has_waker = pause.waker == Waker::thread && pause.waker_thread != index_;
    const bool is_open = (is_blind_ || pause.is_cut_off) && may_wait_for_thread(site);
    if (has_waker || is_open) {
      // The kernel's own locks are uninterruptible, but so is the wait of vfork.
      const bool is_lock =
          site.call == WaitCall::lock || (has_waker && site.is_uninterruptible &&
                                          window_.threads[pause.waker_thread].creator != index_);
      Span& span = add(woken, State::dependent,
                       mixes_.of(is_lock ? Activity::lock : Activity::thread, job_, site.stack));
      span.other = has_waker ? pause.waker_thread : no_thread;
      span.until = pause.woken;
      if (!has_waker) span.wait = mixes_.of(own_activity(pause), job_, site.stack);
    } else {
      const Activity activity = own_activity(pause);
      const bool is_paced = activity == Activity::input && site.call == WaitCall::read;
      starved_ += is_paced ? woken - time_ : 0;
      add(woken, is_paced ? State::paced : State::waiting, mixes_.of(activity, job_, site.stack));
    }
    spans_.back().doubt = pause.doubt;
    const Nanos handed = std::min(pause.end, woken + longest_handover);
    if (handed > woken && crowding_.share(woken, handed) < 0.5) {
      add(handed, State::waiting, mixes_.of(Activity::handover, job_, site.stack));
    }
    be_ready(pause.end, no_mix);
  }

  const Window& window_;
  const ThreadRecord& thread_;
  ThreadIndex index_;
  JobId job_;
  Spans& spans_;
  const Crowding& crowding_;
  Mixes& mixes_;
  bool is_blind_;
  std::span<const CpuSlice> slices_;
  Nanos time_;
  Nanos cpu_ = 0;
  Nanos starved_ = 0;
};

}  // namespace

void lay_out_spans(Graph& graph, const Recording& recording, Mixes& mixes) {
  const Crowding crowding{*graph.window};
  const auto slices = slice_cpu_time(graph, recording, mixes);
  graph.threads.resize(slices.size());
  for (ThreadIndex index = 0; index < slices.size(); ++index) {
    ThreadLayout{graph, index, crowding, mixes, recording.sight == Sight::proc}.lay_out(
        slices[index]);
  }
}

void charge_wait(const Span& wait, const Graph& graph, const Mixes& mixes, Spans& into) {
  Span piece = wait;
  piece.state = State::waiting;
  piece.wait = wait.mix;
  piece.load = 0;
  piece.holds_lock = mixes[wait.mix].activity == Activity::lock;
  for (; piece.start < wait.end; piece.start = piece.end) {
    piece.end = wait.end;
    piece.mix = wait.mix;
    ThreadIndex thread = wait.other;
    for (int step = 0; step < longest_chain_of_waits && thread != no_thread; ++step) {
      const Spans& spans = graph.threads[thread];
      const std::size_t at = span_after(spans, piece.start);
      if (at == spans.size()) break;
      piece.end = std::min(piece.end, spans[at].end);
      if (is_work(mixes[spans[at].mix].activity)) piece.mix = spans[at].mix;
      thread = spans[at].state == State::dependent ? spans[at].other : no_thread;
    }
    into.push_back(piece);
  }
}

bool is_at_work(const Span& span, const Mixes& mixes) {
  const bool is_delay = span.state == State::ready && span.mix == no_mix;
  return span.state != State::dependent && (is_delay || is_work(mixes[span.mix].activity));
}

Nanos work_between(const Spans& spans, Nanos from, Nanos to, const Mixes& mixes) {
  Nanos work = 0;
  for (std::size_t at = span_after(spans, from); at < spans.size() && spans[at].start < to; ++at) {
    const Span& span = spans[at];
    if (is_at_work(span, mixes)) work += std::min(span.end, to) - std::max(span.start, from);
  }
  return work;
}

void replace_with_wait(Spans& spans, Span wait) {
  cut_spans(spans, {wait.start, wait.end});
  const auto first = spans.begin() + static_cast<std::ptrdiff_t>(span_after(spans, wait.start));
  const auto last = spans.begin() + static_cast<std::ptrdiff_t>(span_after(spans, wait.end));
  if (first >= last) return;
  wait.start = first->start;
  wait.end = std::prev(last)->end;
  wait.state = State::dependent;
  for (auto span = first; span != last; ++span) {
    if (span->state != State::running && span->state != State::ready) continue;
    wait.load += static_cast<float>(span->length()) / static_cast<float>(wait.length());
  }
  spans.insert(spans.erase(first, last), wait);
}

void link_spans(Graph& graph) {
  std::vector<std::vector<Nanos>> cuts(graph.threads.size());
  const auto each_link = [&](const auto& visit) {
    for (Spans& spans : graph.threads) {
      for (Span& span : spans) {
        if (span.state == State::dependent && span.other != no_thread) visit(span);
      }
    }
  };
  each_link([&](const Span& span) { cuts[span.other].push_back(span.until); });
  for (ThreadIndex index = 0; index < cuts.size(); ++index) {
    cut_spans(graph.threads[index], std::move(cuts[index]));
  }
  each_link([&](Span& span) {
    Spans& other = graph.threads[span.other];
    span.needs = static_cast<std::uint32_t>(span_after(other, span.until));
    if (span.needs > 0) other[span.needs - 1].is_awaited = true;
  });
}

}  // namespace weir::watch
