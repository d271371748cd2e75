/// Where a fleet's ranks ran, and what that means for its figures.
#pragma once

#include <string>

#include <weir/run.hpp>

namespace weir::fleet {

struct RankPlacement {
  std::size_t ranks = 0;
  /// Network stacks: a machine's own, or a namespace's. Host names prove nothing.
  std::size_t hosts = 0;
  /// Running kernels, by their boot ids.
  std::size_t machines = 0;

  static RankPlacement of(const Run& summary);
  void store_in(Run& summary) const;

  /// Each rank stood for a host, and no traffic crossed a network.
  [[nodiscard]] bool is_one_host() const { return hosts == 1 && ranks > 1; }
  /// "8 hosts", "6 ranks on 1 host", "4 hosts on 1 machine".
  [[nodiscard]] std::string text() const;
  /// A sentence on why the figures may not be a network's; empty if each host is a machine.
  [[nodiscard]] std::string caution() const;
};

}  // namespace weir::fleet
