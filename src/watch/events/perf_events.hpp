/// Opens perf's events on some threads and all that they start. The kernel drops them with their
/// descriptors, so nothing stays on a program whatever becomes of this process.
#pragma once

#include <array>
#include <deque>

#include "core/descriptor.hpp"
#include "watch/events/event_ring.hpp"
#include "watch/events/tracepoints.hpp"
#include "watch/recording.hpp"

namespace weir::watch {

/// A sparse sample stands for so many others. Its timer then seldom comes before the kernel's own
/// tick, which makes it cheap to set at each context switch.
inline constexpr std::uint16_t sparse_sample_periods = 16;

struct EventChoice {
  /// With them, wake-ups and the stacks of waits.
  std::optional<SchedulerTracepoints> tracepoints;
  bool switches = true;
  bool samples_kernel = true;
  Nanos sample_period = 0;
};

/// Every sample has the thread, the time, its period, a tracepoint's record, and registers. Those
/// in a ring of stacks have a copy of the stack too. Other records end in the thread and the time.
class PerfEvents {
 public:
  /// With no `threads`, it is for the programs that the calling thread starts from now on.
  /// Throws std::system_error.
  PerfEvents(const EventChoice& choice, std::span<const int> threads);

  /// Two for each core: one of stacks, and one of all else, so that a flood of the large records
  /// does not cost the small ones.
  std::deque<EventRing>& rings() { return rings_; }
  static bool holds_stacks(std::size_t ring) { return ring % 2 == 1; }
  void sample_sparsely(bool is_sparse);
  void stop();
  /// A ring tells of a loss only with the next record that fits, which may never come. This count
  /// is whole, but absent before Linux 6.0.
  [[nodiscard]] std::optional<std::uint64_t> lost() const;

 private:
  void open_all(const EventChoice& choice, std::span<const int> threads, std::size_t ring_size);
  int open(const perf_event_attr& wanted, int thread, int core);

  std::vector<Descriptor> events_;
  /// Among them, the usual samplers and the sparse ones.
  std::array<std::vector<int>, 2> samplers_;
  std::deque<EventRing> rings_;
  bool counts_losses_ = true;
};

/// Of a sample's registers, the places of those that matter.
struct RegisterPlaces {
  std::uint64_t mask;
  std::size_t count, argument, frame, stack, code;
  std::optional<std::size_t> link;
};
const RegisterPlaces& register_places();

}  // namespace weir::watch
