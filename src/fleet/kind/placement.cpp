#include "fleet/kind/placement.hpp"

#include <algorithm>

#include "fleet/kind/keys.hpp"
#include "report/model/quantity.hpp"

namespace weir::fleet {

RankPlacement RankPlacement::of(const Run& summary) {
  const FleetKind& keys = fleet_kind();
  const std::size_t listed = keys.hosts.node(summary).list().size();
  // A result of version 0.1.0 tells it only in a note.
  const bool was_one_host = std::ranges::any_of(summary.notes, [](const std::string& note) {
    return note.find(" ranks are on one host, ") != std::string::npos;
  });
  const Node stored = keys.placement.of(summary);
  const std::size_t count = keys.placed.hosts.in(stored).value_or(was_one_host ? 1 : listed);
  return {keys.placed.ranks.in(stored).value_or(listed), count,
          keys.placed.machines.in(stored).value_or(count)};
}

void RankPlacement::store_in(Run& summary) const {
  const FleetKind& keys = fleet_kind();
  Fields stored;
  keys.placed.ranks.set(stored, ranks);
  keys.placed.hosts.set(stored, hosts);
  keys.placed.machines.set(stored, machines);
  keys.placement.set(summary, std::move(stored));
}

std::string RankPlacement::text() const {
  using report::counted;
  return join_known({ranks > hosts ? counted(ranks, "rank") : "", counted(hosts, "host"),
                     machines < hosts ? counted(machines, "machine") : ""},
                    " on ");
}

std::string RankPlacement::caution() const {
  if (is_one_host()) return "The ranks share one host, so no network was measured.";
  if (machines >= hosts) return "";
  return machines == 1
             ? "The hosts are network namespaces of one machine, so traffic may never have left it."
             : "Some hosts are network namespaces of one machine, so their traffic may never have "
               "left it.";
}

}  // namespace weir::fleet
