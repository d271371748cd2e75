// RDMA devices, from /sys alone: no verbs library is needed.

#include <cmath>

#include "host/environment/capture.hpp"
#include "host/environment/kernel_text.hpp"

namespace weir::host {
namespace {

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

void add_rdma(Fields& environment, const Folder& root) {
  const Folder devices = root / "sys/class/infiniband";
  add_list(environment, "rdma", devices.names(),
           [&](const std::string& name) { return describe_device(root, devices / name, name); });
  if (!devices.has("")) environment["rdma"] = devices.lacks("");
}

}  // namespace weir::host
