#include "helper_threads.hpp"

#include <fmt/core.h>

#include "host/proc.hpp"
#include "host/schedstat.hpp"

namespace weir::gstreamer {

using host::numbers_in;

HelperThreads::HelperThreads() {
  for (const int thread : numbers_in("/proc/self/task")) others_.insert(thread);
}

Seconds HelperThreads::take_cpu(const std::set<int>& streaming) {
  Seconds total{};
  std::map<int, Seconds> now;
  for (const int thread : numbers_in("/proc/self/task")) {
    if (others_.contains(thread) || streaming.contains(thread) || thread == ::gettid()) continue;
    host::ProcFile file{fmt::format("/proc/self/task/{}/schedstat", thread)};
    const auto text = file.read();
    if (!text) continue;
    now[thread] = host::parse_schedstat(*text).cpu;
    total += std::max(now[thread] - cpu_[thread], Seconds{});
  }
  cpu_ = std::move(now);
  return total;
}

}  // namespace weir::gstreamer
