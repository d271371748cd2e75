#include "fleet/verdict/verdict.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <set>

namespace weir::fleet::verdict {
namespace {

/// The odds that chance may have of getting anything in a healthy fleet confirmed.
constexpr double false_blame = 0.003;
/// How often a real fault is taken to show in a run.
constexpr double fault_shows = 0.7;
/// With few cells, that none was spoilt says little. This stands for cells of which one was.
constexpr double unseen_cells = 20;

/// One moment of other traffic can spoil a whole pass.
constexpr int fewest_bad_passes = 2;

/// In one pass.
constexpr std::size_t checks_for_each_suspect = 3;
/// In one pass a host is in at most this many checks, or in a large fleet in half of its cells.
constexpr std::size_t most_checks_for_a_host = 12;

/// How often a healthy pair's run looks bad, in this fleet on this day.
double fluke_chance(const CellScores& scores, double flukes) {
  const Checks controls = scores.checks_of(scores.controls(), false);
  const double in_pattern = (flukes + 1) / (scores.grid().pattern_size() + unseen_cells);
  const double in_checks = static_cast<double>(controls.bad) /
                           (static_cast<double>(controls.bad + controls.good) + unseen_cells);
  return std::min(std::max(in_pattern, in_checks), fault_shows);
}

/// The other cells of a link's sender and of its receiver, which for round trips go either way.
std::array<std::vector<Index>, 2> cells_beside(const CellScores& scores, const GridCell& link) {
  const PairGrid& grid = scores.grid();
  std::array ends{grid.from(link.sender), grid.to(link.receiver)};
  if (scores.baseline().is_two_way()) {
    std::ranges::copy(grid.to(link.sender), std::back_inserter(ends[0]));
    std::ranges::copy(grid.from(link.receiver), std::back_inserter(ends[1]));
  }
  const auto is_an_end = [&](Index host) { return host == link.sender || host == link.receiver; };
  for (std::vector<Index>& cells : ends) {
    std::erase_if(cells, [&](Index cell) {
      return scores.is_bad(cell) ||
             (is_an_end(scores.cell(cell).sender) && is_an_end(scores.cell(cell).receiver));
    });
  }
  return ends;
}

/// That its hosts were well in the pattern is not enough: one may have broken since.
bool ends_are_still_well(const CellScores& scores, const Suspect& link) {
  return std::ranges::all_of(cells_beside(scores, scores.cell(link.cells.front())),
                             [&](const std::vector<Index>& cells) {
                               return cells.empty() || scores.checks_of(cells, false).good > 0;
                             });
}

class CheckPlan {
 public:
  explicit CheckPlan(const CellScores& scores)
      : scores_(scores), load_(scores.grid().host_count()) {}

  void add(Index sender, Index receiver) {
    if (sender == receiver || is_full(sender) || is_full(receiver)) return;
    if (!known_.insert({sender, receiver}).second) return;
    ++load_[sender];
    ++load_[receiver];
    pairs_.push_back({sender, receiver});
  }

  void add(Index cell) { add(scores_.cell(cell).sender, scores_.cell(cell).receiver); }

  /// Each end with two other hosts, which tells an end from the link; and those with each other,
  /// which tells the link from a boundary.
  void add_extra_cells(const GridCell& cell) {
    const Index by_sender = neighbour_of(cell.sender, cell.receiver, cell.sender);
    add_extra_cells(cell, by_sender, neighbour_of(cell.receiver, cell.sender, by_sender));
    // In a small rack, the only mate may have had a spoilt run.
    add_extra_cells(cell, away_from(cell.receiver, cell.sender, 1),
                    away_from(cell.sender, cell.receiver, 1));
  }

  void add_extra_cells(const GridCell& cell, Index by_sender, Index by_receiver) {
    for (const auto& [sender, receiver] : {std::pair{cell.sender, by_sender},
                                           {cell.sender, by_receiver},
                                           {by_sender, cell.receiver},
                                           {by_receiver, cell.receiver},
                                           {by_sender, by_receiver}}) {
      const PairGrid& grid = scores_.grid();
      if (grid.find(sender, receiver).value_or(grid.pattern_size()) >= grid.pattern_size()) {
        add(sender, receiver);
      }
    }
  }

  void add_a_good_cell_of_each_end(const GridCell& link) {
    for (const std::vector<Index>& cells : cells_beside(scores_, link)) {
      if (!cells.empty() && scores_.checks_of(cells, false).good == 0) add(cells.front());
    }
  }

  /// Two hosts that are well with each other are a rack, which one spoilt run must not hide.
  void add_cells_among_hosts(const std::vector<Suspect>& suspects) {
    std::map<Index, bool> senders;
    std::set<Index> receivers;
    for (const Suspect& one : suspects) {
      if (one.kind != SuspectKind::host) continue;
      for (const Index host : one.senders) senders[host] = one.is_confirmed;
      receivers.insert(one.receivers.begin(), one.receivers.end());
    }
    for (const auto& [sender, is_confirmed] : senders) {
      if (is_confirmed) continue;
      const auto [at, after] = receivers.equal_range(sender);
      if (at != receivers.begin()) add(sender, *std::prev(at));
      if (after != receivers.end()) add(sender, *after);
    }
  }

  std::vector<HostPair> take() { return std::move(pairs_); }

 private:
  [[nodiscard]] bool is_full(Index host) const {
    return load_[host] >= std::max(most_checks_for_a_host, scores_.grid().from(host).size() / 2);
  }

  [[nodiscard]] bool was_healthy(Index host) const {
    const auto was_bad = [&](Index cell) {
      return cell < scores_.grid().pattern_size() && scores_.score(cell).as_link > 1;
    };
    return std::ranges::none_of(scores_.grid().from(host), was_bad) &&
           std::ranges::none_of(scores_.grid().to(host), was_bad);
  }

  [[nodiscard]] bool were_well(Index host, Index other) const {
    const PairGrid& grid = scores_.grid();
    const auto was_well = [&](std::optional<Index> cell) {
      return cell && *cell < grid.pattern_size() && scores_.score(*cell).as_link <= 1;
    };
    return was_well(grid.find(host, other)) || was_well(grid.find(other, host));
  }

  /// So many places from `host` in the list, which mostly goes rack by rack, on the far side from
  /// `partner`.
  [[nodiscard]] Index away_from(Index partner, Index host, std::size_t places) const {
    const std::size_t count = scores_.grid().host_count();
    const std::size_t to_partner = (partner + count - host) % count;
    return static_cast<Index>((host + places * (2 * to_partner <= count ? count - 1 : 1)) % count);
  }

  /// The nearest healthy host that way. Failing that, any third host; or else the host itself.
  [[nodiscard]] Index neighbour_of(Index host, Index partner, Index taken) const {
    constexpr std::size_t furthest = 64;
    Index fallback = host;
    for (std::size_t away = 1; away < std::min(scores_.grid().host_count(), furthest); ++away) {
      const Index other = away_from(partner, host, away);
      if (other == partner || other == taken) continue;
      if (was_healthy(other) || (away == 1 && were_well(host, other))) return other;
      if (fallback == host) fallback = other;
    }
    return fallback;
  }

  const CellScores& scores_;
  std::vector<std::size_t> load_;
  std::set<HostPair> known_;
  std::vector<HostPair> pairs_;
};

}  // namespace

std::vector<Suspect> confirm_suspects(const CellScores& scores) {
  // With no pair measured there are no peers to be worse than.
  if (scores.baseline().tiers() == nullptr) return {};
  Suspects suspects = find_suspects(scores);
  // Wald's test: each run multiplies the odds of a fault against a fluke.
  const double chance = fluke_chance(scores, suspects.flukes);
  const double for_a_bad_run = std::log(fault_shows / chance);
  const double for_a_good_run = std::log((1 - fault_shows) / (1 - chance));
  const double needed = std::log(scores.grid().pattern_size() / false_blame);
  for (Suspect& suspect : suspects.standing) {
    const auto [bad, good, bad_passes] = suspect.checks;
    const bool began_well = suspect.cells.size() == 1 && scores.went_bad(suspect.cells.front());
    const double odds = static_cast<double>(bad) * for_a_bad_run +
                        static_cast<double>(good) * for_a_good_run +
                        (began_well ? for_a_good_run : for_a_bad_run);
    suspect.is_confirmed =
        std::popcount(bad_passes) >= fewest_bad_passes && odds >= needed &&
        (suspect.cells.size() == 1 || bad > 2 * good) &&
        (suspect.kind != SuspectKind::link || ends_are_still_well(scores, suspect));
  }
  return std::move(suspects.standing);
}

std::vector<HostPair> plan_checks(const CellScores& scores, const std::vector<Suspect>& suspects,
                                  std::uint32_t pass) {
  if (pass > max_passes || std::ranges::all_of(suspects, &Suspect::is_confirmed)) return {};
  CheckPlan plan{scores};
  for (const Index control : scores.controls()) plan.add(control);
  if (scores.grid().density() == 1) plan.add_cells_among_hosts(suspects);
  for (const Suspect& suspect : suspects) {
    if (suspect.is_confirmed) continue;
    if (suspect.kind == SuspectKind::link && suspect.checks.bad > 0) {
      plan.add_a_good_cell_of_each_end(scores.cell(suspect.cells.front()));
    }
    const std::size_t count = std::min(suspect.cells.size(), checks_for_each_suspect);
    for (std::size_t at = 0; at < count; ++at) {
      // Other partners in each pass, from the first half: those after may be another's fault.
      const std::size_t own = std::max(count, (suspect.cells.size() + 1) / 2);
      const Index cell = suspect.cells[(at * own / count + pass) % own];
      plan.add(cell);
      if (cell < scores.grid().pattern_size() && scores.grid().density() < 1) {
        plan.add_extra_cells(scores.cell(cell));
      }
    }
  }
  return plan.take();
}

}  // namespace weir::fleet::verdict
