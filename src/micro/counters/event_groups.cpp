#include "micro/counters/event_groups.hpp"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "host/cpus.hpp"
#include "host/kernel_file.hpp"

namespace weir::micro {
namespace {

/// The perf type of each core's PMU, if the processor has several kinds of core.
std::map<int, std::uint32_t> read_hybrid_pmus() {
  std::map<int, std::uint32_t> types;
  int kinds = 0;
  std::error_code missing;
  for (const auto& pmu :
       std::filesystem::directory_iterator("/sys/bus/event_source/devices", missing)) {
    const auto cpus = host::read_kernel_file(pmu.path() / "cpus");
    const auto type = host::read_kernel_file(pmu.path() / "type");
    if (!cpus || cpus->empty() || !type) continue;
    ++kinds;
    for (const int cpu : host::parse_cpus(*cpus)) {
      types[cpu] = static_cast<std::uint32_t>(std::stoul(*type));
    }
  }
  if (kinds < 2) types.clear();
  return types;
}

/// 0 if there is no choice.
std::uint32_t pmu_of_this_core() {
  static const std::map<int, std::uint32_t> types = read_hybrid_pmus();
  const auto found = types.find(sched_getcpu());
  return found == types.end() ? 0 : found->second;
}

/// `leader` is -1 for a new group.
Descriptor open_event(const PerfEvent& event, std::uint32_t pmu, int leader) {
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = event.for_any_core && pmu != 0 ? pmu : event.type;
  attributes.config = event.config[0];
  attributes.config1 = event.config[1];
  attributes.config2 = event.config[2];
  if (event.type == PERF_TYPE_HARDWARE || event.type == PERF_TYPE_HW_CACHE) {
    attributes.config |= std::uint64_t{pmu} << PERF_PMU_TYPE_SHIFT;
  }
  attributes.read_format =
      PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
  attributes.disabled = leader < 0;
  attributes.exclude_user = !event.user;
  attributes.exclude_kernel = !event.kernel;
  attributes.exclude_hv = !event.kernel;
  attributes.exclude_guest = true;  // As perf does. Apple's processors count in no other way.
  Descriptor opened{static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, 0, -1, leader, PERF_FLAG_FD_CLOEXEC))};
  // Older kernels take no PMU in a generic event, and choose one themselves.
  if (!opened && pmu != 0 && event.type != PERF_TYPE_RAW) return open_event(event, 0, leader);
  return opened;
}

std::string explain_refusal(int error, const PerfEvent& event) {
  if (error == EACCES || error == EPERM) {
    const std::string level =
        host::read_kernel_file("/proc/sys/kernel/perf_event_paranoid").value_or("unknown");
    return "no permission: kernel.perf_event_paranoid is " + level + ", and this needs " +
           (event.kernel ? "1" : "2") + " or less and no container rule against perf_event_open";
  }
  if (error != ENOENT && error != EOPNOTSUPP && error != ENODEV && error != EINVAL) {
    return describe_errno("perf_event_open", error);
  }
  return open_event(find_event("cycles"), 0, -1) ? "this processor has no such event"
                                                 : "this machine exposes no hardware counters";
}

/// The kernel accepts a group that would fit an idle PMU. Whether it fits beside the NMI watchdog,
/// or anyone else's pinned events, shows only when it is switched on.
bool runs(const EventGroup& group) {
  GroupReading before;
  GroupReading after;
  group.turn(true);
  group.read(before);
  group.read(after);
  group.turn(false);
  return after.ran_since(before);
}

bool join_group(EventGroup& group, const PerfEvent& event, std::size_t index, std::uint32_t pmu) {
  if (group.members.size() == most_in_group) return false;
  Descriptor opened = open_event(event, pmu, group.members.front().descriptor.get());
  if (!opened) return false;
  group.members.push_back({std::move(opened), index});
  if (runs(group)) return true;
  group.members.pop_back();
  return false;
}

void add(OpenEvents& open, const PerfEvent& event, std::uint32_t pmu) {
  const auto is_same = [&](const OpenEvents::Entry& entry) {
    return metric_stem(entry.event.name) == metric_stem(event.name);
  };
  if (std::ranges::any_of(open.events, is_same) || event.name == "page-faults" ||
      event.name == "major-faults" || event.name == "context-switches") {
    return;
  }
  const std::size_t index = open.events.size();
  open.events.push_back({event});
  for (EventGroup& group : open.groups) {
    if (join_group(group, event, index, pmu)) return;
  }
  if (Descriptor leader = open_event(event, pmu, -1)) {
    open.groups.emplace_back().members.push_back({std::move(leader), index});
  } else {
    open.events.back().refusal = explain_refusal(errno, event);
  }
}

}  // namespace

void EventGroup::turn(bool on) const {
  ioctl(members.front().descriptor.get(), on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

OpenEvents& open_events(const std::vector<std::string>& names) {
  // With the thread's id, since the child of a fork would read its parent's counts.
  using Key = std::tuple<pid_t, std::uint32_t, std::vector<std::string>>;
  thread_local std::map<Key, OpenEvents> opened;
  const std::uint32_t pmu = pmu_of_this_core();
  const Key key{gettid(), pmu, names};
  if (const auto found = opened.find(key); found != opened.end()) return found->second;

  OpenEvents open;
  for (const char* name : {"cycles", "instructions", "branch-misses", "cache-misses"}) {
    add(open, find_event(name), pmu);
  }
  for (const std::string& name : names) add(open, find_event(name), pmu);
  return opened[key] = std::move(open);
}

}  // namespace weir::micro
