#include "fleet/verdict/suspects.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/median_of.hpp"

namespace weir::fleet::verdict {
namespace {

/// For each end of a cell. A few are enough to vote, and keep the search linear in the cells.
constexpr std::size_t peer_count = 3;

/// Of cells that are bad in the same way.
class BlockSearch {
 public:
  BlockSearch(const CellScores& scores, const std::vector<Index>& cells)
      : scores_(&scores),
        is_open_(scores.grid().cells().size()),
        senders_to_(scores.grid().host_count()),
        receivers_of_(scores.grid().host_count()) {
    for (const Index index : cells) {
      const GridCell& cell = scores.cell(index);
      is_open_[index] = true;
      senders_to_[cell.receiver].push_back(cell.sender);
      receivers_of_[cell.sender].push_back(cell.receiver);
    }
    for (std::vector<Index>& hosts : senders_to_) std::ranges::sort(hosts);
    for (std::vector<Index>& hosts : receivers_of_) std::ranges::sort(hosts);
  }

  /// If the cell is in a block, the usual score there.
  [[nodiscard]] std::optional<float> score_around(Index index) const {
    const GridCell& cell = scores_->cell(index);
    const float well = std::min(scores_->score(index).as_host / 2, 1.0F);
    const std::vector<Index> receivers = peers_of(cell.receiver, receivers_of_[cell.sender], well);
    if (receivers.empty()) return std::nullopt;
    std::size_t measured = 0;
    std::vector<double> alike;
    for (const Index sender : peers_of(cell.sender, senders_to_[cell.receiver], well)) {
      for (const Index receiver : receivers) {
        const std::optional<Index> other = scores_->grid().find(sender, receiver);
        if (!other) continue;
        ++measured;
        if (is_open_[*other]) alike.push_back(scores_->score(*other).as_link);
      }
    }
    if (2 * alike.size() <= measured) return std::nullopt;
    return static_cast<float>(median_of(std::move(alike)));
  }

 private:
  /// A few of `others` with which the host's score is below `well`.
  [[nodiscard]] std::vector<Index> peers_of(Index host, const std::vector<Index>& others,
                                            float well) const {
    std::vector<Index> peers;
    const auto is_well = [&](Index sender, Index receiver) {
      const std::optional<Index> cell = scores_->grid().find(sender, receiver);
      return cell && (!scores_->is_weak(*cell) || scores_->score(*cell).as_host < well);
    };
    // Its neighbours in the list of hosts are the likeliest.
    const auto place =
        static_cast<std::size_t>(std::ranges::lower_bound(others, host) - others.begin());
    const std::size_t first = place - std::min(place, peer_count);
    for (std::size_t at = 0; at < others.size() && peers.size() < peer_count; ++at) {
      const Index other = others[(first + at) % others.size()];
      if (is_well(host, other) || is_well(other, host)) peers.push_back(other);
    }
    return peers;
  }

  const CellScores* scores_;
  std::vector<bool> is_open_;
  std::vector<std::vector<Index>> senders_to_;
  std::vector<std::vector<Index>> receivers_of_;
};

/// Cells that share a sender or a receiver are of one block.
void add_connected(const CellScores& scores, const std::vector<Index>& cells, SuspectKind kind,
                   std::vector<Suspect>& blocks) {
  const std::size_t hosts = scores.grid().host_count();
  std::vector<std::size_t> parent(2 * hosts);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root_of = [&](std::size_t end) {
    while (parent[end] != end) end = parent[end] = parent[parent[end]];
    return end;
  };
  std::vector<bool> is_used(2 * hosts);
  for (const Index index : cells) {
    const GridCell& cell = scores.cell(index);
    parent[root_of(cell.sender)] = root_of(hosts + cell.receiver);
    is_used[cell.sender] = is_used[hosts + cell.receiver] = true;
  }
  std::map<std::size_t, Suspect> found;
  for (const Index index : cells) found[root_of(scores.cell(index).sender)].cells.push_back(index);
  for (Index host = 0; host < hosts; ++host) {
    if (is_used[host]) found[root_of(host)].senders.push_back(host);
    if (is_used[hosts + host]) found[root_of(hosts + host)].receivers.push_back(host);
  }
  for (auto& [root, block] : found) {
    block.kind = kind;
    blocks.push_back(std::move(block));
  }
}

}  // namespace

Blocks find_blocks(const CellScores& scores, const std::vector<Index>& open) {
  Blocks blocks;
  for (const bool of_speed : {false, true}) {
    std::vector<Index> cells = open;
    std::erase_if(cells,
                  [&](Index cell) { return scores.settled(cell).is_of_speed() != of_speed; });
    const BlockSearch search{scores, cells};
    std::vector<Index> inside;
    for (const Index cell : cells) {
      const auto around = scores.is_bad(cell) ? search.score_around(cell) : std::nullopt;
      if (around && of_speed && scores.score(cell).as_link > *around + 1) {
        blocks.beyond[cell] = *around;
      } else if (around) {
        inside.push_back(cell);
      }
    }
    add_connected(scores, inside, of_speed ? SuspectKind::boundary : SuspectKind::block,
                  blocks.suspects);
  }
  return blocks;
}

}  // namespace weir::fleet::verdict
