/// Tells a log what each of perf's records says.
#pragma once

#include "watch/events/perf_events.hpp"
#include "watch/stacks/unwinder.hpp"
#include "watch/thread_log.hpp"

namespace weir::watch {

Nanos time_of(std::span<const std::byte> record);

class RecordParser {
 public:
  RecordParser(const EventChoice& choice, ThreadLog& log, Unwinder& unwinder)
      : tracepoints_(choice.tracepoints),
        sample_period_(choice.sample_period),
        log_(log),
        unwinder_(unwinder) {}

  /// With its header. `has_stack` is so of a ring of stacks.
  void take(std::span<const std::byte> record, bool has_stack);

  /// Which of the two samplers counts.
  bool is_sparse = false;
  /// As far as the records tell.
  std::uint64_t lost = 0;

 private:
  struct Sample;

  void take_task(std::uint32_t type, RecordReader fields);
  void take_stack(const Sample& sample, RecordReader rest, bool is_in_kernel);
  void take_wakeup(const Sample& sample);
  void learn_thread(const Sample& sample);

  std::optional<SchedulerTracepoints> tracepoints_;
  Nanos sample_period_;
  ThreadLog& log_;
  Unwinder& unwinder_;
  /// Tracepoints number threads as the host does, and all else as this process's namespace does.
  std::unordered_map<int, int> own_numbers_;
};

}  // namespace weir::watch
