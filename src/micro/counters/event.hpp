/// Events of the kernel's perf interface, by name.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace weir::micro {

struct PerfEvent {
  /// perf's usual name if it has one; otherwise as the user wrote it.
  std::string name;
  /// As in perf_event_attr.
  std::uint32_t type = 0;
  std::array<std::uint64_t, 3> config{};
  bool user = true;
  bool kernel = false;
  /// A raw code that is for whichever kind of core the thread is on. libpfm4's are for one kind.
  bool for_any_core = false;
};

/// Takes perf's generic names and its raw "rNNN", in any letter case and with ":u", ":k" or ":uk",
/// and every name that libpfm4 has for this processor. Throws InputError.
PerfEvent find_event(std::string_view name);

/// Only the generic and raw names, with nothing after them.
std::optional<PerfEvent> find_generic_event(std::string_view name);
/// Only the names of libpfm4.
std::optional<PerfEvent> find_libpfm_event(const std::string& name);

/// Whether the kernel's own work raises the event, so that it is 0 if only user code is counted.
bool happens_in_kernel(const PerfEvent& event);

/// "L1-dcache-loads:u" gives "l1_dcache_loads_u".
std::string metric_stem(std::string_view name);

}  // namespace weir::micro
