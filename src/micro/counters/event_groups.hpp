/// The calling thread's events, opened in groups that each fit the processor's counters.
///
/// The kernel would share too few counters out in slices of milliseconds, and the counts would be
/// guesses. So only one group is switched on at a time, and it counts all of a sample or none.
#pragma once

#include <sys/syscall.h>

#include <vector>

#include "core/descriptor.hpp"
#include "micro/counters/event.hpp"

namespace weir::micro {

inline constexpr std::size_t most_in_group = 16;

/// The layout is the kernel's.
struct GroupReading {
  std::uint64_t size = 0;
  std::uint64_t enabled_ns = 0;
  std::uint64_t running_ns = 0;
  std::array<std::uint64_t, most_in_group> counts{};

  /// Whether the group had its counters all the time from `earlier` to this reading.
  [[nodiscard]] bool ran_since(const GroupReading& earlier) const {
    return running_ns > earlier.running_ns &&
           running_ns - earlier.running_ns == enabled_ns - earlier.enabled_ns;
  }
};

struct EventGroup {
  struct Member {
    Descriptor descriptor;
    /// Its place in OpenEvents::events.
    std::size_t event = 0;
    /// What it counts in a timed stretch with nothing in it.
    double stretch_cost = 0;
  };

  void turn(bool on) const;
  /// Not through read(), whose length changes once the process has a second thread.
  void read(GroupReading& reading) const {
    syscall(SYS_read, members.front().descriptor.get(), &reading, sizeof reading);
  }

  /// The first leads the group.
  std::vector<Member> members;
  bool is_calibrated = false;
};

struct OpenEvents {
  struct Entry {
    PerfEvent event;
    /// Why it cannot be counted, if it cannot.
    std::string refusal;
  };

  std::vector<Entry> events;
  std::vector<EventGroup> groups;
};

/// Cycles, instructions, branch and cache misses, and those named; but not what getrusage() counts.
/// On a hybrid processor they count on the kind of core that the thread is on now. They stay open
/// until the thread ends, since opening can take milliseconds. Throws InputError for a bad name.
OpenEvents& open_events(const std::vector<std::string>& names);

}  // namespace weir::micro
