/// A device on the PCI bus. Unlike /sys/class/net, its folder is the same in every namespace.
#pragma once

#include "host/environment/folder.hpp"

namespace weir::host {

/// `address` is like "0000:3b:00.0". Nothing if there is no such device.
std::optional<Folder> pci_device(const Folder& root, const std::string& address);

/// Reading the link of a sleeping device would wake it, and so would asking its driver.
bool is_asleep(const Folder& device);

/// Its identity, driver, NUMA node, IOMMU domain and link. It wakes nothing.
Value describe_pci(const Folder& root, const std::string& address);

/// Its interrupts, and the cores that take them.
Value describe_interrupts(const Folder& root, const std::string& address);

}  // namespace weir::host
