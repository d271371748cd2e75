#include "fleet/job/muster.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "core/lower_case.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "fleet/job/network.hpp"
#include "fleet/job/options.hpp"

namespace weir::fleet {
namespace {

void check_agreement(std::span<const Hello> hellos) {
  const auto has_problem = [](const Hello& hello) { return hello.problem.has_value(); };
  if (const auto first = std::ranges::find_if(hellos, has_problem); first != hellos.end()) {
    Problem problem = *first->problem;
    if (first != hellos.begin()) {
      problem.text =
          fmt::format("rank {} on {}: {}", first - hellos.begin(), first->name, problem.text);
    }
    problem.raise();
  }
  require(hellos.size() >= 2, "a fleet needs two ranks or more; give the launcher -n 2");
  for (std::size_t rank = 1; rank < hellos.size(); ++rank) {
    require(hellos[rank].traffic == hellos.front().traffic,
            fmt::format("ranks 0 and {} were asked for different measurements; only the network, "
                        "devices and cores may differ",
                        rank));
  }
}

bool same_host(const Hello& one, const Hello& other) {
  return one.machine == other.machine && one.stack == other.stack;
}

std::vector<Station> pick_stations(std::span<const Hello> hellos, bool one_host) {
  std::vector<Station> stations;
  std::set<std::pair<std::string_view, std::string_view>> hosts;
  std::map<std::string_view, std::size_t> machines;
  std::map<std::string_view, std::size_t> names;
  for (std::size_t rank = 0; rank < hellos.size(); ++rank) {
    const Hello& hello = hellos[rank];
    if (!hosts.emplace(hello.machine, hello.stack).second && !one_host) continue;
    const std::size_t machine = machines.emplace(hello.machine, stations.size()).first->second;
    stations.push_back({rank, hello.name, machine});
    ++names[hello.name];
  }
  for (Station& station : stations) {
    if (names[station.name] > 1) station.name += fmt::format("#{}", station.rank);
  }
  return stations;
}

std::size_t find_receiver(const Muster& fleet, std::span<const Hello> hellos,
                          const std::string& asked) {
  if (asked.empty()) return 0;
  const std::optional<std::size_t> rank = parse_number<std::size_t>(asked);
  const auto is_it = [&](const Station& station) {
    const std::string name = lower_case(station.name);
    if (!rank) return name == lower_case(asked) || name.starts_with(lower_case(asked) + '.');
    if (fleet.one_host || *rank >= hellos.size()) return station.rank == *rank;
    return same_host(hellos[station.rank], hellos[*rank]);
  };
  const auto found = std::ranges::find_if(fleet.stations, is_it);
  require(found != fleet.stations.end(),
          fmt::format("--receiver: \"{}\" is neither a host, such as {}, nor a rank below {}",
                      asked, fleet.stations.back().name, hellos.size()));
  return static_cast<std::size_t>(found - fleet.stations.begin());
}

/// mpirun binds a rank to one core or one socket, unless it is told otherwise.
std::string describe_cores(const Muster& fleet, std::span<const Hello> hellos,
                           const FleetOptions& options) {
  if (fleet.one_host || options.cpus || options.server_cpus) return {};
  const std::uint64_t threads = options.streams * (options.direction == Direction::both ? 2 : 1) *
                                (options.pattern == Pattern::ring ? 2 : 1);
  for (const Station& station : fleet.stations) {
    const std::uint64_t cores = hellos[station.rank].cores;
    if (cores >= threads) continue;
    return fmt::format(
        "{} runs {} threads, and its rank may use only {} of the cores; give mpirun "
        "--bind-to none, or srun --cpus-per-task.",
        station.name, threads, cores);
  }
  return {};
}

}  // namespace

Muster muster(std::span<const Hello> hellos, const FleetOptions& options) {
  check_agreement(hellos);
  Muster fleet;
  fleet.one_host =
      std::ranges::all_of(hellos, [&](const Hello& one) { return same_host(one, hellos.front()); });
  fleet.stations = pick_stations(hellos, fleet.one_host);
  fleet.notes.push_back(choose_network(fleet, hellos, options));
  fleet.schedule = {options.pattern, fleet.stations.size(),
                    find_receiver(fleet, hellos, options.receiver),
                    direction_of(options) == Direction::both};

  if (fleet.one_host) {
    fleet.notes.push_back(fmt::format(
        "All {} ranks are on one host, so this measured its loopback and no network. To spread "
        "them, give mpirun --map-by node, or srun -N.",
        hellos.size()));
  } else if (fleet.stations.size() < hellos.size()) {
    fleet.notes.push_back(
        fmt::format("The {} ranks are on {} hosts. The first rank of each measured.", hellos.size(),
                    fleet.stations.size()));
  }
  fleet.notes.push_back(describe_cores(fleet, hellos, options));
  std::erase(fleet.notes, "");
  return fleet;
}

}  // namespace weir::fleet
