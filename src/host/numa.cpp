#include "host/numa.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include <fmt/format.h>

#include "host/cpus.hpp"
#include "host/kernel_file.hpp"

namespace weir::host {

std::optional<int> numa_node_of(const std::string& folder) {
  // A virtio device is a child of the one on the bus.
  for (const char* file : {"/device/numa_node", "/device/../numa_node"}) {
    if (const auto node = leading_integer(read_kernel_file(folder + file).value_or(""))) {
      return *node >= 0 ? std::optional{static_cast<int>(*node)} : std::nullopt;
    }
  }
  std::set<std::optional<int>> lower;
  std::error_code none;
  for (const auto& entry : std::filesystem::directory_iterator{folder, none}) {
    if (entry.path().filename().string().starts_with("lower_")) {
      lower.insert(numa_node_of(entry.path().string()));
    }
  }
  return lower.size() == 1 ? *lower.begin() : std::nullopt;
}

std::optional<int> numa_node_of(const Interface& interface) {
  const std::string folder = "/sys/class/net/" + interface.name;
  // /sys may show another network namespace.
  if (read_kernel_file(folder + "/address") != interface.hardware_address) return std::nullopt;
  return numa_node_of(folder);
}

std::vector<int> usable_cpus_of_node(int node) {
  const std::vector<int> near = core_list(
      read_kernel_file(fmt::format("/sys/devices/system/node/node{}/cpulist", node)).value_or(""));
  std::vector<int> cpus = usable_cpus();
  std::erase_if(cpus, [&](int cpu) { return std::ranges::count(near, cpu) == 0; });
  return cpus;
}

}  // namespace weir::host
