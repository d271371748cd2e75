// Apart from event.cpp, since libpfm4 has its own copy of the kernel's perf header.

#include <perfmon/pfmlib_perf_event.h>

#include "micro/counters/event.hpp"

namespace weir::micro {

std::optional<PerfEvent> find_libpfm_event(const std::string& name) {
  static const bool ready = pfm_initialize() == PFM_SUCCESS;
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;  // Or libpfm4 stops short of config2.
  pfm_perf_encode_arg_t request{.attr = &attributes, .size = sizeof request};
  // libpfm4 would take a list, and read only its first name.
  if (!ready || name.find(',') != std::string::npos ||
      pfm_get_os_event_encoding(name.c_str(), PFM_PLM3, PFM_OS_PERF_EVENT, &request) !=
          PFM_SUCCESS) {
    return std::nullopt;
  }
  return PerfEvent{.name = name,
                   .type = attributes.type,
                   .config = {attributes.config, attributes.config1, attributes.config2},
                   .user = attributes.exclude_user == 0,
                   .kernel = attributes.exclude_kernel == 0};
}

}  // namespace weir::micro
