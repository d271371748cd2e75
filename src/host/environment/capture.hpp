/// The capture of an environment, from sources that a test can replace. No part of it throws.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "host/environment/folder.hpp"
#include "host/interfaces.hpp"

namespace weir::host {

/// Carries out an ethtool request, which begins with its command. Gives 0 or an errno value.
using Ethtool = std::function<int(const std::string& interface, void* request)>;
/// Asks in the network namespace of the thread that calls this.
Ethtool live_ethtool();

struct Sources {
  Folder root{""};
  /// What CPUID calls the hypervisor, or empty.
  std::string hypervisor_signature;
  /// Nothing if netlink was refused.
  std::optional<std::vector<Interface>> interfaces;
  Ethtool ethtool;
};

/// `interface` is described however many others there are.
Fields capture(const Sources& sources, std::string_view interface = {});

/// The most interfaces, RDMA devices, GPUs or NUMA nodes that are described. It keeps an
/// environment within one message of the control protocol.
inline constexpr std::size_t most_devices = 32;

/// Sets `key` to the first `most`, as `describe` gives them, and KEY_left_out if more remain.
template <class Item, class Describe>
void add_list(Fields& into, const std::string& key, const std::vector<Item>& items,
              Describe describe, std::size_t most = most_devices) {
  List list;
  for (const Item& item : items) {
    if (list.size() < most) list.emplace_back(describe(item));
  }
  into[key] = std::move(list);
  if (items.size() > most) into[key + "_left_out"] = items.size() - most;
}

/// Each of these adds one or more keys at the top of an environment.
void add_system(Fields& environment, const Sources& sources);
void add_cgroup(Fields& environment, const Folder& root);
void add_processor(Fields& environment, const Folder& root);
void add_memory(Fields& environment, const Folder& root);
void add_network(Fields& environment, const Sources& sources, std::string_view interface);
void add_rdma(Fields& environment, const Folder& root);
void add_gpus(Fields& environment, const Folder& root);

/// The bytes that the machine has, or this process's cgroup, if that is less.
std::uint64_t usable_memory();

/// Adds what the driver tells of an interface, and gives the address on its bus, or nothing.
std::string add_ethtool(Fields& interface, const std::string& name, const Ethtool& ethtool);

/// A PCI device's identity, driver, NUMA node, IOMMU domain and link. It wakes nothing.
/// `address` is like "0000:3b:00.0".
Value describe_pci(const Folder& root, const std::string& address);

/// Its interrupts, and the cores that take them.
Value describe_interrupts(const Folder& root, const std::string& address);

}  // namespace weir::host
