// Network interfaces and sysctls, of the calling thread's network namespace.

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "host/environment/capture.hpp"
#include "host/kernel_file.hpp"

namespace weir::host {
namespace {

/// Named one by one: others, such as tcp_fastopen_key, are secrets.
Fields describe_sysctls(const Folder& root) {
  Fields sysctls;
  for (const char* name : {"net.core.rmem_default",
                           "net.core.rmem_max",
                           "net.core.wmem_default",
                           "net.core.wmem_max",
                           "net.core.optmem_max",
                           "net.core.netdev_max_backlog",
                           "net.core.netdev_budget",
                           "net.core.netdev_budget_usecs",
                           "net.core.busy_poll",
                           "net.core.busy_read",
                           "net.core.default_qdisc",
                           "net.core.rps_sock_flow_entries",
                           "net.core.somaxconn",
                           "net.ipv4.tcp_congestion_control",
                           "net.ipv4.tcp_rmem",
                           "net.ipv4.tcp_wmem",
                           "net.ipv4.tcp_mem",
                           "net.ipv4.udp_mem",
                           "net.ipv4.tcp_window_scaling",
                           "net.ipv4.tcp_moderate_rcvbuf",
                           "net.ipv4.tcp_sack",
                           "net.ipv4.tcp_timestamps",
                           "net.ipv4.tcp_ecn",
                           "net.ipv4.tcp_autocorking",
                           "net.ipv4.tcp_slow_start_after_idle",
                           "net.ipv4.tcp_mtu_probing",
                           "net.ipv4.tcp_notsent_lowat",
                           "net.ipv4.tcp_limit_output_bytes",
                           "net.unix.max_dgram_qlen"}) {
    std::string file = std::string{"proc/sys/"} + name;
    std::ranges::replace(file, '.', '/');
    const std::string text = root.read(file).value_or("");
    const std::vector<std::string_view> words = split(text);
    const std::optional<std::int64_t> number = leading_integer(text);
    sysctls[name] = words.empty()                 ? root.lacks(file)
                    : words.size() == 1 && number ? Value{*number}
                                                  : fmt::format("{}", fmt::join(words, " "));
  }
  return sysctls;
}

Fields describe_interface(const Sources& sources, const Interface& interface) {
  const bool is_hardware = interface.kind.empty();
  Fields fields{{"name", interface.name},
                {"kind", is_hardware ? "hardware" : interface.kind},
                {"up", interface.is_up},
                {"mtu", interface.mtu},
                {"qdisc", interface.qdisc},
                {"transmit_queue_packets", interface.transmit_queue_length},
                {"mac_address", interface.hardware_address.empty() ? absent("it has none")
                                                                   : interface.hardware_address}};
  add_list(fields, "addresses", interface.addresses, [](const std::string& one) { return one; });
  const std::string bus_address = add_ethtool(fields, interface.name, sources.ethtool);
  if (is_hardware) {
    fields["pci"] = describe_pci(sources.root, bus_address);
    fields["interrupts"] = describe_interrupts(sources.root, bus_address);
  }
  return fields;
}

/// Those that a measurement is likely to use come first, so the others are the ones left out.
std::vector<const Interface*> by_importance(const std::vector<Interface>& interfaces,
                                            std::string_view wanted) {
  std::vector<const Interface*> order;
  order.reserve(interfaces.size());
  for (const Interface& interface : interfaces) order.push_back(&interface);
  std::ranges::sort(order, {}, [](const Interface* one) {
    return std::tuple{!one->is_up, !one->kind.empty(), one->addresses.empty(), one->index};
  });
  const auto found = std::ranges::find(order, wanted, &Interface::name);
  if (found != order.end() && std::cmp_greater_equal(found - order.begin(), most_devices)) {
    std::swap(*found, order[most_devices - 1]);
  }
  return order;
}

}  // namespace

void add_network(Fields& environment, const Sources& sources, std::string_view interface) {
  Fields network;
  if (sources.interfaces) {
    add_list(network, "interfaces", by_importance(*sources.interfaces, interface),
             [&](const Interface* one) { return describe_interface(sources, *one); });
  } else {
    network["interfaces"] = absent("the kernel refused to list them over netlink");
  }
  network["sysctls"] = describe_sysctls(sources.root);
  environment["network"] = std::move(network);
}

}  // namespace weir::host
