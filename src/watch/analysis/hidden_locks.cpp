// A lock that is built on a condition, as Python's is, has no name that tells.

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "watch/analysis/graph.hpp"
#include "watch/analysis/inference.hpp"

namespace weir::watch {
namespace {

using Awake = IntervalIndex::Interval;

/// Threads exclude each other if they want a core together for less than this share of their time.
constexpr double most_shared_time = 0.1;
/// A lock that is waited for less than this share of a window limits nothing.
constexpr double least_waited_share = 0.05;

constexpr std::size_t fewest_turns = 3;

struct Condition {
  std::set<ThreadIndex> waiters;
  std::vector<std::pair<ThreadIndex, Pause*>> waits;
  Nanos waited = 0;
};

/// glibc gives a condition two futexes side by side, which it uses by turns.
std::uint64_t object_of(const WaitSite& site, const CallTree& tree) {
  const StackId own = tree.own_call(site.stack);
  for (StackId at = site.stack; at != own; at = tree.calls[at].caller) {
    if (tree.function_at(at).name.find("pthread_cond") != std::string::npos)
      return site.object / 8 * 8;
  }
  return site.object;
}

/// When each of them is on a core, or ready for one with work to do. To look and wait again is no
/// work, however long it has to wait for a core to do so.
std::vector<Awake> awake_stretches(const Window& window, const std::set<ThreadIndex>& threads) {
  std::vector<Awake> stretches;
  for (const ThreadIndex index : threads) {
    const ThreadRecord& thread = window.threads[index];
    Awake stretch{thread.start, thread.start, index};
    Nanos running_from = thread.start;
    for (const Pause& pause : thread.pauses) {
      if (pause.start - std::exchange(running_from, pause.end) > wake_reach)
        stretch.end = pause.start;
      if (pause.is_preemption) continue;
      if (stretch.end > stretch.start) stretches.push_back(stretch);
      stretch.start = stretch.end = std::max(pause.woken, pause.start);
    }
    stretches.push_back({stretch.start, thread.end, index});
  }
  return stretches;
}

/// After a barrier they would run together.
bool come_one_at_a_time(const std::vector<Awake>& stretches) {
  std::vector<std::pair<Nanos, int>> changes;
  for (const Awake& one : stretches) changes.insert(changes.end(), {{one.start, 1}, {one.end, -1}});
  std::sort(changes.begin(), changes.end());
  std::array<double, 3> time_with{};
  int awake = 0;
  Nanos last = 0;
  for (const auto& [time, change] : changes) {
    time_with.at(static_cast<std::size_t>(std::clamp(awake, 0, 2))) +=
        static_cast<double>(time - std::exchange(last, time));
    awake += change;
  }
  return time_with[2] < most_shared_time * (time_with[1] + time_with[2]);
}

/// Whether the one that is awake often stops just after another's wait has timed out. Mere turns
/// would not tell a lock from a pool of threads that hand one task on.
bool is_asked_for(const Condition& condition, IntervalIndex& awake, std::size_t turns) {
  std::set<std::pair<ThreadIndex, Nanos>> given_up;
  for (const auto& [waiter, wait] : condition.waits) {
    if (wait->waker != Waker::interrupt && !wait->site.may_time_out) continue;
    for (const Awake& one : awake.between(wait->end - 1, wait->end + wake_reach)) {
      if (one.thread != waiter && one.start < wait->end - wake_reach &&
          one.end < wait->end + wake_reach)
        given_up.emplace(one.thread, one.end);
    }
  }
  return given_up.size() >= fewest_turns && 4 * given_up.size() >= turns;
}

/// The holder is the one that has been awake the longest when the wait ends.
void give_to_holder(Pause& wait, ThreadIndex waiter, IntervalIndex& awake) {
  Nanos longest = 0;
  const Nanos woken = wait.woken;
  for (const Awake& one : awake.between(std::max(wait.start, woken - wake_reach), woken)) {
    if (one.thread == waiter || woken - one.start <= longest) continue;
    longest = woken - one.start;
    wait.waker = Waker::thread;
    wait.waker_thread = one.thread;
    wait.woken = std::min(woken, one.end);
    wait.doubt = 0;
  }
}

}  // namespace

void find_hidden_locks(Window& window, const CallTree& tree) {
  // A queue may have one condition for both its ends, but each waits in code of its own.
  std::map<std::tuple<int, std::uint64_t, FunctionId>, Condition> conditions;
  for (ThreadIndex index = 0; index < window.threads.size(); ++index) {
    ThreadRecord& thread = window.threads[index];
    for (Pause& pause : thread.pauses) {
      const WaitSite& site = pause.site;
      if (pause.is_preemption || pause.is_cut_off || site.call != WaitCall::futex) continue;
      Condition& one =
          conditions[{thread.process, object_of(site, tree), tree.own_function(site.stack)}];
      one.waited += pause.end - pause.start;
      one.waiters.insert(index);
      one.waits.emplace_back(index, &pause);
    }
  }
  for (const auto& [key, condition] : conditions) {
    const double share =
        static_cast<double>(condition.waited) / static_cast<double>(window.end - window.start);
    if (condition.waiters.size() < 2 || share < least_waited_share) continue;
    const std::vector<Awake> stretches = awake_stretches(window, condition.waiters);
    if (!come_one_at_a_time(stretches)) continue;
    IntervalIndex awake{window, stretches};
    if (!is_asked_for(condition, awake, stretches.size())) continue;
    for (const auto& [waiter, wait] : condition.waits) {
      give_to_holder(*wait, waiter, awake);
      wait->site.call = WaitCall::lock;
      wait->site.object = std::get<1>(key);
    }
  }
}

}  // namespace weir::watch
