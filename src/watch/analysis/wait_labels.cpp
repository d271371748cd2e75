#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <utility>

#include "watch/analysis/inference.hpp"

namespace weir::watch {
namespace {

/// A wait takes the place of no other that is over five times as long, or as short.
const double furthest_likeness = std::log(5.0);
/// How many waits on each side, in the order of length, are compared.
constexpr std::ptrdiff_t compared_neighbours = 12;

/// The logarithms of a wait's length, and of the runs on either side of it.
struct WaitShape {
  double length = 0;
  double before = 0;
  double after = 0;
  Pause* pause = nullptr;
};

/// Differences well under the time of a context switch are noise.
double log_of(Nanos time) { return std::log(static_cast<double>(time + 20 * microsecond)); }

std::vector<WaitShape> shapes_of(ThreadRecord& thread) {
  std::vector<WaitShape> shapes;
  Nanos resumed = thread.start;
  Nanos run = 0;
  for (Pause& pause : thread.pauses) {
    run += pause.start - std::exchange(resumed, pause.end);
    if (pause.is_preemption) continue;
    if (!shapes.empty()) shapes.back().after = log_of(run);
    shapes.push_back({log_of(pause.end - pause.start), log_of(std::exchange(run, 0)), 0, &pause});
  }
  if (!shapes.empty()) shapes.back().after = log_of(run + thread.end - resumed);
  return shapes;
}

void copy_nearest(const WaitShape& shape, const std::vector<WaitShape>& known) {
  const auto middle = std::ranges::lower_bound(known, shape.length, {}, &WaitShape::length);
  const auto last = middle + std::min(compared_neighbours, known.end() - middle);
  double least = HUGE_VAL;
  for (auto one = middle - std::min(compared_neighbours, middle - known.begin()); one != last;
       ++one) {
    const double apart = std::abs(one->length - shape.length);
    const double distance =
        apart + std::abs(one->before - shape.before) + std::abs(one->after - shape.after);
    if (apart > furthest_likeness || distance >= least) continue;
    least = distance;
    shape.pause->site = one->pause->site;
  }
}

/// A soft interrupt delivers what a thread sends on loopback, but a device's may strike any thread.
void credit_sender(Pause& pause, const CallTree& tree) {
  if (pause.waker != Waker::soft_interrupt || pause.waker_thread == no_thread) return;
  const WaitCall call = wait_call_of(tree, pause.waker_stack);
  if (call == WaitCall::write || call == WaitCall::socket) pause.waker = Waker::thread;
}

/// A thread that waits again at once after a timeout may only be polling for what then comes. But
/// what comes promptly is the answer to something that it did at the timeout.
void join_renewed_waits(std::vector<Pause>& pauses) {
  // In parts of the whole wait.
  constexpr Nanos idle_parts = 100;
  constexpr Nanos prompt_parts = 10;
  const Pause* last = nullptr;
  Nanos next_start = 0;
  for (Pause& pause : std::views::reverse(pauses)) {
    if (pause.is_preemption) continue;
    const Nanos gap = std::exchange(next_start, pause.start) - pause.end;
    if (last != nullptr && pause.waker == Waker::interrupt &&
        pause.site.stack == last->site.stack && idle_parts * gap < last->end - pause.start &&
        prompt_parts * (last->end - pause.end) > last->end - pause.start) {
      pause.waker = last->waker;
      pause.doubt = 0.5F;
    } else {
      last =
          pause.waker == Waker::soft_interrupt || pause.waker == Waker::outside ? &pause : nullptr;
    }
  }
}

}  // namespace

bool may_wait_for_thread(const WaitSite& site) {
  if (site.call == WaitCall::child) return true;
  return site.call != WaitCall::sleep && site.call != WaitCall::disk && !site.is_uninterruptible &&
         !site.is_for_outside;
}

void label_waits(Window& window, std::span<const JobId> jobs, const CallTree& tree) {
  std::map<std::pair<StackId, WaitCall>, WaitCall> calls;
  std::map<JobId, std::vector<WaitShape>> known, unknown;
  for (ThreadIndex index = 0; index < window.threads.size(); ++index) {
    for (const WaitShape& shape : shapes_of(window.threads[index])) {
      WaitSite& site = shape.pause->site;
      const auto [call, is_new] = calls.try_emplace({site.stack, site.call});
      if (is_new) call->second = wait_call_of(tree, site.stack, site.call);
      site.call = call->second;
      // With no descriptors, poll and select are ways to sleep.
      if (site.call == WaitCall::poll && site.object == 0) site.call = WaitCall::sleep;
      credit_sender(*shape.pause, tree);
      (site.is_known() ? known : unknown)[jobs[index]].push_back(shape);
    }
  }
  for (ThreadRecord& thread : window.threads) join_renewed_waits(thread.pauses);
  for (const auto& [job, shapes] : unknown) {
    std::ranges::sort(known[job], {}, &WaitShape::length);
    for (const WaitShape& shape : shapes) copy_nearest(shape, known[job]);
  }
}

}  // namespace weir::watch
