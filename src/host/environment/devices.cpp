// Devices on the PCI bus, among them GPUs and RDMA devices. All comes from /sys and /proc: opening
// a device or a vendor's library would initialise it, and no verbs library is needed.

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>

#include "host/environment/capture.hpp"
#include "host/kernel_file.hpp"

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

/// Unlike /sys/class/net, its folder is the same in every namespace.
std::optional<Folder> pci_device(const Folder& root, const std::string& address) {
  Folder device = root / "sys/bus/pci/devices" / address;
  if (address.empty() || !device.has("vendor")) return std::nullopt;
  return device;
}

/// Reading the link of a sleeping device would wake it, and so would asking its driver.
bool is_asleep(const Folder& device) {
  return device.read("power/runtime_status").value_or("").starts_with("suspend");
}

/// Empty for anything else, such as the display chip of a server's management controller.
std::string_view gpu_vendor(const Folder& device) {
  constexpr std::int64_t display = 0x03;
  constexpr std::int64_t accelerator = 0x12;
  const std::int64_t kind = device.read_integer("class").value_or(0) >> 16;
  if (kind != display && kind != accelerator) return "";
  const std::optional<std::int64_t> vendor = device.read_integer("vendor");
  if (vendor == 0x10de) return "NVIDIA";
  if (vendor == 0x1002) return "AMD";
  return vendor == 0x8086 && kind == display ? "Intel" : "";
}

Fields describe_gpu(const Folder& root, const Folder& device, const std::string& address) {
  const std::string driver = device.read_link("driver").value_or("");
  const Value unknown = absent(is_asleep(device) ? "reading it would wake the device"
                                                 : "the driver does not tell without being opened");
  Fields gpu{{"name", address},
             {"vendor", gpu_vendor(device)},
             {"model", unknown},
             {"firmware", unknown},
             {"memory_bytes", unknown},
             {"driver_version", driver.empty() ? absent("it has no driver")
                                               : (root / "sys/module" / driver).text("version")},
             {"pci", describe_pci(root, address)}};
  if (is_asleep(device)) return gpu;
  if (driver == "nvidia") {
    const std::string text =
        (root / "proc/driver/nvidia/gpus" / address).read("information").value_or("");
    for (const auto& [key, name] : {std::pair{"model", "Model"}, {"firmware", "Video BIOS"}}) {
      // A GPU that was never opened gives question marks.
      const std::string value = named_value(text, name).value_or("?");
      if (!value.starts_with('?') && value != "Unknown") gpu[key] = value;
    }
  } else if (driver == "amdgpu") {
    gpu["model"] = device.text("product_name");
    gpu["firmware"] = device.text("vbios_version");
    gpu["memory_bytes"] = device.integer("mem_info_vram_total");
  }
  return gpu;
}

Fields describe_port(const Folder& ports, const std::string& number) {
  const Folder port = ports / number;
  // "4: ACTIVE" and "100 Gb/sec (4X EDR)"
  const std::string state = port.read("state").value_or("");
  const double gigabits = leading_real(port.read("rate").value_or("")).value_or(0);
  Fields fields{{"name", number},
                {"state", state.empty() ? port.lacks("state") : state.substr(state.find(' ') + 1)},
                {"link_layer", port.text("link_layer")},
                // A port that is down still shows a rate.
                {"bits_per_second", state.ends_with("DOWN") ? absent("the port is down")
                                    : gigabits > 0          ? std::llround(gigabits * 1e9)
                                                            : port.lacks("rate")}};
  if (const auto interface = port.read("gid_attrs/ndevs/0")) fields["interface"] = *interface;
  return fields;
}

Fields describe_device(const Folder& root, const Folder& device, const std::string& name) {
  Fields fields{{"name", name},
                {"model", device.text("hca_type")},
                {"board", device.text("board_id")},
                {"firmware", device.text("fw_ver")},
                {"guid", device.text("node_guid")},
                {"pci", describe_pci(root, device.read_link("device").value_or(""))}};
  const Folder ports = device / "ports";
  // In switchdev mode there is a port for each virtual function.
  constexpr std::size_t most_ports = 4;
  add_list(
      fields, "ports", ports.names(),
      [&](const std::string& number) { return describe_port(ports, number); }, most_ports);
  return fields;
}

}  // namespace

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

void add_gpus(Fields& environment, const Folder& root) {
  const Folder bus = root / "sys/bus/pci/devices";
  std::vector<std::string> addresses = bus.names();
  std::erase_if(addresses, [&](const std::string& one) { return gpu_vendor(bus / one).empty(); });
  add_list(environment, "gpus", addresses,
           [&](const std::string& address) { return describe_gpu(root, bus / address, address); });
  if (!bus.has("")) environment["gpus"] = bus.lacks("");
}

void add_rdma(Fields& environment, const Folder& root) {
  const Folder devices = root / "sys/class/infiniband";
  add_list(environment, "rdma", devices.names(),
           [&](const std::string& name) { return describe_device(root, devices / name, name); });
  if (!devices.has("")) environment["rdma"] = devices.lacks("");
}

}  // namespace weir::host
