/// Tells a log what perf's records say, in the order of time.
#pragma once

#include "watch/events/perf_events.hpp"
#include "watch/stacks/unwinder.hpp"
#include "watch/thread_log.hpp"

namespace weir::watch {

class EventReader {
 public:
  /// Throws std::system_error, as PerfEvents does.
  EventReader(const EventChoice& choice, std::span<const int> threads, ThreadLog& log,
              Unwinder& unwinder);

  /// `time` must have passed. A record from before it that comes later has had no effects yet.
  void read_until(Nanos time);
  /// Call it after read_until().
  void sample_sparsely(bool is_sparse);
  /// Returns how many records were lost.
  std::uint64_t stop();

 private:
  struct Sample;

  void take(std::span<const std::byte> record, bool has_stack);
  void take_task(std::uint32_t type, RecordReader fields);
  void take_stack(const Sample& sample, RecordReader rest, bool is_in_kernel);
  void take_wakeup(const Sample& sample);
  void learn_thread(const Sample& sample);

  std::optional<SchedulerTracepoints> tracepoints_;
  Nanos sample_period_;
  bool is_sparse_ = false;
  PerfEvents events_;
  ThreadLog& log_;
  Unwinder& unwinder_;
  /// Tracepoints number threads as the host does, and all else as this process's namespace does.
  std::unordered_map<int, int> own_numbers_;
  std::uint64_t lost_ = 0;
};

}  // namespace weir::watch
