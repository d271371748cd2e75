#include "fleet/job/job_plan.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <fmt/core.h>

#include "core/require.hpp"

namespace weir::fleet {
namespace {

using HostAddresses = std::vector<HostAddress>;

/// A network with this share of the hosts is *wide*. The few that are not on it are at fault, and
/// no reason to measure a slower network.
constexpr double wide_share = 0.75;

std::string wanted_address(const FleetOptions& options) {
  std::string words = options.ip_version == IpVersion::any  ? "address"
                      : options.ip_version == IpVersion::v4 ? "IPv4 address"
                                                            : "IPv6 address";
  if (!options.interface.empty()) words += " on " + options.interface;
  if (!options.subnet.empty()) words += " in " + options.subnet;
  return words;
}

/// For each participant. An address that two hosts have, as a container bridge's, leads to neither.
std::vector<HostAddresses> usable_addresses(const JobPlan& fleet, std::span<const RankInfo> infos) {
  std::map<std::string_view, std::set<std::size_t>> owners;
  for (const Participant& participant : fleet.participants) {
    for (const HostAddress& one : infos[participant.rank].addresses)
      owners[one.ip].insert(participant.rank);
  }
  std::vector<HostAddresses> usable;
  for (const Participant& participant : fleet.participants) {
    std::erase_if(
        usable.emplace_back(infos[participant.rank].addresses), [&](const HostAddress& one) {
          return !fleet.placement.is_one_host() && (one.is_loopback || owners[one.ip].size() > 1);
        });
  }
  return usable;
}

class Networks {
 public:
  explicit Networks(std::span<const HostAddresses> hosts) : hosts_(hosts.size()) {
    for (std::size_t host = 0; host < hosts.size(); ++host) {
      for (const HostAddress& one : hosts[host]) {
        Network& network = networks_[one.network];
        network.hosts.insert(host);
        network.speed = std::max(network.speed, one.speed);
      }
    }
  }

  [[nodiscard]] bool is_wide(const HostAddress& one) const {
    return static_cast<double>(networks_.at(one.network).hosts.size()) >=
           wide_share * static_cast<double>(hosts_);
  }

  /// Null if there is none.
  [[nodiscard]] const HostAddress* best_of(const HostAddresses& some) const {
    const auto merit = [this](const HostAddress& one) {
      const Network& network = networks_.at(one.network);
      const std::size_t hosts = network.hosts.size();
      const bool is_ipv4 = one.ip.find(':') == std::string::npos;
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

std::string choose_network(JobPlan& fleet, std::span<const RankInfo> infos,
                           const FleetOptions& options) {
  std::vector<HostAddresses> hosts = usable_addresses(fleet, infos);
  const Networks networks(hosts);
  HostAddresses wide;
  for (const HostAddresses& own : hosts) {
    std::ranges::copy_if(own, std::back_inserter(wide),
                         [&](const HostAddress& one) { return networks.is_wide(one); });
  }
  const HostAddress chosen = wide.empty() ? HostAddress{} : *networks.best_of(wide);

  for (std::size_t host = 0; host < hosts.size(); ++host) {
    Participant& participant = fleet.participants[host];
    const auto others = std::erase_if(hosts[host], [&](const HostAddress& one) {
      return networks.is_wide(one) && one.network != chosen.network;
    });
    if (const HostAddress* best = networks.best_of(hosts[host])) {
      participant.address = *best;
    } else {
      participant.fault =
          fmt::format("{} has no {}, or shares it with another host", participant.name,
                      others > 0 ? "address in " + chosen.network : wanted_address(options));
    }
  }
  require(
      std::ranges::count(fleet.participants, "", &Participant::fault) >= 2,
      fmt::format("no two hosts have an {} that others can reach; \"ip address\" lists a host's",
                  wanted_address(options)));

  std::erase_if(wide, [&](const HostAddress& one) {
    return one.interface == chosen.interface || one.network == chosen.network;
  });
  if (fleet.placement.is_one_host() || wide.empty()) return {};
  const HostAddress& rival = *networks.best_of(wide);
  return fmt::format(
      "It measured {} ({}). Hosts also share {} ({}); --interface or --subnet picks.",
      chosen.interface, chosen.network, rival.interface, rival.network);
}

}  // namespace weir::fleet
