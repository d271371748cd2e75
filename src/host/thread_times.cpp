#include "host/thread_times.hpp"

#include <fcntl.h>
#include <pthread.h>

#include <array>

#include "core/descriptor.hpp"
#include "host/cpus.hpp"
#include "host/schedstat.hpp"

namespace weir::host {
namespace {

ThreadTimes read_schedstat(const Descriptor& schedstat) {
  std::array<char, 80> text{};
  const ssize_t size = ::pread(schedstat.get(), text.data(), text.size(), 0);
  if (size <= 0) return {};
  const Schedule counted = parse_schedstat({text.data(), static_cast<std::size_t>(size)});
  if (counted.slices == 0) return {};
  return {.run_queue = counted.run_queue, .time_slices = counted.slices};
}

Descriptor open_schedstat(pid_t thread) {
  const std::string path = "/proc/self/task/" + std::to_string(thread) + "/schedstat";
  return Descriptor{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
}

/// Other objects of a thread may ask for its times while it ends.
thread_local bool own_schedstat_is_gone = false;

struct OwnSchedstat {
  ~OwnSchedstat() { own_schedstat_is_gone = true; }
  Descriptor file = open_schedstat(gettid());
};

ThreadTimes own_schedstat() {
  if (own_schedstat_is_gone) return read_schedstat(open_schedstat(gettid()));
  thread_local const OwnSchedstat own;
  return read_schedstat(own.file);
}

}  // namespace

ThreadId this_thread_id() {
  thread_local ThreadId thread;
  if (thread.number == 0) {
    thread.number = gettid();
    pthread_getcpuclockid(pthread_self(), &thread.cpu_clock);
  }
  return thread;
}

ThreadTimes this_thread_times() {
  // Reading the CPU clock can end the time slice, so it comes last: the wait that follows then
  // shows in the next reading.
  ThreadTimes times = own_schedstat();
  times.cpu = thread_cpu_time();
  return times;
}

std::optional<Seconds> cpu_time_of(ThreadId thread) {
  timespec time{};
  if (thread.number == 0 || clock_gettime(thread.cpu_clock, &time) != 0) return std::nullopt;
  return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
}

std::optional<ThreadTimes> times_of(ThreadId thread) {
  const std::optional<Seconds> cpu = cpu_time_of(thread);
  if (!cpu) return std::nullopt;
  ThreadTimes times = read_schedstat(open_schedstat(thread.number));
  times.cpu = *cpu;
  return times;
}

}  // namespace weir::host
