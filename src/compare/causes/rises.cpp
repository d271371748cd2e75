#include "compare/causes/rises.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace weir::compare::causes {
namespace {

/// In standard errors. Of ten busy functions that did not change, one in 15 profiles has one
/// listed.
constexpr double standing_out = 2.5;
constexpr double beyond_doubt = 5;
constexpr double least_share_of_change = 0.05;

struct ShareEstimate {
  double mean = 0;
  double variance = 0;
};

/// Processes differ by more than their samples' own noise, but a few of them can agree by chance.
ShareEstimate share_of(const SideProfile& side, const std::string& name) {
  const auto found = side.functions.find(name);
  if (found == side.functions.end()) return {};
  const std::vector<double>& shares = found->second.shares;
  const auto count = static_cast<double>(shares.size());
  const double mean = std::reduce(shares.begin(), shares.end()) / count;
  double squares = 0;
  for (const double share : shares) squares += (share - mean) * (share - mean);
  return {mean, std::max(mean * (1 - mean) / static_cast<double>(side.samples),
                         squares / std::max(count - 1, 1.0) / count)};
}

}  // namespace

std::vector<Rise> rises_in(const Both<SideProfile>& sides, double growth) {
  std::vector<Rise> rises;
  if (sides[0].processes() == 0) return rises;
  for (const auto& [name, function] : sides[1].functions) {
    const ShareEstimate before = share_of(sides[0], name);
    const ShareEstimate after = share_of(sides[1], name);
    const Rise rise{name,
                    {before.mean, after.mean * growth},
                    std::sqrt(std::max(before.variance + after.variance * growth * growth, 0.0))};
    if (rise.size() > std::max(standing_out * rise.error, least_share_of_change * (growth - 1))) {
      rises.push_back(rise);
    }
  }
  std::ranges::stable_sort(rises, std::greater{}, &Rise::size);
  return rises;
}

bool are_clear(const std::vector<Rise>& rises, double growth) {
  double sure = 0;
  for (const Rise& rise : rises) sure += rise.size() > beyond_doubt * rise.error ? rise.size() : 0;
  return sure > (growth - 1) / 2;
}

}  // namespace weir::compare::causes
