// From a fleet's pairs to its map. A cell shows the worst of its first measurements.

#include <algorithm>
#include <map>
#include <unordered_map>

#include <fmt/format.h>

#include "fleet/kind/views.hpp"

namespace weir::fleet {
namespace {

using report::HostMap;
using report::Table;

/// Past this many, neighbouring hosts share a row, since the page grows with the square.
constexpr std::size_t max_side = 1024;
constexpr std::size_t max_remarks = 20'000;
constexpr std::size_t max_remark_bytes = 400;

struct MapLayout {
  explicit MapLayout(std::size_t hosts)
      : step(std::max<std::size_t>((hosts + max_side - 1) / max_side, 1)),
        side((hosts + step - 1) / step) {}

  [[nodiscard]] std::size_t cell(std::size_t sender, std::size_t receiver) const {
    return sender / step * side + receiver / step;
  }

  std::size_t step;
  std::size_t side;
};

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

std::optional<HostMap::Layer> layer_of(verdict::Symptom symptom, const PairTable& pairs,
                                       MapLayout layout) {
  const Unit unit = pairs.unit_of(symptom);
  const bool more_is_worse = unit != Unit::bit_rate;
  std::vector<double> figures(layout.side * layout.side, NAN);
  for (const PairRow& row : pairs.rows()) {
    const double figure = row.figure_of(symptom);
    if (row.pass > 0 || !(figure >= 0 && figure < absurd_figure)) continue;
    double& cell = figures[layout.cell(row.sender, row.receiver)];
    cell = more_is_worse ? std::fmax(cell, figure) : std::fmin(cell, figure);
  }
  // First how many cells have each figure, and then its code.
  std::unordered_map<double, std::size_t> distinct;
  std::size_t count = 0;
  for (double& figure : figures) {
    if (std::isnan(figure)) continue;
    ++distinct[figure = rounded(figure, unit)];
    ++count;
  }
  std::vector<std::pair<double, std::size_t>> levels(distinct.begin(), distinct.end());
  std::ranges::sort(levels);
  if (levels.empty() || (more_is_worse && levels.back().first == 0)) return std::nullopt;
  if (!more_is_worse) std::ranges::reverse(levels);
  auto typical = levels.begin();
  for (std::size_t seen = typical->second; 2 * seen < count; seen += typical->second) ++typical;
  const auto [best, worst] =
      ends_of(levels.front().first, typical->first, levels.back().first, unit);
  HostMap::Layer layer{pairs.title_of(symptom), report::format(best, unit),
                       report::format(worst, unit)};
  for (const auto& [figure, cells] : levels) {
    if (layer.levels.size() + 1 < UINT16_MAX) {
      const double badness = best == worst ? 0 : (figure - best) / (worst - best);
      layer.levels.push_back({report::format(figure, unit), std::clamp(badness, 0.0, 1.0)});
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
  std::string text = report::format(row.main_figure(), pairs.unit_of(verdict::slow));
  if (row.lost_percent() > 0)
    text += " with " + report::format(row.lost_percent(), Unit::percent) + " lost";
  if (const double resent = row[PairFigure::retransmitted]; resent > 0) {
    text += " with " + report::format(resent, Unit::count) + " retransmitted";
  }
  return text;
}

void add_states(HostMap& map, const PairTable& pairs, MapLayout layout) {
  map.states.resize(layout.side * layout.side);
  std::map<std::size_t, std::string> remarks;
  const auto remark = [&](std::size_t cell, auto text) {
    if (remarks.size() == max_remarks && !remarks.contains(cell)) return;
    std::string& known = remarks[cell];
    if (known.size() < max_remark_bytes) known += (known.empty() ? "" : " ") + text();
  };
  for (const PairRow& row : pairs.rows()) {
    const std::size_t cell = layout.cell(row.sender, row.receiver);
    HostMap::State& state = map.states[cell];
    if (row.pass > 0) {
      remark(cell, [&] { return fmt::format("Check {}: {}.", row.pass, outcome_of(row, pairs)); });
    } else {
      state = std::max(state, row.is_dead()                 ? HostMap::State::failed
                              : row.status == Status::valid ? HostMap::State::valid
                                                            : HostMap::State::invalid);
      if (row.status != Status::valid) remark(cell, [&] { return pairs.note_of(row); });
    }
  }
  for (auto& [cell, text] : remarks) map.remarks.push_back({cell, std::move(text)});
}

void add_marks(HostMap& map, const std::vector<Node>& findings, const PairTable& pairs,
               MapLayout layout) {
  std::map<std::string_view, std::size_t> places;
  for (std::size_t at = 0; at < pairs.hosts().size(); ++at) places.emplace(pairs.hosts()[at], at);
  const auto place_of = [&](const std::vector<std::string>& names) {
    const auto found = names.size() == 1 ? places.find(names[0]) : places.end();
    return found != places.end() ? std::optional{found->second} : std::nullopt;
  };
  const FleetFindingKeys& keys = fleet_kind().finding;
  for (const Node& finding : findings) {
    const auto sender = place_of(keys.senders.in(finding));
    const auto receiver = place_of(keys.receivers.in(finding));
    if (keys.scope.in(finding) == FindingScope::host) {
      if (sender) map.marked_senders.push_back(*sender / layout.step);
      if (receiver) map.marked_receivers.push_back(*receiver / layout.step);
    } else if (sender && receiver) {
      map.marked_cells.push_back(layout.cell(*sender, *receiver));
      if (keys.both_ways.in(finding)) map.marked_cells.push_back(layout.cell(*receiver, *sender));
    }
  }
}

/// A figure that is 0 throughout has no layer, and a reader must not take it for unmeasured. Empty
/// unless every run that has figures counted its loss, and none lost or resent anything.
std::string no_loss_in(const PairTable& pairs) {
  std::size_t failed = 0;
  for (const PairRow& row : pairs.rows()) {
    if (row.status == Status::failed) {
      ++failed;
    } else if (row[PairFigure::lost_packets] != 0 || row[PairFigure::retransmitted] > 0) {
      return "";
    }
  }
  if (failed == pairs.rows().size()) return "";
  return failed == 0 ? "no loss on any pair" : "no loss on any pair that did not fail";
}

}  // namespace

HostMap host_map_of(const Run& summary, const PairTable& pairs) {
  const std::vector<std::string>& hosts = pairs.hosts();
  const MapLayout layout{hosts.size()};
  HostMap map{
      "Host by host",
      join_known({"From each row's host to each column's, as first measured", no_loss_in(pairs)},
                 "; ") +
          '.'};
  for (std::size_t first = 0; first < hosts.size(); first += layout.step) {
    const std::size_t last = std::min(first + layout.step, hosts.size()) - 1;
    map.hosts.push_back(last == first ? hosts[first] : hosts[first] + " to " + hosts[last]);
  }
  const FleetKind& keys = fleet_kind();
  const std::vector<Node> findings = keys.findings.in(keys.verdict.of(summary));
  for (const auto symptom :
       {verdict::slow, verdict::tail, verdict::loss, verdict::retransmissions}) {
    std::optional<HostMap::Layer> layer = layer_of(symptom, pairs, layout);
    if (!layer) continue;
    if (!findings.empty() && keys.finding.symptom.in(findings.front()) == symptom) {
      map.first_layer = map.layers.size();
    }
    map.layers.push_back(std::move(*layer));
  }
  add_states(map, pairs, layout);
  add_marks(map, findings, pairs, layout);
  return map;
}

Table grid_of(const HostMap& map, const PairTable& pairs) {
  if (map.layers.empty()) return {};
  const HostMap::Layer& layer = map.layers[map.first_layer];
  Table table{join_known({layer.title + ", from each row to each column", no_loss_in(pairs)}, "; "),
              {{"From"}}};
  for (const std::string& host : map.hosts) {
    table.columns.push_back({host, Table::Content::figure});
    Table::Row row{{{host}}};
    for (std::size_t receiver = 0; receiver < map.hosts.size(); ++receiver) {
      const std::size_t cell = table.rows.size() * map.hosts.size() + receiver;
      const std::size_t code = layer.cells[cell];
      const bool has_failed = map.states[cell] == HostMap::State::failed;
      row.cells.push_back({has_failed ? "failed" : code > 0 ? layer.levels[code - 1].text : ""});
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

}  // namespace weir::fleet
