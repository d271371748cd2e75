#include "link/session/seating.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/cpus.hpp"

namespace weir {

CpuList parse_cpu_list(std::string_view text) {
  return text == "none" ? CpuList{} : host::parse_cpus(text);
}

namespace link {
namespace {

CpuList first_of(CpuList cpus, std::size_t count) {
  cpus.resize(std::min(cpus.size(), count));
  return cpus;
}

/// The cores of `usable` that are not `taken`; all of them if none is left.
CpuList avoiding(const CpuList& usable, const CpuList& taken) {
  CpuList rest = usable;
  std::erase_if(rest, [&](int cpu) { return std::ranges::count(taken, cpu) > 0; });
  return rest.empty() ? usable : rest;
}

std::vector<Seat> deal(std::size_t threads, const CpuList& cpus) {
  std::vector<Seat> seats(threads);
  for (std::size_t index = 0; index < threads && !cpus.empty(); ++index) {
    seats[index].cpu = cpus[index % cpus.size()];
  }
  return seats;
}

/// `neighbours` are the other end's seats, if it is on the same machine.
void count_sharers(std::vector<Seat>& seats, const CpuList& usable, std::vector<Seat> neighbours) {
  std::vector<Seat>& everyone = neighbours;
  everyone.insert(everyone.end(), seats.begin(), seats.end());
  const std::size_t cores = std::max<std::size_t>(usable.size(), 1);
  const auto could_meet = [&](const Seat& other) {
    return !other.cpu || std::ranges::count(usable, *other.cpu) > 0;
  };
  const auto rivals = static_cast<std::uint64_t>(std::ranges::count_if(everyone, could_meet));
  const bool some_roam = std::ranges::count(everyone, std::optional<int>{}, &Seat::cpu) > 0;
  for (Seat& seat : seats) {
    seat.sharers = some_roam ? std::max<std::uint64_t>((rivals + cores - 1) / cores, 1) : 1;
    if (!seat.cpu) continue;
    const auto pinned_here = std::ranges::count(everyone, seat.cpu, &Seat::cpu);
    seat.sharers = std::max(seat.sharers, static_cast<std::uint64_t>(pinned_here));
  }
}

}  // namespace

Seating seat_threads(std::size_t threads, const CoreChoice& client, const CoreChoice& server,
                     bool same_machine) {
  CpuList client_cpus = client.asked.value_or(CpuList{});
  CpuList server_cpus = server.asked.value_or(CpuList{});
  // "--cpus none" alone turns pinning off at both ends.
  const bool may_pin = !client.asked || !client.asked->empty();
  const bool pin = same_machine && may_pin;
  if (pin && !client.asked && !server.asked) {
    std::set<int> all(client.usable.begin(), client.usable.end());
    all.insert(server.usable.begin(), server.usable.end());
    // The end with less choice goes first, and leaves half of the cores.
    const std::size_t share = std::min(threads, std::max<std::size_t>(all.size() / 2, 1));
    if (server.usable.size() < client.usable.size()) {
      server_cpus = first_of(server.usable, share);
    } else {
      client_cpus = first_of(client.usable, share);
    }
  }
  if (pin && !client.asked && client_cpus.empty()) {
    client_cpus = avoiding(client.usable, first_of(server_cpus, threads));
  }
  if (pin && !server.asked && server_cpus.empty()) {
    server_cpus = avoiding(server.usable, first_of(client_cpus, threads));
  }

  Seating seating{deal(threads, client_cpus), deal(threads, server_cpus)};
  count_sharers(seating.client, client.usable, same_machine ? seating.server : std::vector<Seat>{});
  count_sharers(seating.server, server.usable, same_machine ? seating.client : std::vector<Seat>{});
  // Ends on one machine with equal quotas are taken to be under the same one.
  const auto under_quota =
      static_cast<double>(same_machine && client.quota == server.quota ? 2 * threads : threads);
  for (Seat& seat : seating.client) seat.rationed = client.quota && *client.quota < under_quota;
  for (Seat& seat : seating.server) seat.rationed = server.quota && *server.quota < under_quota;
  for (Seat& seat : seating.client) seat.near_device = !same_machine && !client.asked;
  for (Seat& seat : seating.server) seat.near_device = !same_machine && !server.asked && may_pin;
  return seating;
}

void share_cores(std::vector<Seat>& seats, const CoreChoice& cores, const CoreClaims& claims,
                 bool same_machine) {
  const std::uint64_t most = std::max(claims.hosts, claims.ends);
  if (most <= (same_machine ? 2U : 1U)) return;
  const std::uint64_t usable = std::max<std::size_t>(cores.usable.size(), 1);
  const double room = std::min(static_cast<double>(usable), cores.quota.value_or(INFINITY));
  for (Seat& seat : seats) {
    if (!cores.asked) seat.cpu.reset();
    seat.sharers =
        seat.cpu ? seat.sharers * claims.alike : (claims.ends * seats.size() + usable - 1) / usable;
    // Also while it measures alone, or that figure would not compare with the others.
    if (!seat.cpu && room < static_cast<double>(most * seats.size())) seat.rationed = true;
  }
}

}  // namespace link
}  // namespace weir
