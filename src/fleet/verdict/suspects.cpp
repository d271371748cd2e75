#include "fleet/verdict/suspects.hpp"

#include <algorithm>
#include <functional>
#include <map>

namespace weir::fleet::verdict {
namespace {

/// A host is a suspect if this share of its cells is weak; and half are past a host's margin, or
/// the second share, and at least two, past a link's.
constexpr double weak_share_of_a_bad_host = 0.75;
constexpr double bad_share_of_a_bad_host = 0.25;
/// A cell with less than a third of the median score does not share the fault of the others.
constexpr float median_to_least_score = 3;
/// One good cell with a fellow candidate outweighs this many bad ones, since the hosts of other
/// groups that are cut off are candidates too, and may be many more.
constexpr std::size_t bad_cells_for_each_good = 64;
/// Bad links are a host's doing if it has this many (twice that for round trips, which count both
/// ways), and more than scattered faults give it: one cell in so many, and a multiple of the
/// average.
constexpr std::size_t fewest_bad_links = 4;
constexpr std::size_t cells_for_each_bad_link = 20;
constexpr std::size_t times_the_average_host = 5;

bool reaches(auto count, double share, std::size_t all) {
  return static_cast<double>(count) >= share * static_cast<double>(all);
}

/// A host's sending or its receiving. Bare round trips need both, and a host has one side.
struct HostSide {
  Index host = 0;
  bool sends = false;
  bool receives = false;
};

/// The worst first; equal ones keep their order.
using Candidates = std::multimap<double, HostSide, std::greater<>>;

class SuspectSearch {
 public:
  explicit SuspectSearch(const CellScores& scores)
      : scores_(scores),
        grid_(scores.grid()),
        is_two_way_(scores.baseline().is_two_way()),
        is_explained_(grid_.cells().size()) {
    for (Index host = 0; host < grid_.host_count(); ++host) {
      sides_.push_back({host, true, is_two_way_});
      if (!is_two_way_) sides_.push_back({host, false, true});
    }
  }

  Suspects run() {
    find_hosts();
    find_hosts_that_went_bad();
    Blocks blocks = find_blocks(scores_, open_cells(&CellScores::is_weak));
    for (Suspect& block : blocks.suspects) {
      if (block.cells.front() < grid_.pattern_size()) consider(std::move(block));
    }
    find_hosts_with_many_bad_links(blocks.beyond);
    find_links(blocks.beyond);
    return std::move(found_);
  }

 private:
  [[nodiscard]] Index partner_in(Index cell, const HostSide& side) const {
    const GridCell& ends = scores_.cell(cell);
    return ends.sender == side.host ? ends.receiver : ends.sender;
  }

  [[nodiscard]] std::vector<Index> all_cells_of(const HostSide& side) const {
    std::vector<Index> cells;
    if (side.sends) cells = grid_.from(side.host);
    if (side.receives) std::ranges::copy(grid_.to(side.host), std::back_inserter(cells));
    return cells;
  }

  [[nodiscard]] std::vector<Index> unexplained(std::vector<Index> cells) const {
    std::erase_if(cells, [&](Index cell) { return is_explained_[cell]; });
    return cells;
  }

  [[nodiscard]] std::vector<Index> open_cells(bool (CellScores::*counts)(Index) const) const {
    std::vector<Index> open;
    for (Index cell = 0; cell < is_explained_.size(); ++cell) {
      if ((scores_.*counts)(cell) && !is_explained_[cell]) open.push_back(cell);
    }
    return open;
  }

  [[nodiscard]] float least_score_among(std::vector<Index> cells) const {
    const float median = scores_.score(scores_.median_cell(std::move(cells))).as_host;
    return std::min(median / median_to_least_score, 1.0F);
  }

  /// Where few pairs are measured, that one may be all that shows of the host's rack.
  [[nodiscard]] bool is_well_with_a_neighbour(const std::vector<Index>& cells,
                                              const HostSide& side) const {
    return std::ranges::any_of(cells, [&](Index cell) {
      const Index partner = partner_in(cell, side);
      const Checks checks = scores_.checks_of({&cell, 1}, true);
      return std::max(partner, side.host) - std::min(partner, side.host) == 1 && checks.good > 0 &&
             checks.good >= checks.bad && !scores_.is_weak(cell);
    });
  }

  /// The share of the cells that are weak, if they speak against the side; else 0.
  [[nodiscard]] double weak_share_in(const std::vector<Index>& cells, const HostSide& side) const {
    const auto is_weak = [&](Index cell) { return scores_.is_weak(cell); };
    if (cells.empty() ||
        !reaches(std::ranges::count_if(cells, is_weak), weak_share_of_a_bad_host, cells.size())) {
      return 0;
    }
    if (grid_.density() < 1 && is_well_with_a_neighbour(cells, side)) return 0;
    const float least = least_score_among(cells);
    std::size_t weak = 0;
    std::size_t past_margin = 0;
    std::size_t bad = 0;
    bool is_in_pattern = false;
    for (const Index cell : cells) {
      if (!is_weak(cell) || scores_.score(cell).as_host < least) continue;
      ++weak;
      if (scores_.score(cell).as_host > 1) ++past_margin;
      if (scores_.is_bad(cell)) ++bad;
      is_in_pattern = is_in_pattern || cell < grid_.pattern_size();
    }
    const std::size_t all = cells.size();
    const bool stands_out =
        2 * past_margin >= all || (bad >= 2 && reaches(bad, bad_share_of_a_bad_host, all));
    if (!is_in_pattern || !reaches(weak, weak_share_of_a_bad_host, all) || !stands_out) return 0;
    const bool has_two_partners = std::ranges::any_of(
        cells, [&](Index cell) { return partner_in(cell, side) != partner_in(cells[0], side); });
    return has_two_partners ? static_cast<double>(weak) / static_cast<double>(all) : 0;
  }

  /// A host that is slower than its rack may still be as fast as the way out of it.
  [[nodiscard]] double weak_share_of(const HostSide& side) const {
    std::vector<Index> cells = unexplained(all_cells_of(side));
    const double in_all = weak_share_in(cells, side);
    const Tiers* tiers = scores_.baseline().tiers();
    if (in_all > 0 || tiers == nullptr || tiers->levels().size() == 1) return in_all;
    std::erase_if(
        cells, [&](Index cell) { return tiers->tier_of(side.host, partner_in(cell, side)) == 0; });
    return weak_share_in(cells, side);
  }

  /// Hosts that are cut off together look bad, but are well with each other.
  [[nodiscard]] bool is_well_with_candidates(const HostSide& side,
                                             const Candidates& candidates) const {
    const float least = std::max(least_score_among(unexplained(all_cells_of(side))), weak_score);
    std::size_t good = 0;
    std::size_t bad = 0;
    const auto weigh = [&](Index sender, Index receiver) {
      const std::optional<Index> cell = grid_.find(sender, receiver);
      if (cell) ++(scores_.is_weak(*cell) && scores_.score(*cell).as_host > least ? bad : good);
    };
    for (const auto& [share, other] : candidates) {
      if (side.sends && other.receives) weigh(side.host, other.host);
      if (side.receives && other.sends) weigh(other.host, side.host);
    }
    return bad_cells_for_each_good * good > bad;
  }

  void find_hosts() {
    Candidates candidates;
    for (const HostSide& side : sides_) {
      if (const double share = weak_share_of(side); share > 0) candidates.emplace(share, side);
    }
    for (const auto& [share, side] : candidates) {
      // Those before it may have explained its cells.
      if (weak_share_of(side) == 0 || is_well_with_candidates(side, candidates)) continue;
      consider_host(side, &CellScores::is_weak);
    }
  }

  /// One that broke during the job has good cells from before, but no good check.
  void find_hosts_that_went_bad() {
    const auto is_bad = [&](Index cell) { return scores_.is_bad(cell); };
    const auto has_broken = [&](const HostSide& side, const std::vector<Index>& cells) {
      const auto late =
          std::ranges::find_if(cells, [&](Index cell) { return scores_.went_bad(cell); });
      return late != cells.end() && scores_.checks_of(cells, false).good == 0 &&
             std::ranges::any_of(cells, [&](Index cell) {
               return is_bad(cell) && partner_in(cell, side) != partner_in(*late, side) &&
                      (scores_.score(cell).symptoms & scores_.score(*late).symptoms) != 0;
             });
    };
    std::multimap<std::ptrdiff_t, HostSide, std::greater<>> ranked;
    for (const HostSide& side : sides_) {
      const std::vector<Index> cells = unexplained(all_cells_of(side));
      if (has_broken(side, cells)) ranked.emplace(std::ranges::count_if(cells, is_bad), side);
    }
    for (const auto& [bad, side] : ranked) {
      if (has_broken(side, unexplained(all_cells_of(side))))
        consider_host(side, &CellScores::is_bad);
    }
  }

  /// The cells `beyond` a boundary would fail any check of a host, since the boundary is slow.
  void find_hosts_with_many_bad_links(const std::unordered_map<Index, float>& beyond) {
    const std::size_t open = open_cells(&CellScores::is_bad).size();
    const std::size_t usual =
        (is_two_way_ ? 2 : 1) * open / std::max<std::size_t>(grid_.host_count(), 1);
    const std::size_t fewest = (is_two_way_ ? 2 : 1) * fewest_bad_links;
    if (open < fewest) return;
    for (const HostSide& side : sides_) {
      const std::vector<Index> cells = unexplained(all_cells_of(side));
      const auto bad = static_cast<std::size_t>(std::ranges::count_if(cells, [&](Index cell) {
        return cell < grid_.pattern_size() && scores_.is_bad(cell) && !beyond.contains(cell);
      }));
      if (bad >= std::max({fewest, cells.size() / cells_for_each_bad_link,
                           times_the_average_host * usual}))
        consider_host(side, &CellScores::is_bad);
    }
  }

  void consider_host(const HostSide& side, bool (CellScores::*counts)(Index) const) {
    Suspect host{SuspectKind::host, all_cells_of(side)};
    if (side.sends) host.senders = {side.host};
    if (side.receives) host.receivers = {side.host};
    host.of_cells = host.cells.size();
    std::erase_if(host.cells, [&](Index cell) { return !(scores_.*counts)(cell); });
    // What makes a host slow does not cut one of its links.
    const auto has_failed = [&](Index cell) { return scores_.score(cell).has(failed); };
    if (2 * std::ranges::count_if(host.cells, has_failed) < std::ssize(host.cells)) {
      std::erase_if(host.cells, has_failed);
    }
    // The cells of other suspects come last, and are the last to be checked.
    std::stable_partition(host.cells.begin(), host.cells.end(),
                          [&](Index cell) { return !is_explained_[cell]; });
    consider(std::move(host));
  }

  /// Of a suspect with many cells.
  void consider(Suspect suspect) {
    const std::vector<Index> own = unexplained(suspect.cells);
    suspect.checks = scores_.checks_of(own, true);
    const bool is_cleared = scores_.clears(suspect.checks);
    for (const Index cell : own) {
      // What passed took its cells with it, unless one of them is still bad.
      is_explained_[cell] = !is_cleared || scores_.checks_of({&cell, 1}, false).bad == 0;
    }
    if (!is_cleared) found_.standing.push_back(std::move(suspect));
  }

  [[nodiscard]] bool is_well_elsewhere(Index host, bool sends, Index partner) const {
    const HostSide side{host, sends || is_two_way_, !sends || is_two_way_};
    const auto is_well = [&](Index cell) {
      return partner_in(cell, side) != partner && scores_.settled(cell).as_host < 1;
    };
    return (side.sends && std::ranges::any_of(grid_.from(host), is_well)) ||
           (side.receives && std::ranges::any_of(grid_.to(host), is_well));
  }

  void find_links(const std::unordered_map<Index, float>& beyond) {
    double stood_out = 0;
    Checks all;
    for (Index cell = 0; cell < grid_.pattern_size(); ++cell) {
      if (scores_.score(cell).as_link <= 1 || is_explained_[cell]) continue;
      const auto across = beyond.find(cell);
      const Checks checks =
          scores_.checks_of({&cell, 1}, false, across != beyond.end() ? across->second : 0);
      ++stood_out;
      all.bad += checks.bad;
      all.good += checks.good;
      if (scores_.clears(checks)) continue;
      const auto [sender, receiver, row] = scores_.cell(cell);
      const bool is_link =
          is_well_elsewhere(sender, true, receiver) && is_well_elsewhere(receiver, false, sender);
      found_.standing.push_back({is_link ? SuspectKind::link : SuspectKind::path,
                                 {cell},
                                 {sender},
                                 {receiver},
                                 1,
                                 checks});
    }
    if (all.good == 0) return;
    found_.flukes =
        stood_out * static_cast<double>(all.good) / static_cast<double>(all.good + all.bad);
  }

  const CellScores& scores_;
  const PairGrid& grid_;
  bool is_two_way_;
  std::vector<HostSide> sides_;
  std::vector<bool> is_explained_;
  Suspects found_;
};

}  // namespace

Suspects find_suspects(const CellScores& scores) { return SuspectSearch{scores}.run(); }

}  // namespace weir::fleet::verdict
