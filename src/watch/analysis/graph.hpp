/// A window as a graph: each thread's time in spans, some of which wait for a point in another's.
#pragma once

#include <map>
#include <tuple>
#include <utility>

#include "watch/analysis/jobs.hpp"

namespace weir::watch {

enum class Activity : std::uint8_t {
  none,
  cpu,
  // Waits that end by themselves.
  timer,
  timeout,  ///< A wait that something else could have ended first.
  disk,
  network,
  input,
  output,
  handover,  ///< From a wake-up until an idle core runs the thread.
  unexplained,
  // Waits for another thread.
  thread,
  lock,
  spin,
};

inline bool is_work(Activity activity) {
  return activity != Activity::none && activity < Activity::thread;
}

using MixId = std::uint32_t;
inline constexpr MixId no_mix = 0;

/// What a span's time goes on. Spans shorter than the time between samples share the samples of all
/// that are like them.
struct Mix {
  struct Part {
    StackId stack = no_stack;
    double share = 1;
  };

  Activity activity = Activity::none;
  JobId job = 0;
  std::vector<Part> parts;
};

class Mixes {
 public:
  MixId add(Mix mix) {
    all_.push_back(std::move(mix));
    return static_cast<MixId>(all_.size() - 1);
  }
  MixId of(Activity activity, JobId job, StackId stack) {
    MixId& id = simple_[{activity, job, stack}];
    if (id == no_mix) id = add({activity, job, {{stack}}});
    return id;
  }
  const Mix& operator[](MixId id) const { return all_[id]; }
  [[nodiscard]] std::size_t size() const { return all_.size(); }

 private:
  std::vector<Mix> all_{1};
  std::map<std::tuple<Activity, JobId, StackId>, MixId> simple_;
};

struct Span {
  enum class State : std::uint8_t {
    running,
    ready,      ///< It waits for a core.
    waiting,    ///< For as long as its mix takes.
    paced,      ///< Until a time that something outside sets.
    idle,       ///< For a timeout that nobody else depends on.
    dependent,  ///< Until `other` has got as far as `until`; with no `other`, to the end.
  };

  [[nodiscard]] Nanos length() const { return end - start; }

  Nanos start = 0;
  Nanos end = 0;
  State state = State::running;
  MixId mix = no_mix;
  ThreadIndex other = no_thread;
  Nanos until = 0;
  /// How many of the other's spans that is.
  std::uint32_t needs = 0;
  /// Of a wait whose time is put down to what `other` did meanwhile, the wait's own mix.
  MixId wait = no_mix;
  /// Of `ready`, the share for which the program itself filled the cores. Of `dependent`, the share
  /// of a core that it takes meanwhile.
  float load = 0;
  /// The chance that it was not what it is taken for.
  float doubt = 0;
  /// It holds a lock that another waits for.
  bool holds_lock = false;
  bool is_awaited = false;
};

using Spans = std::vector<Span>;

struct Graph {
  const Window* window = nullptr;
  /// These go by the window's threads.
  std::vector<JobId> jobs;
  std::vector<Spans> threads;
  /// Whose last work ends the window.
  ThreadIndex last = 0;
  /// Jobs that only ran until another was done.
  std::vector<JobId> followers;
  /// Two of which one may have run only until the other was done.
  std::optional<std::pair<JobId, JobId>> stopped_together;
  /// A busy job that has nothing to do with the one that is taken to be the program's work.
  std::optional<JobId> rival;
};

/// The place of the first span that ends after `time`.
std::size_t span_after(const Spans& spans, Nanos time);
/// Divides a span at each of the times, unless it is dependent.
void cut_spans(Spans& spans, std::vector<Nanos> times);

/// Finds the threads that were in some state at about a time.
class IntervalIndex {
 public:
  struct Interval {
    Nanos start = 0;
    Nanos end = 0;
    ThreadIndex thread = no_thread;
    /// Whatever the caller needs.
    std::uint32_t mark = 0;
  };

  IntervalIndex(const Window& window, std::vector<Interval> intervals);
  /// Each that overlaps, once. The list lasts until the next call.
  const std::vector<Interval>& between(Nanos from, Nanos to);

 private:
  [[nodiscard]] std::size_t bucket_of(Nanos time) const;

  Nanos start_;
  Nanos width_;
  std::vector<Interval> intervals_;
  std::vector<std::vector<std::uint32_t>> buckets_;
  std::vector<Interval> found_;
};

}  // namespace weir::watch
