/// Who measures with whom, and when. Pure. A round is worked out when it is asked for, so memory
/// grows with the hosts and not with the pairs.
#pragma once

#include "fleet/kind/pairs.hpp"

namespace weir::fleet {

/// Pairs that start together. No host sends twice in one.
using PairBatch = std::vector<HostPair>;

struct PairSchedule {
  Pattern pattern = Pattern::all_pairs;
  /// At least two.
  std::size_t hosts = 2;
  /// Of an incast.
  std::size_t receiver = 0;
  /// Each run goes both ways at once, so no batch back is needed.
  bool both_ways = false;

  [[nodiscard]] std::size_t rounds() const;
  /// One of disjoint pairs has two batches, there and back.
  [[nodiscard]] std::vector<PairBatch> round(std::size_t index) const;
  /// One for each direction of each pair, over all rounds.
  [[nodiscard]] std::size_t runs() const;
};

/// Batches for second measurements. Each pair is alone on the network, unless there are so many
/// that this would take long; even then, it has its two hosts to itself.
std::vector<PairBatch> keep_apart(std::span<const HostPair> pairs, std::size_t hosts);

}  // namespace weir::fleet
