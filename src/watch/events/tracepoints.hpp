/// The numbers and the layouts of the scheduler's tracepoints, from tracefs.
#pragma once

#include <cstdint>
#include <optional>

namespace weir::watch {

struct SchedulerTracepoints {
  std::uint64_t waking = 0;
  std::uint64_t switching = 0;
  /// Offsets in their records. Both begin with the common fields.
  std::size_t flags = 0;
  std::size_t running_thread = 0;
  std::size_t woken_thread = 0;
  std::size_t state_left_in = 0;
};

/// Nothing without the privilege. Where tracefs is not mounted, it makes a mount that is attached
/// nowhere, and so changes nothing for anyone.
std::optional<SchedulerTracepoints> find_scheduler_tracepoints();

}  // namespace weir::watch
