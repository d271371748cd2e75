#include "fleet/job/network.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include "core/require.hpp"

namespace weir::fleet {
namespace {

using Attachments = std::vector<Attachment>;

std::string wanted_address(const FleetOptions& options) {
  std::string words = options.ip_version == IpVersion::any  ? "address"
                      : options.ip_version == IpVersion::v4 ? "IPv4 address"
                                                            : "IPv6 address";
  if (!options.interface.empty()) words += " on " + options.interface;
  if (!options.subnet.empty()) words += " in " + options.subnet;
  return words;
}

/// For each station. An address that two hosts have, as a container bridge's, leads to neither.
std::vector<Attachments> usable_attachments(const Muster& fleet, std::span<const Hello> hellos) {
  std::map<std::string_view, std::set<std::size_t>> owners;
  for (const Station& station : fleet.stations) {
    for (const Attachment& one : hellos[station.rank].attachments)
      owners[one.address].insert(station.rank);
  }
  std::vector<Attachments> usable;
  for (const Station& station : fleet.stations) {
    std::erase_if(usable.emplace_back(hellos[station.rank].attachments),
                  [&](const Attachment& one) {
                    return !fleet.one_host && (one.is_loopback || owners[one.address].size() > 1);
                  });
  }
  return usable;
}

class Networks {
 public:
  explicit Networks(std::span<const Attachments> hosts) : hosts_(hosts.size()) {
    for (std::size_t host = 0; host < hosts.size(); ++host) {
      for (const Attachment& one : hosts[host]) {
        Network& network = networks_[one.network];
        network.hosts.insert(host);
        network.speed = std::max(network.speed, one.speed);
      }
    }
  }

  /// Nearly all hosts are on it. The few that are not are at fault, and no reason to measure a
  /// slower network.
  [[nodiscard]] bool is_wide(const Attachment& one) const {
    return 4 * networks_.at(one.network).hosts.size() >= 3 * hosts_;
  }

  /// Null if there is none.
  [[nodiscard]] const Attachment* best_of(const Attachments& some) const {
    const auto merit = [this](const Attachment& one) {
      const Network& network = networks_.at(one.network);
      const std::size_t hosts = network.hosts.size();
      const bool is_ipv4 = one.address.find(':') == std::string::npos;
      return std::tuple{one.is_loopback, is_wide(one) ? hosts_ : hosts, network.speed, hosts,
                        is_ipv4,         std::string_view{one.network}};
    };
    return some.empty() ? nullptr : &*std::ranges::max_element(some, {}, merit);
  }

 private:
  struct Network {
    std::set<std::size_t> hosts;
    double speed = 0;
  };

  std::size_t hosts_;
  std::map<std::string, Network> networks_;
};

}  // namespace

std::string choose_network(Muster& fleet, std::span<const Hello> hellos,
                           const FleetOptions& options) {
  std::vector<Attachments> hosts = usable_attachments(fleet, hellos);
  const Networks networks(hosts);
  Attachments wide;
  for (const Attachments& own : hosts) {
    std::ranges::copy_if(own, std::back_inserter(wide),
                         [&](const Attachment& one) { return networks.is_wide(one); });
  }
  const Attachment chosen = wide.empty() ? Attachment{} : *networks.best_of(wide);

  for (std::size_t host = 0; host < hosts.size(); ++host) {
    Station& station = fleet.stations[host];
    const auto others = std::erase_if(hosts[host], [&](const Attachment& one) {
      return networks.is_wide(one) && one.network != chosen.network;
    });
    if (const Attachment* best = networks.best_of(hosts[host])) {
      station.attachment = *best;
    } else {
      station.fault =
          fmt::format("{} has no {}, or shares it with another host", station.name,
                      others > 0 ? "address in " + chosen.network : wanted_address(options));
    }
  }
  require(
      std::ranges::count(fleet.stations, "", &Station::fault) >= 2,
      fmt::format("no two hosts have an {} that others can reach; \"ip address\" lists a host's",
                  wanted_address(options)));

  std::erase_if(wide, [&](const Attachment& one) {
    return one.interface == chosen.interface || one.network == chosen.network;
  });
  if (fleet.one_host || wide.empty()) return {};
  const Attachment& rival = *networks.best_of(wide);
  return fmt::format(
      "It measured {} ({}). Hosts also share {} ({}); --interface or --subnet picks.",
      chosen.interface, chosen.network, rival.interface, rival.network);
}

}  // namespace weir::fleet
