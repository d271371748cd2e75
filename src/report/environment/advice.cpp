// The settings that will hurt a measurement. A fix is pasted into a root shell, and an environment
// may come from anyone: so only numbers and plain names ever go into one.

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "core/node.hpp"

namespace weir {
namespace {

using Advices = std::vector<Advice>;

constexpr const char* set_governor =
    "echo performance | sudo tee /sys/devices/system/cpu/cpufreq/policy*/scaling_governor";

/// The text, if a shell takes it as one plain word and no program as an option; else `stand_in`.
std::string plain(Node node, std::string_view stand_in) {
  const std::string text = node.text();
  const auto is_plain = [](unsigned char letter) {
    return (letter < 0x80 && std::isalnum(letter) != 0) ||
           std::string_view{"_-.,:"}.find(static_cast<char>(letter)) != std::string_view::npos;
  };
  const bool safe = !text.empty() && text[0] != '-' && std::ranges::all_of(text, is_plain);
  return safe ? text : std::string{stand_in};
}

/// False if either is unknown.
bool below(Node low, Node high) {
  return low.number() && high.number() && low.number() < high.number();
}
bool below(Node node, double limit) { return node.number().value_or(limit) < limit; }

std::string write_to(std::string_view files, std::string_view value) {
  return fmt::format("echo {} | sudo tee {}", value, files);
}

void advise_on_processor(Advices& advice, Node cpu) {
  if (const std::string governor = cpu["governor"].text();
      !governor.empty() && governor != "performance") {
    advice.push_back(
        {fmt::format("The CPU governor is {}, so the clock rate changes with the load.", governor),
         set_governor});
  }
  if (cpu["turbo"].is_true()) {
    advice.push_back(
        {"Turbo is on, so the clock rate changes with heat and with other cores' work.",
         cpu["turbo_switch"].text() == "intel_pstate/no_turbo"
             ? write_to("/sys/devices/system/cpu/intel_pstate/no_turbo", "1")
         : cpu["turbo_switch"].text() == "cpufreq/boost"
             ? write_to("/sys/devices/system/cpu/cpufreq/boost", "0")
             : write_to("/sys/devices/system/cpu/cpufreq/policy*/boost", "0")});
  }
  if (cpu["smt"].is_true() && cpu["smt_control"].text() == "on") {
    advice.push_back({"SMT is on, so a thread's speed depends on what shares its core.",
                      write_to("/sys/devices/system/cpu/smt/control", "off")});
  }
  // More is a large part of a round trip on a local network.
  constexpr int longest_wake_us = 20;
  if (const Node wake = cpu["idle"]["wake_latency_us"]; wake.number() > longest_wake_us) {
    advice.push_back(
        {fmt::format("Idle cores sleep as deep as {}, and take up to {} us to wake.",
                     cpu["idle"]["deepest_state"].text(), wake.text()),
         fmt::format("sudo cpupower idle-set --disable-by-latency {}", longest_wake_us)});
  }
}

void advise_on_system(Advices& advice, Node machine) {
  const Node clock = machine["clock"];
  const std::string source = clock["kernel_source"].text();
  if (source == "hpet" || source == "acpi_pm" || source == "jiffies") {
    const bool has_tsc =
        std::ranges::count(clock["kernel_sources"].items(), "tsc", &Node::text) > 0;
    advice.push_back(
        {fmt::format("The kernel's clock source is {}, which is slow or coarse to read.{}", source,
                     has_tsc ? "" : " The kernel does not trust the TSC; its log says why."),
         has_tsc
             ? write_to("/sys/devices/system/clocksource/clocksource0/current_clocksource", "tsc")
             : "sudo dmesg | grep -i -e tsc -e clocksource"});
  }
  const Node cgroup = machine["cgroup"];
  if (below(cgroup["cpu_limit_cores"], machine["cpu"]["allowed_count"])) {
    const std::string container = machine["virtualisation"]["container"].text();
    const std::string folder = cgroup["cpu_limit_folder"].text();
    const bool v1 = cgroup["version"].number() == 1;
    const bool quotable = folder.starts_with('/') && folder.find('\'') == std::string::npos;
    advice.push_back(
        {fmt::format("A cgroup allows only {} cores' worth of CPU time, and pauses every thread "
                     "when that is spent.",
                     cgroup["cpu_limit_cores"].text()),
         container == "docker" || container == "podman"
             ? fmt::format("{} update --cpus {} CONTAINER", container,
                           machine["cpu"]["allowed_count"].text())
             : write_to(fmt::format("'{}/{}'", quotable ? folder : "CGROUP",
                                    v1 ? "cpu.cfs_quota_us" : "cpu.max"),
                        v1 ? "-1" : "max")});
  }
  const Node memory = machine["memory"];
  if (machine["numa"].items().size() > 1 && memory["numa_balancing"].is_true()) {
    advice.push_back({"NUMA balancing is on: the kernel unmaps and moves pages during a run.",
                      "sudo sysctl -w kernel.numa_balancing=0"});
  }
  if (memory["huge_page_defrag"].text() == "always" &&
      memory["transparent_huge_pages"].text() != "never") {
    advice.push_back({"A page fault may stall while the kernel compacts memory for a huge page.",
                      write_to("/sys/kernel/mm/transparent_hugepage/defrag", "defer")});
  }
  constexpr int enough_locked_bytes = 1 << 30;
  if (!machine["rdma"].items().empty() &&
      below(machine["limits"]["locked_memory_bytes"], enough_locked_bytes)) {
    advice.push_back({"Less than 1 GiB of memory may be locked, which limits RDMA buffers.",
                      "sudo prlimit --memlock=unlimited --pid $$"});
  }
  const Node weir = machine["weir"];
  if (weir["optimised"].boolean() == false ||
      weir["flags"].text().find("-fsanitize=") != std::string::npos) {
    advice.push_back(
        {"Weir was built without optimisation or with a sanitiser, so it may be the "
         "bottleneck itself.",
         "cmake --preset release && cmake --build --preset release"});
  }
}

void advise_on_sockets(Advices& advice, Node sysctls) {
  // 4 MiB hold 3 ms of a 10 Gbit/s stream, which is about one turn of the scheduler.
  constexpr int enough = 4 << 20;
  constexpr int ample = 64 << 20;
  for (const auto& [name, harm] :
       {std::pair{"net.core.rmem_max", "a UDP receiver that pauses loses packets"},
        {"net.core.wmem_max", "--socket-buffer is capped there"}}) {
    if (!below(sysctls[name], enough)) continue;
    advice.push_back({fmt::format("{} is only {} bytes, so {}.", name, sysctls[name].text(), harm),
                      fmt::format("sudo sysctl -w {}={}", name, ample)});
  }
  for (const char* name :
       {"net.ipv4.tcp_window_scaling", "net.ipv4.tcp_moderate_rcvbuf", "net.ipv4.tcp_sack"}) {
    if (sysctls[name].number() != 0) continue;
    advice.push_back({fmt::format("{} is off, which holds TCP back on a fast or long path.", name),
                      fmt::format("sudo sysctl -w {}=1", name)});
  }
}

void advise_on_offloads(Advices& advice, Node nic, const std::string& name) {
  std::vector<std::string> off;
  for (const char* feature : {"rx-checksum", "tx-scatter-gather", "tx-tcp-segmentation",
                              "tx-generic-segmentation", "rx-gro"}) {
    if (nic["offloads"][feature].boolean() == false) off.emplace_back(feature);
  }
  if (off.empty()) return;
  advice.push_back({fmt::format("{} has offloads off, so each byte costs more CPU time: {}.", name,
                                join_known(off)),
                    fmt::format("sudo ethtool -K {} {} on", name, join_known(off, " on "))});
}

void advise_on_slot(Advices& advice, Node nic, const std::string& name) {
  const Node pci = nic["pci"];
  const std::string address = plain(pci["address"], "ADDRESS");
  if (below(pci["link_lanes"], pci["max_link_lanes"]) ||
      below(pci["link_gigatransfers"], pci["max_link_gigatransfers"])) {
    advice.push_back(
        {fmt::format("{}'s PCIe link runs at {} GT/s x{} of the card's {} GT/s x{}. It needs "
                     "another slot; this shows the link.",
                     name, pci["link_gigatransfers"].text(), pci["link_lanes"].text(),
                     pci["max_link_gigatransfers"].text(), pci["max_link_lanes"].text()),
         fmt::format("sudo lspci -vv -s {} | grep Lnk", address)});
  }
  if (pci["iommu_domain"].text() == "DMA") {
    advice.push_back({name + "'s IOMMU is in strict mode, so every packet's buffer costs a flush. "
                             "The fix takes a reboot, and weakens isolation from devices.",
                      "echo 'GRUB_CMDLINE_LINUX=\"$GRUB_CMDLINE_LINUX iommu.strict=0\"' | "
                      "sudo tee /etc/default/grub.d/iommu.cfg && sudo update-grub"});
  }
  const Node interrupts = nic["interrupts"];
  const bool crowded = nic["channels"]["combined"].number() > 1 &&
                       interrupts["count"].number() > 1 && interrupts["cores_used"].number() == 1;
  if (crowded ||
      interrupts["on_other_nodes"].number() > interrupts["count"].number().value_or(0) / 2) {
    const std::string problem = crowded ? "All of {}'s interrupts go to one core."
                                        : "Most of {}'s interrupts go to another NUMA node.";
    advice.push_back({fmt::format(fmt::runtime(problem), name), "sudo irqbalance --oneshot"});
  }
}

void advise_on_interface(Advices& advice, Node nic) {
  if (nic["kind"].text() != "hardware" || !nic["up"].is_true()) return;
  const std::string name = plain(nic["name"], "INTERFACE");
  if (nic["duplex"].text() == "half") {
    advice.push_back({name + " runs at half duplex.", "sudo ethtool -s " + name + " autoneg on"});
  }
  const Node rings = nic["rings"];
  constexpr int enough_packets = 1024;
  constexpr double ample_packets = 4096;
  if (below(rings["rx"], enough_packets) && below(rings["rx"], rings["max_rx"])) {
    const double wanted = std::min(ample_packets, rings["max_rx"].number().value_or(0));
    advice.push_back({fmt::format("{}'s receive ring holds {} packets of a possible {}, so bursts "
                                  "are dropped early.",
                                  name, rings["rx"].text(), rings["max_rx"].text()),
                      fmt::format("sudo ethtool -G {} rx {:.0f}", name, wanted)});
  }
  advise_on_offloads(advice, nic, name);
  advise_on_slot(advice, nic, name);
}

Advices advice_for(Node machine) {
  Advices advice;
  advise_on_processor(advice, machine["cpu"]);
  advise_on_system(advice, machine);
  advise_on_sockets(advice, machine["network"]["sysctls"]);
  for (const Node& nic : machine["network"]["interfaces"].items()) advise_on_interface(advice, nic);
  if (machine["google_benchmark"]["cpu_scaling_enabled"].is_true()) {
    advice.push_back(
        {"CPU frequency scaling is on, so the clock rate changes with the load.", set_governor});
  }
  return advice;
}

}  // namespace

std::vector<Advice> environment_advice(const Fields& environment) {
  const Node client{environment};
  const Node server = client["server"];
  Advices advice = advice_for(client);
  std::set<std::string> said;
  // A peer on this machine has the same problems, and needs no second fix.
  if (server["host_name"].text() == client["host_name"].text()) {
    for (const Advice& one : advice) said.insert(one.problem);
  }
  for (const auto& [problem, fix] : advice_for(server)) {
    if (!said.contains(problem)) advice.push_back({"On the server: " + problem, fix});
  }
  return advice;
}

}  // namespace weir
