/// Takes perf's records from all rings, in the order of time.
#pragma once

#include "watch/events/record_parser.hpp"

namespace weir::watch {

class EventReader {
 public:
  /// Throws std::system_error, as PerfEvents does.
  EventReader(const EventChoice& choice, std::span<const int> threads, ThreadLog& log,
              Unwinder& unwinder)
      : events_(choice, threads), parser_(choice, log, unwinder) {}

  /// `time` must have passed. A record from before it that comes later has had no effects yet.
  void read_until(Nanos time);
  /// Call it after read_until().
  void sample_sparsely(bool is_sparse);
  /// Returns how many records were lost.
  std::uint64_t stop();

 private:
  PerfEvents events_;
  RecordParser parser_;
};

}  // namespace weir::watch
