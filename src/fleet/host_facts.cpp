#include "fleet/summary.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "fleet/verdict/verdict.hpp"
#include "report/model/quantity.hpp"

namespace weir::fleet {
namespace {

/// The device and the port under the interface, or else the first port that is up.
std::pair<Node, Node> rdma_port_of(Node environment, std::string_view interface) {
  std::pair<Node, Node> found;
  for (const Node& device : environment["rdma"].items()) {
    for (const Node& port : device["ports"].items()) {
      if (!interface.empty() && port["interface"].text() == interface) return {device, port};
      if (!found.first.exists() && port["state"].text() == "ACTIVE") found = {device, port};
    }
  }
  return found;
}

std::string text_of(Node value, std::string_view key) {
  const Unit unit = unit_of(key);
  const std::optional<double> number = value.number();
  return number && unit != Unit::plain ? report::format(*number, unit) : value.text();
}

void add_differences(const Key& setting, const List& hosts, List& differences) {
  std::map<std::string, std::vector<std::string>> holders;
  for (const Value& host : hosts) {
    const std::string value = text_of(Node{host}[setting], setting);
    if (!value.empty()) holders[value].push_back(Node{host}[fleet_kind().host.name].text());
  }
  if (holders.size() < 2) return;
  const auto size_of = [](const auto& entry) { return entry.second.size(); };
  const auto usual = std::ranges::max_element(holders, {}, size_of);
  const bool has_usual = std::ranges::count(holders, size_of(*usual), size_of) == 1;
  for (const auto& [value, names] : holders) {
    if (has_usual && value == usual->first) continue;
    const std::string others = has_usual
                                   ? fmt::format("it is {} on {}", usual->first,
                                                 report::counted(size_of(*usual), "other host"))
                                   : "no value is the usual one";
    const HostDifferenceKeys& keys = fleet_kind().difference;
    Fields stored;
    keys.setting.set(stored, setting.name);
    keys.value.set(stored, value);
    keys.usual.set(stored, has_usual ? Value{usual->first} : Value{});
    keys.hosts.set(stored, names);
    keys.text.set(stored, fmt::format("The {} is {} on {}; {}.", setting.traits.wording, value,
                                      verdict::list_of(names), others));
    differences.emplace_back(std::move(stored));
  }
}

}  // namespace

Fields facts_of(const Fields& environment, std::string_view interface) {
  const Node root{environment};
  Node nic;
  for (const Node& one : root["network"]["interfaces"].items()) {
    if (!interface.empty() && one["name"].text() == interface) nic = one;
  }
  const auto [device, port] = rdma_port_of(root, interface);
  Fields facts;
  const auto add = [&](const Key& key, Node found) {
    if (const std::optional<double> number = found.number()) {
      facts[key] = std::llround(*number);
    } else if (std::string text = found.text(); !text.empty()) {
      facts[key] = std::move(text);
    }
  };
  const FleetHostKeys& keys = fleet_kind().host;
  add(keys.speed, nic["speed_bits_per_second"]);
  add(keys.mtu, nic["mtu"]);
  add(keys.kernel, root["kernel"]["release"]);
  add(keys.nic_firmware, nic["firmware"]);
  add(keys.nic_driver, nic["driver"]);
  add(keys.rdma_firmware, device["firmware"]);
  add(keys.rdma_speed, port["bits_per_second"]);
  add(keys.machine_firmware, root["machine"]["firmware"]);
  return facts;
}

List differences_among(const List& hosts) {
  List differences;
  for (const Key* key : fleet_kind().host.shape.all()) {
    if (!key->traits.wording.empty()) add_differences(*key, hosts, differences);
  }
  return differences;
}

}  // namespace weir::fleet
