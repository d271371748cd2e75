// Devices on the PCI bus.

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "host/environment/capture.hpp"
#include "host/environment/kernel_text.hpp"

namespace weir::host {
namespace {

Value not_on_pci() { return absent("no PCI device was found for it"); }

void add_link(Fields& pci, const Folder& device, const std::string& key, const std::string& file) {
  // "8.0 GT/s PCIe" or "8 GT/s". Without a link, as for a virtual function: "Unknown", 0 or 255.
  constexpr std::int64_t widest_link = 32;
  const Value no_link = absent("the device reports no PCIe link");
  const auto speed = leading_real(device.read(file + "_link_speed").value_or(""));
  const std::int64_t lanes = device.read_integer(file + "_link_width").value_or(0);
  pci[key + "link_gigatransfers"] = speed ? *speed : no_link;
  pci[key + "link_lanes"] = speed && lanes > 0 && lanes <= widest_link ? lanes : no_link;
}

/// The cores that take it. The allowed ones stand in where the kernel does not tell.
std::string cores_of_interrupt(const Folder& root, const std::string& number) {
  const Folder interrupt = root / "proc/irq" / number;
  const std::string effective = interrupt.read("effective_affinity_list").value_or("");
  return effective.empty() ? interrupt.read("smp_affinity_list").value_or("") : effective;
}

}  // namespace

std::optional<Folder> pci_device(const Folder& root, const std::string& address) {
  Folder device = root / "sys/bus/pci/devices" / address;
  if (address.empty() || !device.has("vendor")) return std::nullopt;
  return device;
}

bool is_asleep(const Folder& device) {
  return device.read("power/runtime_status").value_or("").starts_with("suspend");
}

Value describe_pci(const Folder& root, const std::string& address) {
  const std::optional<Folder> device = pci_device(root, address);
  if (!device) return not_on_pci();
  const std::int64_t node = device->read_integer("numa_node").value_or(-1);
  const auto vendor = device->read_integer("vendor");
  const auto model = device->read_integer("device");
  Fields pci{
      {"address", address},
      {"id",
       vendor && model ? fmt::format("{:04x}:{:04x}", *vendor, *model) : device->lacks("device")},
      {"driver", device->read_link("driver").value_or("none")},
      {"numa_node", node >= 0 ? node : absent("the firmware does not tell")},
      {"local_cpus", device->text("local_cpulist")},
      {"iommu_domain", device->has("iommu_group") ? device->text("iommu_group/type") : "none"}};
  if (is_asleep(*device)) {
    for (const char* key : {"link_gigatransfers", "link_lanes"}) {
      pci[key] = absent("reading it would wake the device");
    }
  } else {
    add_link(pci, *device, "", "current");
    add_link(pci, *device, "max_", "max");
  }
  return pci;
}

Value describe_interrupts(const Folder& root, const std::string& address) {
  const std::optional<Folder> device = pci_device(root, address);
  if (!device) return not_on_pci();
  std::vector<std::string> numbers = (*device / "msi_irqs").names();
  if (numbers.empty() && device->read_integer("irq") > 0) {
    numbers.push_back(device->read("irq").value_or(""));
  }
  if (numbers.empty()) return absent("the device has no interrupts");

  const std::vector<int> local = core_list(device->read("local_cpulist").value_or(""));
  const auto is_local = [&](int core) { return std::ranges::binary_search(local, core); };
  // On a host of many cores one entry alone can take a kilobyte.
  constexpr std::size_t most_bytes = 6000;
  constexpr std::size_t bytes_for_each = 16;
  std::size_t bytes = 0;
  std::size_t read = 0;
  List affinity;
  std::set<int> used;
  int on_other_nodes = 0;
  for (; read < numbers.size() && bytes < most_bytes; ++read) {
    const std::string list = cores_of_interrupt(root, numbers[read]);
    const std::vector<int> cores = core_list(list);
    bytes += list.size() + bytes_for_each;
    // A vector that the driver has not put to use has no affinity.
    if (cores.empty()) continue;
    affinity.emplace_back(numbers[read] + ": " + list);
    used.insert(cores.begin(), cores.end());
    if (!local.empty() && std::ranges::none_of(cores, is_local)) ++on_other_nodes;
  }
  if (affinity.empty()) return (root / "proc/irq" / numbers.front()).lacks("smp_affinity_list");
  Fields interrupts{
      {"count", affinity.size()},
      {"cores_used", used.size()},
      {"on_other_nodes", local.empty() ? device->lacks("local_cpulist") : on_other_nodes},
      {"affinity", affinity}};
  if (read < numbers.size()) interrupts["left_out"] = numbers.size() - read;
  return interrupts;
}

}  // namespace weir::host
