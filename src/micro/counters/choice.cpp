#include "micro/counters/choice.hpp"

#include <dlfcn.h>

#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/flag_name.hpp"
#include "core/require.hpp"
#include "micro/counters/allocations.hpp"
#include "micro/counters/event_groups.hpp"
#include "micro/kind/keys.hpp"

namespace weir::micro {

void check_counters(const CounterChoice& choice) {
  for (const std::string& name : choice.events) find_event(name);
  if (!choice.uses_perf()) return;
  require(choice.events.empty(),
          fmt::format("{} cannot be combined with {} or {}", flag_name("--counters"),
                      flag_name("--perf-stat"), flag_name("--perf-control")));
  check_perf(choice.perf_stat, choice.perf_control);
}

std::unique_ptr<Meter> make_meter(const CounterChoice& choice) {
  if (choice.uses_perf()) return make_perf_meter(choice.perf_stat, choice.perf_control);
  return make_counting_meter(choice.events);
}

std::vector<std::string> counter_notices(const CounterChoice& choice) {
  if (choice.uses_perf()) return {};
  std::map<std::string, std::vector<std::string>> names_by_reason;
  for (const auto& [event, refusal] : open_events(choice.events).events) {
    if (!refusal.empty()) names_by_reason[refusal].push_back(event.name);
  }
  if (!allocations::obstacle().empty()) {
    names_by_reason[allocations::obstacle()].emplace_back(micro_kind().allocations.stem);
  }

  std::vector<std::string> notices;
  notices.reserve(names_by_reason.size());
  for (const auto& [reason, names] : names_by_reason) {
    notices.push_back(fmt::format("Not counted: {} ({}).", fmt::join(names, ", "), reason));
  }
  if (allocations::obstacle().empty() && dlsym(RTLD_DEFAULT, "luaJIT_setmode") != nullptr) {
    notices.emplace_back(
        "Allocations are those that C and C++ code makes; Lua's own heap and ffi.C.malloc are not "
        "counted.");
  }
  return notices;
}

std::string counter_metric(std::string_view event) {
  return count_key(metric_stem(find_event(event).name));
}

}  // namespace weir::micro
