#include "fleet/verdict/levels.hpp"

#include <algorithm>
#include <map>
#include <random>

#include "core/median_of.hpp"

namespace weir::fleet::verdict {
namespace {

/// So many give the spread to 1%.
constexpr std::size_t sample_size = 20'000;
/// With fewer costs there is no cluster, and the best stands for the healthy.
constexpr std::size_t fewest_for_a_cluster = 6;
/// With fewer, the spread may be far too low, so a difference must be larger by `doubt`.
constexpr std::size_t fewest_for_a_spread = 12;
constexpr double doubt = 0.125;
/// Of a normal distribution, in standard deviations: its median deviation, and its densest 40%.
constexpr double median_deviation = 0.6745;
constexpr double densest_width = 1.049;
/// In standard deviations: the least margin, however few things are tested.
constexpr double least_reach = 4;
/// Groups show only where most pairs were measured.
constexpr double least_density_for_groups = 0.75;

using PartnerLists = std::vector<std::vector<Index>>;

/// For each host, those with which it is fast: both ways, and at least one way.
std::pair<PartnerLists, PartnerLists> fast_partners(const PairGrid& grid,
                                                    std::span<const float> costs, double bound) {
  PartnerLists both(grid.host_count());
  PartnerLists either(grid.host_count());
  for (Index at = 0; at < costs.size(); ++at) {
    if (!(costs[at] < bound)) continue;
    const auto [sender, receiver, row] = grid.cells()[at];
    const std::optional<Index> back = grid.find(receiver, sender);
    const bool is_mutual = back && costs[*back] < bound;
    either[sender].push_back(receiver);
    if (is_mutual) {
      both[sender].push_back(receiver);
    } else {
      either[receiver].push_back(sender);
    }
  }
  return {std::move(both), std::move(either)};
}

/// The seed and its partners vote; a host that most of them have as a partner is a member. So a
/// spoilt measurement neither splits a group nor joins two.
std::vector<Index> group_around(Index seed, const PartnerLists& partners,
                                const std::vector<Index>& group) {
  std::vector<Index> voters = partners[seed];
  voters.push_back(seed);
  std::vector<std::size_t> votes(partners.size());
  for (const Index voter : voters) {
    ++votes[voter];
    for (const Index partner : partners[voter]) ++votes[partner];
  }
  std::vector<Index> members;
  for (Index host = 0; host < votes.size(); ++host) {
    if (group[host] == 0 && 2 * votes[host] > voters.size()) members.push_back(host);
  }
  return members;
}

/// Numbers the groups from 1, and gives their sizes.
std::vector<std::size_t> find_groups(const PairGrid& grid, std::span<const float> costs,
                                     double bound, std::vector<Index>& group) {
  const auto [both, either] = fast_partners(grid, costs, bound);
  std::vector<std::size_t> sizes{0};
  for (Index seed = 0; seed < grid.host_count(); ++seed) {
    if (group[seed] != 0 || both[seed].empty()) continue;
    const std::vector<Index> members = group_around(seed, both, group);
    if (members.size() < 2) continue;
    for (const Index member : members) group[member] = static_cast<Index>(sizes.size());
    sizes.push_back(members.size());
  }
  // A host that is slow one way still belongs with those that it is fast with the other way.
  const std::vector<Index> founders = group;
  for (Index host = 0; host < grid.host_count(); ++host) {
    if (group[host] != 0) continue;
    std::map<Index, std::size_t> ties;
    for (const Index partner : either[host]) ++ties[founders[partner]];
    std::erase_if(ties, [&](const auto& tie) {
      return tie.first == 0 || 2 * tie.second <= sizes[tie.first];
    });
    if (ties.size() == 1) group[host] = ties.begin()->first;
  }
  return sizes;
}

}  // namespace

double CostLevel::margin(std::size_t count) const {
  // The greatest of n normal values is near sqrt(2 ln n), and very seldom 1 past that.
  const double reach = std::sqrt(2 * std::log(std::max(static_cast<double>(count), 1.0))) + 1;
  return std::max(effect, std::max(reach, least_reach) * spread);
}

CostLevel level_of(std::vector<double> costs, double effect) {
  if (costs.size() > sample_size) {
    std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): one input, one verdict.
    for (std::size_t at = 0; at < sample_size; ++at) {
      std::swap(costs[at], costs[at + random() % (costs.size() - at)]);
    }
    costs.resize(sample_size);
  }
  std::ranges::sort(costs);
  if (costs.size() < fewest_for_a_cluster) return {costs.front(), 0, effect + 2 * doubt};
  if (costs.size() < fewest_for_a_spread) effect += doubt;
  const std::size_t reach = costs.size() * 2 / 5;
  std::size_t densest = 0;
  const auto width_at = [&](std::size_t first) { return costs[first + reach] - costs[first]; };
  for (std::size_t first = 1; first + reach < costs.size(); ++first) {
    if (width_at(first) < width_at(densest)) densest = first;
  }
  CostLevel level{costs[densest + reach / 2], width_at(densest) / densest_width, effect};
  // The densest part of a small sample is narrow by luck, so the cluster is widened until it fits.
  for (int step = 0; step < 3; ++step) {
    const double radius = level.margin(1);
    std::vector<double> near(std::ranges::lower_bound(costs, level.centre - radius),
                             std::ranges::upper_bound(costs, level.centre + radius));
    level.centre = median(near);
    for (double& cost : near) cost = std::abs(cost - level.centre);
    level.spread = median_of(std::move(near)) / median_deviation;
  }
  return level;
}

Tiers::Tiers(const PairGrid& grid, std::span<const float> costs, double effect) {
  const auto is_known = [](float cost) { return !std::isnan(cost); };
  std::vector<double> known;
  std::ranges::copy_if(costs, std::back_inserter(known), is_known);
  const CostLevel usual = level_of(std::move(known), effect);
  levels_ = {usual};
  if (grid.density() < least_density_for_groups) return;
  const double bound = usual.centre - usual.margin(1);
  group_.resize(grid.host_count());
  const std::vector<std::size_t> sizes = find_groups(grid, costs, bound, group_);
  if (sizes.size() == 1) return;
  std::vector<std::vector<double>> by_tier(sizes.size());
  for (Index at = 0; at < costs.size(); ++at) {
    const std::size_t tier = tier_of(grid.cells()[at].sender, grid.cells()[at].receiver);
    if (tier > 0 ? costs[at] < bound : is_known(costs[at])) by_tier[tier].push_back(costs[at]);
  }
  levels_.clear();
  for (const std::vector<double>& tier : by_tier) {
    levels_.push_back(tier.empty() ? usual : level_of(tier, effect));
    // Its own cells were chosen for being fast, which hides their spread.
    levels_.back().spread = std::max(levels_.back().spread, levels_.front().spread);
  }
  // One group of most hosts is no rack: it is the healthy ones, whose cells were outnumbered.
  if (sizes.size() == 2 && 2 * members_of(1).size() > grid.host_count()) {
    levels_.erase(levels_.begin());
    group_.clear();
  }
}

std::vector<Index> Tiers::members_of(std::size_t group) const {
  std::vector<Index> members;
  for (Index host = 0; host < group_.size(); ++host) {
    if (group_[host] == group) members.push_back(host);
  }
  return members;
}

}  // namespace weir::fleet::verdict
