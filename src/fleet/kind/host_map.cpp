// From a fleet's pairs to its map. A cell shows the worst of its first measurements.

#include <algorithm>
#include <map>
#include <unordered_map>

#include <fmt/core.h>

#include "fleet/kind/figures.hpp"
#include "report/lookup.hpp"

namespace weir::report {
namespace {

using State = HostMap::State;

/// Past this many, neighbouring hosts share a row, since the page grows with the square.
constexpr std::size_t max_side = 1024;
constexpr std::size_t max_remarks = 20'000;
constexpr std::size_t max_remark_bytes = 400;

struct Grid {
  explicit Grid(std::size_t hosts)
      : step(std::max<std::size_t>((hosts + max_side - 1) / max_side, 1)),
        side((hosts + step - 1) / step) {}

  [[nodiscard]] std::size_t cell(std::size_t sender, std::size_t receiver) const {
    return sender / step * side + receiver / step;
  }

  std::size_t step;
  std::size_t side;
};

struct Shown {
  std::string_view title;
  Unit unit;
  double (*figure_of)(const PairRow&);
  /// The symptom of a finding that it shows.
  std::string_view symptom;
};

constexpr std::array<Shown, 5> shown{
    {{"Received", Unit::bit_rate, [](const PairRow& row) { return row[PairFigure::bit_rate]; },
      "slow"},
     {"Round trip p50", Unit::nanoseconds,
      [](const PairRow& row) { return row[PairFigure::rtt_p50]; }, "slow"},
     {"Round trip p99", Unit::nanoseconds,
      [](const PairRow& row) { return row[PairFigure::rtt_p99]; }, "tail"},
     {"Lost", Unit::percent, [](const PairRow& row) { return row.lost_percent(); }, "loss"},
     {"Retransmitted", Unit::count,
      [](const PairRow& row) { return row[PairFigure::retransmitted]; }, "retransmissions"}}};

/// As it is printed, so that cells that print alike share a level.
double rounded(double figure, Unit unit) {
  if (!(figure > 0) || unit == Unit::count || (unit == Unit::percent && figure > 99.9)) {
    return figure;
  }
  const double digit = std::pow(10, std::floor(std::log10(figure)) - 2);
  return std::round(figure / digit) * digit;
}

/// The ends of the scale are never so near that noise fills it, nor so far that one cell does.
std::pair<double, double> ends_of(double best, double typical, double worst, Unit unit) {
  if (unit == Unit::bit_rate) return {best, std::clamp(worst, typical / 3, typical / 2)};
  if (unit == Unit::percent) return {0, std::clamp(worst, 1.0, std::max(5.0, 2 * typical))};
  if (unit == Unit::count) return {0, std::max({worst, 10.0, 2 * typical})};
  return {best, std::clamp(worst, 2 * typical, 5 * typical)};
}

std::optional<HostMap::Layer> layer_of(const Shown& what, const PairTable& pairs, Grid grid) {
  const bool more_is_worse = what.unit != Unit::bit_rate;
  std::vector<double> figures(grid.side * grid.side, NAN);
  for (const PairRow& row : pairs.rows()) {
    const double figure = what.figure_of(row);
    if (row.pass > 0 || !(figure >= 0 && figure < 1e18) || !pairs.crosses_a_link(row)) continue;
    double& cell = figures[grid.cell(row.sender, row.receiver)];
    cell = more_is_worse ? std::fmax(cell, figure) : std::fmin(cell, figure);
  }
  // First how many cells have each figure, and then its code.
  std::unordered_map<double, std::size_t> distinct;
  std::size_t count = 0;
  for (double& figure : figures) {
    if (std::isnan(figure)) continue;
    ++distinct[figure = rounded(figure, what.unit)];
    ++count;
  }
  std::vector<std::pair<double, std::size_t>> levels(distinct.begin(), distinct.end());
  std::ranges::sort(levels);
  if (levels.empty() || (more_is_worse && levels.back().first == 0)) return std::nullopt;
  if (!more_is_worse) std::ranges::reverse(levels);
  auto typical = levels.begin();
  for (std::size_t seen = typical->second; 2 * seen < count; seen += typical->second) ++typical;
  const auto [best, worst] =
      ends_of(levels.front().first, typical->first, levels.back().first, what.unit);
  HostMap::Layer layer{std::string{what.title}, format(best, what.unit), format(worst, what.unit)};
  for (const auto& [figure, cells] : levels) {
    if (layer.levels.size() + 1 < UINT16_MAX) {
      const double badness = best == worst ? 0 : (figure - best) / (worst - best);
      layer.levels.push_back({format(figure, what.unit), std::clamp(badness, 0.0, 1.0)});
    } else {
      layer.levels.back().text = "over " + layer.levels[layer.levels.size() - 2].text;
    }
    distinct[figure] = layer.levels.size();
  }
  layer.cells.resize(figures.size());
  std::ranges::transform(figures, layer.cells.begin(), [&](double figure) {
    return static_cast<std::uint16_t>(std::isnan(figure) ? 0 : distinct[figure]);
  });
  return layer;
}

std::string outcome_of(const PairRow& row, const PairTable& pairs) {
  if (row.is_dead()) return "failed";
  std::string text =
      format(row.main_figure(), pairs.is_latency() ? Unit::nanoseconds : Unit::bit_rate);
  if (row.lost_percent() > 0)
    text += " with " + format(row.lost_percent(), Unit::percent) + " lost";
  if (const double resent = row[PairFigure::retransmitted]; resent > 0) {
    text += " with " + format(resent, Unit::count) + " retransmitted";
  }
  return text;
}

void add_states(HostMap& map, const PairTable& pairs, Grid grid) {
  map.states.resize(grid.side * grid.side);
  std::map<std::size_t, std::string> remarks;
  const auto remark = [&](std::size_t cell, auto text) {
    if (remarks.size() == max_remarks && !remarks.contains(cell)) return;
    std::string& known = remarks[cell];
    if (known.size() < max_remark_bytes) known += (known.empty() ? "" : " ") + text();
  };
  for (const PairRow& row : pairs.rows()) {
    const std::size_t cell = grid.cell(row.sender, row.receiver);
    State& state = map.states[cell];
    if (row.pass > 0) {
      remark(cell, [&] { return fmt::format("Check {}: {}.", row.pass, outcome_of(row, pairs)); });
    } else if (!pairs.crosses_a_link(row)) {
      if (grid.step == 1) state = State::same_host;
      if (grid.step == 1) remark(cell, [&] { return outcome_of(row, pairs) + '.'; });
    } else {
      state = std::max(state, row.is_dead()                 ? State::failed
                              : row.status == Status::valid ? State::valid
                                                            : State::invalid);
      if (row.status != Status::valid) remark(cell, [&] { return pairs.note_of(row); });
    }
  }
  for (auto& [cell, text] : remarks) map.remarks.push_back({cell, std::move(text)});
}

void add_marks(HostMap& map, const std::vector<const Fields*>& findings, const PairTable& pairs,
               Grid grid) {
  std::map<std::string_view, std::vector<std::size_t>> ranks;
  for (std::size_t rank = 0; rank < pairs.hosts().size(); ++rank) {
    ranks[pairs.hosts()[rank]].push_back(rank);
  }
  const auto ranks_at = [&](const Fields& finding, std::string_view key) {
    const List& names = list_at(finding, key);
    const auto* name = names.size() == 1 ? std::get_if<std::string>(&names[0].data()) : nullptr;
    return name != nullptr ? ranks[*name] : std::vector<std::size_t>{};
  };
  for (const Fields* finding : findings) {
    const std::vector<std::size_t> senders = ranks_at(*finding, "senders");
    const std::vector<std::size_t> receivers = ranks_at(*finding, "receivers");
    if (text_at(*finding, "kind") == "host") {
      for (const std::size_t rank : senders) map.marked_senders.push_back(rank / grid.step);
      for (const std::size_t rank : receivers) map.marked_receivers.push_back(rank / grid.step);
    } else if (!senders.empty() && !receivers.empty()) {
      map.marked_cells.push_back(grid.cell(senders[0], receivers[0]));
      if (!is_true(*finding, "both_ways")) continue;
      map.marked_cells.push_back(grid.cell(receivers[0], senders[0]));
    }
  }
}

}  // namespace

HostMap host_map_of(const Run& summary, const PairTable& pairs) {
  const std::vector<std::string>& hosts = pairs.hosts();
  const Grid grid{hosts.size()};
  HostMap map;
  for (std::size_t first = 0; first < hosts.size(); first += grid.step) {
    const std::size_t last = std::min(first + grid.step, hosts.size()) - 1;
    map.hosts.push_back(last == first ? hosts[first] : hosts[first] + " to " + hosts[last]);
  }
  const auto findings = objects_at(fields_at(summary.details, "verdict"), "findings");
  for (const Shown& what : shown) {
    std::optional<HostMap::Layer> layer = layer_of(what, pairs, grid);
    if (!layer) continue;
    if (!findings.empty() && text_at(*findings.front(), "symptom") == what.symptom) {
      map.first_layer = map.layers.size();
    }
    map.layers.push_back(std::move(*layer));
  }
  add_states(map, pairs, grid);
  add_marks(map, findings, pairs, grid);
  return map;
}

Table grid_of(const HostMap& map, const HostMap::Layer& layer) {
  Table table{layer.title + ", from each row to each column", {{"From"}}};
  for (const std::string& host : map.hosts) {
    table.columns.push_back({host, Table::Content::figure});
    Table::Row row{{{host}}};
    for (std::size_t receiver = 0; receiver < map.hosts.size(); ++receiver) {
      const std::size_t cell = table.rows.size() * map.hosts.size() + receiver;
      const std::size_t code = layer.cells[cell];
      const State state = map.states[cell];
      row.cells.push_back({state == State::failed      ? "failed"
                           : state == State::same_host ? "same host"
                           : code > 0                  ? layer.levels[code - 1].text
                                                       : ""});
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

}  // namespace weir::report
