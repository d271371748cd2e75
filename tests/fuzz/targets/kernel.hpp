/// What the kernel says: the files of /proc and /sys, and netlink's answers. The first line names a
/// part of the machine, and the files that follow go to that part's fixed paths in a made-up one.
#pragma once

#include <sys/socket.h>

#include <cmath>
#include <vector>

#include <weir/report.hpp>

#include "host/environment/boot_parameters.hpp"
#include "host/environment/capture.hpp"
#include "host/environment_machine.hpp"
#include "host/proc.hpp"
#include "host/protocol_counters.hpp"
#include "host/schedstat.hpp"
#include "oracle.hpp"
#include "stand_ins.hpp"

namespace weir::fuzz::kernel {

inline constexpr unsigned structured_eighths = 3;

struct Part {
  std::string_view name;
  void (*add)(Fields&, const host::Sources&);
  /// Parted by spaces. One that ends in "/" is the folder of those after it.
  std::string_view files;
};

template <auto add>
void from_root(Fields& environment, const host::Sources& sources) {
  add(environment, sources.root);
}

inline constexpr auto parts = std::to_array<Part>({
    {"system", host::add_system, "./ proc/cmdline etc/os-release proc/cpuinfo"},
    {"cgroup", from_root<host::add_cgroup>,
     "proc/self/ cgroup mountinfo sys/fs/cgroup/a/ cpu.max memory.max cpu.cfs_quota_us "
     "cpu.cfs_period_us"},
    {"processor", from_root<host::add_processor>,
     "proc/ cpuinfo self/status sys/devices/system/cpu/ online isolated "
     "cpu0/topology/thread_siblings_list cpu0/cache/index0/size cpu0/cpuidle/state1/latency "
     "cpufreq/policy0/scaling_governor cpufreq/policy0/scaling_max_freq"},
    {"memory", from_root<host::add_memory>,
     "./ proc/meminfo sys/kernel/mm/transparent_hugepage/defrag "
     "sys/devices/system/node/node0/meminfo"},
    {"devices",
     [](Fields& environment, const host::Sources& sources) {
       host::add_gpus(environment, sources.root);
       host::add_rdma(environment, sources.root);
       environment["interrupts"] = host::describe_interrupts(sources.root, "card");
     },
     "sys/bus/pci/devices/card/ class vendor current_link_speed current_link_width local_cpulist "
     "msi_irqs/9 proc/ irq/9/smp_affinity_list sys/class/infiniband/hca/ports/1/ state rate"},
});

inline void check_part(const Part& part, std::string_view texts) {
  static host::FakeMachine machine;
  static std::map<std::string, std::string> written;
  std::string folder;
  for (const std::string_view name : split(part.files)) {
    if (name.ends_with('/')) {
      folder = name == "./" ? "" : name;
      continue;
    }
    const std::string text{take_until(texts, next_file)};
    const auto [known, is_new] = written.try_emplace(folder + std::string{name});
    if (std::exchange(known->second, text) == text && !is_new) continue;
    // Some file systems flush a file that is written over.
    std::filesystem::remove(machine.path(known->first));
    machine.write("", {{known->first, text}});
  }
  Result result;
  part.add(result.environment, machine.sources);
  expect_harmless(describe_environment(result.environment), "the environment");
  from_json(to_json(result));
}

inline void check_process(std::string_view text) {
  if (const auto status = host::parse_stat(text)) {
    expect(text.find('(' + status->program + ") ") != std::string_view::npos &&
               status->cpu >= Seconds{},
           "a process has its name, and a time");
  }
  host::parse_io(text);
  host::parse_children(text);
  host::parse_syscall(text);
  host::parse_wchan(text);
  const host::Schedule schedule = host::parse_schedstat(text);
  expect(std::isfinite(schedule.cpu.count()), "a thread has a time");
}

inline void check_secrets(std::string_view line) {
  host::without_identity(line);
  const std::string kept = host::without_credentials("token=Zq9 " + std::string{line});
  expect(kept.starts_with("token=REDACTED"), "no later word uncovers a secret");
}

inline void check_netlink(std::string_view answer) {
  // Only one message, of the right length: telling messages apart is libmnl's job.
  const auto length = static_cast<std::uint32_t>(answer.size());
  netlink_answer = answer;
  netlink_answer.replace(0, sizeof length, reinterpret_cast<const char*>(&length), sizeof length);
  const host::Address peer = host::Address::parse("198.18.0.2").value();
  if (const auto route = host::route_to(peer)) expect(route->interface != 0, "a route has a way");
  host::neighbour(1, peer);
  if (const auto link = host::interface_at(1)) {
    expect(link->name.size() + link->qdisc.size() < answer.size(), "a name ends within its answer");
  }
  host::all_interfaces();
  host::qdisc_drops(1);
  for (const host::Subnet& subnet : host::own_subnets().value_or(std::vector<host::Subnet>{})) {
    expect(subnet.contains(subnet.address), "an address is in its own network");
  }
  netlink_answer.clear();
}

inline void run(std::string_view input) {
  const std::string_view name = take_until(input, "\n");
  for (const Part& part : parts) {
    if (part.name == name) check_part(part, input);
  }
  if (name == "process") check_process(input);
  if (name == "secrets") check_secrets(input);
  if (name == "netlink" && input.size() >= 16) check_netlink(input);
  if (name == "snmp") {
    for (const int family : {AF_INET, AF_INET6}) {
      host::sum_of_counters(std::string{input}, family, {"IpInHdrErrors", "IpInDiscards"});
    }
  }
}

}  // namespace weir::fuzz::kernel
