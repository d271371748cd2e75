#include "fleet/job/job_plan.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include <fmt/format.h>

#include "core/lower_case.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "fleet/job/options.hpp"

namespace weir::fleet {
namespace {

void check_agreement(std::span<const RankInfo> infos) {
  const auto has_problem = [](const RankInfo& info) { return info.problem.has_value(); };
  if (const auto first = std::ranges::find_if(infos, has_problem); first != infos.end()) {
    RankError problem = *first->problem;
    if (first != infos.begin()) {
      problem.text =
          fmt::format("rank {} on {}: {}", first - infos.begin(), first->name, problem.text);
    }
    problem.raise();
  }
  require(infos.size() >= 2, "a fleet needs two ranks or more; give the launcher -n 2");
  for (std::size_t rank = 1; rank < infos.size(); ++rank) {
    require(infos[rank].traffic == infos.front().traffic,
            fmt::format("ranks 0 and {} were asked for different measurements; only the network, "
                        "devices and cores may differ",
                        rank));
  }
}

bool same_host(const RankInfo& one, const RankInfo& other) {
  return one.machine == other.machine && one.stack == other.stack;
}

void pick_participants(JobPlan& fleet, std::span<const RankInfo> infos) {
  const bool is_one_host = std::ranges::all_of(
      infos, [&](const RankInfo& one) { return same_host(one, infos.front()); });
  std::set<std::pair<std::string_view, std::string_view>> hosts;
  std::map<std::string_view, std::size_t> machines;
  std::map<std::string_view, std::size_t> names;
  for (std::size_t rank = 0; rank < infos.size(); ++rank) {
    const RankInfo& info = infos[rank];
    if (!hosts.emplace(info.machine, info.stack).second && !is_one_host) continue;
    const std::size_t machine =
        machines.emplace(info.machine, fleet.participants.size()).first->second;
    fleet.participants.push_back({rank, info.name, machine});
    ++names[info.name];
  }
  for (Participant& participant : fleet.participants) {
    if (names[participant.name] > 1) participant.name += fmt::format("#{}", participant.rank);
  }
  fleet.placement = {infos.size(), hosts.size(), machines.size()};
}

std::size_t find_receiver(const JobPlan& fleet, std::span<const RankInfo> infos,
                          const std::string& asked) {
  if (asked.empty()) return 0;
  const std::optional<std::size_t> rank = parse_number<std::size_t>(asked);
  const auto is_it = [&](const Participant& participant) {
    const std::string name = lower_case(participant.name);
    if (!rank) return name == lower_case(asked) || name.starts_with(lower_case(asked) + '.');
    if (fleet.placement.is_one_host() || *rank >= infos.size()) return participant.rank == *rank;
    return same_host(infos[participant.rank], infos[*rank]);
  };
  const auto found = std::ranges::find_if(fleet.participants, is_it);
  require(found != fleet.participants.end(),
          fmt::format("--receiver: \"{}\" is neither a host, such as {}, nor a rank below {}",
                      asked, fleet.participants.back().name, infos.size()));
  return static_cast<std::size_t>(found - fleet.participants.begin());
}

/// mpirun binds a rank to one core or one socket, unless it is told otherwise.
std::string describe_cores(const JobPlan& fleet, std::span<const RankInfo> infos,
                           const FleetOptions& options) {
  if (fleet.placement.is_one_host() || options.cpus || options.server_cpus) return {};
  const std::uint64_t threads = options.streams * (options.direction == Direction::both ? 2 : 1) *
                                (options.pattern == Pattern::ring ? 2 : 1);
  for (const Participant& participant : fleet.participants) {
    const std::uint64_t cores = infos[participant.rank].cores;
    if (cores >= threads) continue;
    return fmt::format(
        "{} runs {} threads, and its rank may use only {} of the cores; give mpirun "
        "--bind-to none, or srun --cpus-per-task.",
        participant.name, threads, cores);
  }
  return {};
}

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

/// Gives each participant an address, or a fault. Returns a note if there was a choice of networks.
/// Throws InputError unless two have an address.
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

}  // namespace

JobPlan plan_job(std::span<const RankInfo> infos, const FleetOptions& options) {
  check_agreement(infos);
  JobPlan fleet;
  pick_participants(fleet, infos);
  fleet.notes.push_back(choose_network(fleet, infos, options));
  fleet.schedule = {options.pattern, fleet.participants.size(),
                    find_receiver(fleet, infos, options.receiver),
                    direction_of(options) == Direction::both};

  if (fleet.placement.is_one_host()) {
    fleet.notes.push_back(fmt::format(
        "All {} ranks are on one host, so this measured its loopback and no network. To spread "
        "them, give mpirun --map-by node, or srun -N.",
        infos.size()));
  } else if (fleet.participants.size() < infos.size()) {
    fleet.notes.push_back(
        fmt::format("The {} ranks are on {} hosts. The first rank of each measured.", infos.size(),
                    fleet.participants.size()));
  }
  fleet.notes.push_back(describe_cores(fleet, infos, options));
  std::erase(fleet.notes, "");
  return fleet;
}

}  // namespace weir::fleet
