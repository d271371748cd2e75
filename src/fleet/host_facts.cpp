#include "fleet/host_facts.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/node.hpp"
#include "fleet/verdict/wording.hpp"
#include "report/model/quantity.hpp"

namespace weir::fleet {
namespace {

struct HostSetting {
  std::string_view key;
  std::string_view name;
};

constexpr std::array<HostSetting, 8> settings{{{"speed_bits_per_second", "link speed"},
                                               {"mtu", "MTU"},
                                               {"kernel", "kernel"},
                                               {"nic_firmware", "NIC firmware"},
                                               {"nic_driver", "NIC driver"},
                                               {"rdma_firmware", "RDMA firmware"},
                                               {"rdma_bits_per_second", "RDMA port speed"},
                                               {"machine_firmware", "BIOS"}}};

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

void add_differences(const HostSetting& setting, const List& hosts, List& differences) {
  std::map<std::string, std::vector<std::string>> holders;
  std::set<std::string> seen;
  for (const Value& host : hosts) {
    const std::string value = text_of(Node{host}[setting.key], setting.key);
    const std::string name = Node{host}["name"].text();
    if (!value.empty() && seen.insert(name).second) holders[value].push_back(name);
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
    differences.emplace_back(Fields{{"setting", setting.key},
                                    {"value", value},
                                    {"usual", has_usual ? Value{usual->first} : Value{}},
                                    {"hosts", List(names.begin(), names.end())},
                                    {"text", fmt::format("The {} is {} on {}; {}.", setting.name,
                                                         value, verdict::list_of(names), others)}});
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
  const std::array<Node, settings.size()> found{nic["speed_bits_per_second"],
                                                nic["mtu"],
                                                root["kernel"]["release"],
                                                nic["firmware"],
                                                nic["driver"],
                                                device["firmware"],
                                                port["bits_per_second"],
                                                root["machine"]["firmware"]};
  Fields facts;
  for (std::size_t at = 0; at < found.size(); ++at) {
    if (const std::optional<double> number = found[at].number()) {
      facts[settings[at].key] = std::llround(*number);
    } else if (std::string text = found[at].text(); !text.empty()) {
      facts[settings[at].key] = std::move(text);
    }
  }
  return facts;
}

List differences_among(const List& hosts) {
  List differences;
  for (const HostSetting& setting : settings) add_differences(setting, hosts, differences);
  return differences;
}

}  // namespace weir::fleet
