#include "fleet/job/schedule.hpp"

#include <algorithm>

namespace weir::fleet {
namespace {

/// More checks than this would take long one at a time.
constexpr std::size_t most_alone = 32;

/// Neighbours in the list of hosts tend to share a switch, so each is paired across the middle. An
/// odd one out has a round with the first host.
PairBatch halves(std::size_t hosts, std::size_t round) {
  if (round == 1) return {{hosts - 1, 0}};
  PairBatch batch;
  for (std::size_t host = 0; host < hosts / 2; ++host) batch.push_back({host, host + hosts / 2});
  return batch;
}

/// A round-robin tournament: an odd number of hosts stand in a circle, and those at equal distances
/// from the round's host meet. That one meets the host in the middle, if there is one.
PairBatch tournament(std::size_t hosts, std::size_t round) {
  const std::size_t circle = hosts % 2 == 1 ? hosts : hosts - 1;
  PairBatch batch;
  if (circle < hosts) batch.push_back({round, circle});
  for (std::size_t distance = 1; distance <= circle / 2; ++distance) {
    batch.push_back({(round + distance) % circle, (round + circle - distance) % circle});
  }
  return batch;
}

}  // namespace

std::size_t PairSchedule::rounds() const {
  if (pattern == Pattern::all_pairs) return hosts - 1 + hosts % 2;
  return pattern == Pattern::pairs ? 1 + hosts % 2 : 1;
}

std::vector<PairBatch> PairSchedule::round(std::size_t index) const {
  PairBatch there;
  if (pattern == Pattern::ring) {
    // Both ways, the two links of a ring of two are one.
    const std::size_t links = both_ways && hosts == 2 ? 1 : hosts;
    for (std::size_t host = 0; host < links; ++host) there.push_back({host, (host + 1) % hosts});
    return {there};
  }
  if (pattern == Pattern::incast) {
    for (std::size_t host = 0; host < hosts; ++host) {
      if (host != receiver) there.push_back({host, receiver});
    }
    return {there};
  }
  there = pattern == Pattern::pairs ? halves(hosts, index) : tournament(hosts, index);
  if (both_ways) return {there};
  PairBatch back = there;
  for (HostPair& pair : back) std::swap(pair.sender, pair.receiver);
  return {there, back};
}

std::size_t PairSchedule::runs() const {
  std::size_t pairs = 0;
  for (std::size_t index = 0; index < rounds(); ++index) {
    for (const PairBatch& batch : round(index)) pairs += batch.size();
  }
  return both_ways ? 2 * pairs : pairs;
}

std::vector<PairBatch> keep_apart(std::span<const HostPair> pairs, std::size_t hosts) {
  std::vector<PairBatch> batches;
  std::vector<std::vector<bool>> taken;
  for (const HostPair& pair : pairs) {
    const auto has_room = [&](const std::vector<bool>& busy) {
      return pairs.size() > most_alone && !busy[pair.sender] && !busy[pair.receiver];
    };
    const auto index =
        static_cast<std::size_t>(std::ranges::find_if(taken, has_room) - taken.begin());
    if (index == batches.size()) {
      batches.emplace_back();
      taken.emplace_back(hosts);
    }
    batches[index].push_back(pair);
    taken[index][pair.sender] = taken[index][pair.receiver] = true;
  }
  return batches;
}

}  // namespace weir::fleet
