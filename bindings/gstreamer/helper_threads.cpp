#include "helper_threads.hpp"

#include <fmt/format.h>

#include "host/schedstat.hpp"
#include "streaming_thread.hpp"

namespace weir::gstreamer {

/// Their CPU time since the last call.
Seconds HelperThreads::take_cpu() {
  std::set<int> others = StreamingThread::threads();
  others.insert(others_.begin(), others_.end());
  Seconds total{};
  std::map<int, Seconds> now;
  for (const int thread : host::numbers_in("/proc/self/task")) {
    if (others.contains(thread) || thread == ::gettid()) continue;
    host::ProcFile file{fmt::format("/proc/self/task/{}/schedstat", thread)};
    const auto text = file.read();
    if (!text) continue;
    now[thread] = host::parse_schedstat(*text).cpu;
    total += std::max(now[thread] - cpu_[thread], Seconds{});
  }
  cpu_ = std::move(now);
  return total;
}

/// An element sleeps while its helpers work, so their time is shared out by that sleep.
void HelperThreads::bill(pipeline::Reading& reading, const ElementGraph::View& view) {
  // Listing the threads costs as much as several samples.
  constexpr Seconds between_counts{0.05};
  const bool is_due = reading.time - billed_at_ >= between_counts;
  if (is_due) billed_at_ = reading.time;
  const Seconds cpu = is_due ? take_cpu() : Seconds{};
  stages_.resize(reading.stages.size());
  std::vector<Seconds> slept(stages_.size());
  Seconds total{};
  for (std::size_t index = 0; is_due && index < stages_.size(); ++index) {
    const pipeline::StageReading& stage = reading.stages[index];
    const Seconds off_cpu = *stage.working - *stage.cpu - *stage.run_queue;
    slept[index] = off_cpu - std::exchange(stages_[index].off_cpu, off_cpu);
    if (view.stages[index]->is_live) slept[index] = {};
    total += slept[index];
  }
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    if (total > Seconds{1e-6}) stages_[index].helper_cpu += cpu * (slept[index] / total);
    reading.stages[index].helper_cpu = stages_[index].helper_cpu;
  }
}

}  // namespace weir::gstreamer
