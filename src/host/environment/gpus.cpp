// GPUs, from /sys and /proc alone: opening a device or a vendor's library would initialise it.

#include "host/environment/capture.hpp"
#include "host/environment/kernel_text.hpp"

namespace weir::host {
namespace {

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

}  // namespace

void add_gpus(Fields& environment, const Folder& root) {
  const Folder bus = root / "sys/bus/pci/devices";
  std::vector<std::string> addresses = bus.names();
  std::erase_if(addresses, [&](const std::string& one) { return gpu_vendor(bus / one).empty(); });
  add_list(environment, "gpus", addresses,
           [&](const std::string& address) { return describe_gpu(root, bus / address, address); });
  if (!bus.has("")) environment["gpus"] = bus.lacks("");
}

}  // namespace weir::host
