/// Which NUMA node a device is on, and which cores are near it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "host/interfaces.hpp"

namespace weir::host {

/// `folder` is in /sys, and has a link `device`. Nothing if the firmware does not tell.
std::optional<int> numa_node_of(const std::string& folder);
/// For a bond or a VLAN, the node that all the NICs under it share.
std::optional<int> numa_node_of(const Interface& interface);

std::vector<int> usable_cpus_of_node(int node);

}  // namespace weir::host
