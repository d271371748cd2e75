/// A depth-first order of a graph that may have cycles.
#pragma once

#include <cstddef>
#include <vector>

namespace weir {

/// Each node comes after those that it leads to, unless that edge closes a cycle.
inline std::vector<std::size_t> post_order(const std::vector<std::vector<std::size_t>>& leads_to) {
  std::vector<bool> seen(leads_to.size());
  std::vector<std::size_t> order;
  const auto visit = [&](const auto& self, std::size_t node) -> void {
    if (seen[node]) return;
    seen[node] = true;
    for (const std::size_t other : leads_to[node]) self(self, other);
    order.push_back(node);
  };
  for (std::size_t node = 0; node < leads_to.size(); ++node) visit(visit, node);
  return order;
}

}  // namespace weir
