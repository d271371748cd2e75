#include "report/environment/rows.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "core/node.hpp"

namespace weir::report {
namespace {

using Rows = std::vector<std::pair<std::string, std::string>>;

/// `text` in place of the "{}" in `pattern`; nothing for no text.
std::string phrase(std::string_view pattern, const std::string& text) {
  return text.empty() ? "" : fmt::format(fmt::runtime(pattern), text);
}
std::string phrase(std::string_view pattern, Node node) { return phrase(pattern, node.text()); }

std::string unless_none(Node node) { return node.text() == "none" ? "" : node.text(); }

std::string known_count(Node count, std::string_view noun) {
  if (!count.number()) return "";
  return fmt::format("{} {}{}", count.text(), noun, count.number() == 1 ? "" : "s");
}

std::string on_or_off(std::string_view name, Node setting) {
  const std::optional<bool> on = setting.boolean();
  return on ? fmt::format("{} {}", name, *on ? "on" : "off") : "";
}

std::string bytes(Node size) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
  double amount = size.number().value_or(0);
  if (amount <= 0) return "";
  std::size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
  return fmt::format("{:.{}g} {}", amount, amount < 999 ? 3 : 4, units[unit]);
}

std::string gigahertz(Node frequency, double hertz_each = 1) {
  const double hertz = frequency.number().value_or(0) * hertz_each;
  return hertz > 0 ? fmt::format("{:.2f} GHz", hertz / 1e9) : "";
}

std::string bit_rate(Node rate) {
  const double bits = rate.number().value_or(0);
  return bits > 0 && bits < 1e18 ? to_string(BitRate{bits}) : "";
}

template <class Describe>
std::string each(const std::vector<Node>& items, Describe describe) {
  std::vector<std::string> parts(items.size());
  std::ranges::transform(items, parts.begin(), describe);
  return join_known(parts);
}

std::string pci_link(Node pci) {
  if (!pci["link_gigatransfers"].number()) return "";
  return join_known(
      {phrase("PCIe {} GT/s", pci["link_gigatransfers"]), phrase("x{}", pci["link_lanes"])}, " ");
}

std::string describe_interface(Node nic) {
  const std::string rings = join_known({nic["rings"]["rx"].text(), nic["rings"]["tx"].text()}, "/");
  std::vector<std::string> offloads;
  for (const auto& [label, feature] : {std::pair{"TSO", "tx-tcp-segmentation"},
                                       {"USO", "tx-udp-segmentation"},
                                       {"GRO", "rx-gro"},
                                       {"LRO", "rx-lro"}}) {
    if (nic["offloads"][feature].is_true()) offloads.emplace_back(label);
  }
  // The speed that these claim is a constant, and no limit.
  const bool has_speed = nic["kind"].text() != "veth" && nic["kind"].text() != "tun";
  const std::string speed = has_speed ? bit_rate(nic["speed_bits_per_second"]) : "";
  return join_known({nic["driver"].text().empty() ? nic["kind"].text() : nic["driver"].text(),
                     phrase("firmware {}", nic["firmware"]),
                     nic["up"].boolean() == false ? "down" : speed, phrase("MTU {}", nic["mtu"]),
                     known_count(nic["channels"]["combined"], "channel"), phrase("rings {}", rings),
                     join_known(offloads, " "), pci_link(nic["pci"]),
                     phrase("node {}", nic["pci"]["numa_node"])});
}

/// Where there is no text, the row gives the reason that `source` holds, or is left out.
void add_row(Rows& rows, std::string label, std::string text, Node source = {}) {
  if (text.empty()) text = phrase("unknown: {}", source.absence());
  if (!text.empty()) rows.emplace_back(std::move(label), std::move(text));
}

void add_processor(Rows& rows, Node cpu) {
  add_row(rows, "CPU", join_known({cpu["model"].text(), cpu["architecture"].text()}), cpu);
  const bool confined = cpu["allowed_count"].number() < cpu["online"].number();
  add_row(rows, "Cores",
          join_known({known_count(cpu["packages"], "package"), known_count(cpu["cores"], "core"),
                      known_count(cpu["online"], "thread"), on_or_off("SMT", cpu["smt"]),
                      confined ? phrase("allowed {}", cpu["allowed"]) : "",
                      phrase("isolated {}", unless_none(cpu["isolated"])),
                      phrase("tickless {}", unless_none(cpu["nohz_full"]))}));
  add_row(rows, "Caches",
          each(cpu["caches"].items(),
               [](Node cache) {
                 return join_known({cache["name"].text(), bytes(cache["size_bytes"])}, " ");
               }),
          cpu["caches"]);
  add_row(rows, "Frequency",
          join_known({join_known({gigahertz(cpu["min_hz"]), gigahertz(cpu["max_hz"])}, " to "),
                      phrase("governor {}", cpu["governor"]), cpu["frequency_driver"].text(),
                      on_or_off("turbo", cpu["turbo"])}),
          cpu["governor"]);
}

void add_memory(Rows& rows, Node machine) {
  const Node memory = machine["memory"];
  const std::size_t nodes = machine["numa"].items().size();
  add_row(rows, "Memory",
          join_known({bytes(memory["total_bytes"]),
                      nodes > 0 ? known_count(Node{Value{nodes}}, "NUMA node") : "",
                      phrase("swap {}", bytes(memory["swap_bytes"]))}),
          memory["total_bytes"]);
  const std::string reserved = each(memory["huge_pages"].items(), [](Node pool) {
    return pool["total"].number() > 0 ? pool["total"].text() + " x " + bytes(pool["size_bytes"])
                                      : "";
  });
  const bool none = reserved.empty() && !memory["huge_pages"].items().empty();
  add_row(rows, "Huge pages",
          join_known({none ? "none reserved" : reserved,
                      phrase("transparent: {}", memory["transparent_huge_pages"])}));
}

void add_system(Rows& rows, Node machine) {
  add_row(rows, "OS", machine["os"]["name"].text(), machine["os"]["name"]);
  add_row(rows, "Kernel", machine["kernel"]["release"].text());
  const Node hypervisor = machine["virtualisation"]["hypervisor"];
  const std::string layers =
      join_known({phrase("virtual machine ({})", unless_none(hypervisor)),
                  phrase("container ({})", unless_none(machine["virtualisation"]["container"]))});
  add_row(rows, "Virtualisation", layers.empty() ? phrase("{} detected", hypervisor) : layers,
          hypervisor);
  const Node cgroup = machine["cgroup"];
  add_row(
      rows, "Cgroup limits",
      join_known({known_count(cgroup["cpu_limit_cores"], "core"),
                  bytes(cgroup["memory_limit_bytes"]), known_count(cgroup["task_limit"], "task")}));
  const Node clock = machine["clock"];
  add_row(rows, "Clock",
          join_known(
              {join_known({clock["source"].text(), gigahertz(clock["ticks_per_second"])}, " at "),
               phrase("the kernel uses {}", clock["kernel_source"])}));
  const Node iommu = machine["iommu"];
  add_row(rows, "IOMMU",
          iommu["enabled"].boolean() == false ? "off"
                                              : join_known({iommu["enabled"].boolean() ? "on" : "",
                                                            phrase("{} domain", iommu["domain"])}),
          iommu);
}

void add_devices(Rows& rows, Node machine) {
  constexpr int most_virtual = 4;
  const Node network = machine["network"];
  double unlisted = network["interfaces_left_out"].number().value_or(0);
  int virtual_ones = 0;
  for (const Node& nic : network["interfaces"].items()) {
    if (nic["kind"].text() == "hardware" ||
        (nic["up"].is_true() && ++virtual_ones <= most_virtual)) {
      add_row(rows, "NIC " + nic["name"].text(), describe_interface(nic));
    } else {
      ++unlisted;
    }
  }
  add_row(rows, "Other NICs", unlisted > 0 ? fmt::format("{:.0f} not shown", unlisted) : "",
          network["interfaces"]);
  for (const Node& device : machine["rdma"].items()) {
    const std::string ports = each(device["ports"].items(), [](Node port) {
      return join_known({phrase("port {}", port["name"]), port["link_layer"].text(),
                         port["state"].text(), bit_rate(port["bits_per_second"])},
                        " ");
    });
    add_row(rows, "RDMA " + device["name"].text(),
            join_known({device["model"].text(), phrase("firmware {}", device["firmware"]), ports,
                        pci_link(device["pci"])}));
  }
  std::map<std::string, int> gpus;
  for (const Node& gpu : machine["gpus"].items()) {
    const std::string model = gpu["model"].text();
    ++gpus[join_known(
        {model.empty() ? join_known({gpu["vendor"].text(), gpu["pci"]["id"].text()}, " ") : model,
         bytes(gpu["memory_bytes"]),
         join_known({gpu["pci"]["driver"].text(), gpu["driver_version"].text()}, " ")})];
  }
  std::vector<std::string> kinds;
  kinds.reserve(gpus.size());
  for (const auto& [kind, count] : gpus) {
    kinds.push_back(count > 1 ? fmt::format("{} x {}", count, kind) : kind);
  }
  add_row(rows, "GPU", join_known(kinds, "; "));
}

void add_google_benchmark(Rows& rows, Node context) {
  add_row(rows, "Host", context["host_name"].text());
  add_row(rows, "CPU", gigahertz(context["mhz_per_cpu"], 1e6));
  add_row(rows, "Cores", known_count(context["num_cpus"], "thread"));
  add_row(rows, "Caches", each(context["caches"].items(), [](Node cache) {
            const std::string type = cache["type"].text();
            const char* suffix = type == "Data" ? "d" : type == "Instruction" ? "i" : "";
            return join_known({phrase("L{}", cache["level"]) + suffix, bytes(cache["size"])}, " ");
          }));
  add_row(rows, "Frequency", on_or_off("scaling", context["cpu_scaling_enabled"]));
  add_row(rows, "Load average", context["load_avg"].text());
  add_row(rows, "Program", context["executable"].text());
  add_row(rows, "Date", context["date"].text());
  add_row(rows, "Google Benchmark",
          join_known({context["library_version"].text(),
                      phrase("{} build", context["library_build_type"])}));
}

Rows rows_of(Node machine) {
  Rows rows;
  add_row(rows, "Host", machine["host_name"].text());
  add_row(
      rows, "Machine",
      join_known({machine["machine"]["vendor"].text(), machine["machine"]["product"].text()}, " "));
  add_processor(rows, machine["cpu"]);
  add_memory(rows, machine);
  add_system(rows, machine);
  add_devices(rows, machine);
  const Node weir = machine["weir"];
  add_row(rows, "Weir",
          join_known({weir["version"].text(), weir["compiler"].text(),
                      phrase("{} build", weir["build_type"])}));
  add_row(rows, "iperf3",
          join_known({machine["iperf3"]["version"].text(), machine["iperf3"]["system"].text()},
                     " on "));
  add_google_benchmark(rows, machine["google_benchmark"]);
  return rows;
}

}  // namespace

Rows environment_rows(const Fields& environment) {
  const Node client{environment};
  Rows rows = rows_of(client);
  const std::set<Rows::value_type> shown(rows.begin(), rows.end());
  for (const auto& row : rows_of(client["server"])) {
    if (!shown.contains(row)) rows.emplace_back("Server " + row.first, row.second);
  }
  return rows;
}

}  // namespace weir::report

std::string weir::describe_environment(const Fields& environment) {
  std::string text;
  for (const auto& [label, value] : report::environment_rows(environment)) {
    text += fmt::format("{:<15} {}\n", label, value);
  }
  const std::vector<Advice> advice = environment_advice(environment);
  text += advice.empty() ? "\nNo setting was found that will hurt a measurement.\n"
                         : "\nSettings that will hurt a measurement (Weir changes none of them):\n";
  for (const auto& [problem, fix] : advice) text += fmt::format("\n  {}\n    {}\n", problem, fix);
  return text;
}
