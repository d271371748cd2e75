// A fleet: its verdict, its map, and tables of its hosts and its worst pairs.

#include <algorithm>

#include "core/median_of.hpp"
#include "fleet/kind/placement.hpp"
#include "fleet/kind/views.hpp"

namespace weir::fleet {
namespace {

using report::Report;
using report::Table;

constexpr std::size_t most_statements = 8;
constexpr std::size_t most_hosts_in_grid = 16;
constexpr std::size_t worst_pairs = 10;

report::Cell cell_of(double figure, Unit unit) {
  return {std::isnan(figure) ? "" : report::format(figure, unit)};
}

void add_headlines(Report& report, const Run& summary, std::string_view input) {
  const FleetKind& keys = fleet_kind();
  const RankPlacement placement = RankPlacement::of(summary);
  report::Headline::Figure figure{
      .input = std::string{input}, .conditions = summary.name, .subject = &summary};
  if (!placement.caution().empty()) figure.cautions.push_back(placement.caution());
  const auto add = [&](const std::string& title, std::string_view value, std::string beside) {
    auto known = std::ranges::find(report.headlines, title, &report::Headline::title);
    if (known == report.headlines.end()) known = report.headlines.insert(known, {title});
    figure.value = {std::string{value}};
    figure.beside = std::move(beside);
    known->figures.push_back(figure);
  };
  const auto add_figure = [&](const std::string& title, const MetricKey& key,
                              const std::string& label, const MetricKey& other) {
    const auto value = key.of(summary);
    const auto beside = other.of(summary);
    if (!value || !beside) return;
    figure.metric = key.name;
    add(title, report::format(*value, key.unit), label + report::format(*beside, other.unit));
  };
  if (summary.status != Status::valid)
    figure.cautions.emplace_back("The job's result is not valid.");
  add("Fleet", keys.headline.in(keys.verdict.of(summary)), placement.text());
  if (summary.status != Status::valid) return;
  add_figure("Round trip, all pairs", keys.rtt.p50, "max ", keys.rtt.max);
  if (const auto rate = link::link_keys().bit_rate.of(summary)) {
    figure.cautions.push_back("Paced at " + report::format(*rate, Unit::bit_rate) +
                              " a pair, so not the links' best.");
  }
  add_figure("Median pair", keys.pair_rate.median, "slowest ", keys.pair_rate.min);
  add_figure("All senders together", keys.incast_bits.total, "fairness ", keys.fairness_index);
}

/// Empty if the statements have them all.
Table rest_of(std::string title, const std::vector<report::Statement>& items) {
  Table table{std::move(title), {{"What"}, {"Details"}}};
  if (items.size() <= most_statements) return table;
  for (const auto& [label, text] : items) table.rows.push_back({{{label}, {text}}});
  return table;
}

Table host_table(const Run& summary, const PairTable& pairs) {
  struct HostFigures {
    std::vector<double> sending, receiving;
    double failed = 0;
  };
  std::vector<HostFigures> all(pairs.hosts().size());
  for (const PairRow& row : pairs.rows()) {
    if (row.pass > 0) continue;
    if (row.is_dead()) {
      ++all[row.sender].failed;
      ++all[row.receiver].failed;
    } else {
      all[row.sender].sending.push_back(row.main_figure());
      all[row.receiver].receiving.push_back(row.main_figure());
    }
  }
  constexpr auto figure = Table::Content::figure;
  Table table{"Hosts, each with its median pair",
              {{"Host"},
               {pairs.is_latency() ? "p50 as client" : "Sending", figure},
               {pairs.is_latency() ? "p50 as server" : "Receiving", figure},
               {"Failed runs", figure},
               {"Interface"},
               {"Kernel"}}};
  const auto median_cell = [&](std::vector<double>& figures) {
    return cell_of(figures.empty() ? NAN : median_of(std::move(figures)),
                   pairs.unit_of(verdict::slow));
  };
  const FleetHostKeys& keys = fleet_kind().host;
  const std::vector<Node> facts = fleet_kind().hosts.of(summary);
  for (std::size_t rank = 0; rank < std::min(all.size(), facts.size()); ++rank) {
    const Node host = facts[rank];
    const std::string mtu = host[keys.mtu].text();
    const report::Cell speed = cell_of(host[keys.speed].number().value_or(NAN), Unit::bit_rate);
    table.rows.push_back({{{pairs.hosts()[rank]},
                           median_cell(all[rank].sending),
                           median_cell(all[rank].receiving),
                           cell_of(all[rank].failed, Unit::count),
                           {join_known({host[keys.interface_name].text(), speed.text,
                                        mtu.empty() ? "" : "MTU " + mtu})},
                           {host[keys.kernel].text()}}});
  }
  table.folded = table.rows.size() > most_hosts_in_grid;
  return table;
}

Table worst_table(const PairTable& pairs) {
  std::vector<std::pair<double, const PairRow*>> ranked;
  for (const PairRow& row : pairs.rows()) {
    if (row.pass > 0) continue;
    const double merit = pairs.is_latency() ? -row.main_figure() : row.main_figure();
    ranked.emplace_back(row.is_dead() ? -double{INFINITY} : merit, &row);
  }
  const std::span worst = std::span{ranked}.first(std::min(ranked.size(), worst_pairs));
  std::partial_sort(ranked.begin(), ranked.begin() + std::ssize(worst), ranked.end());
  constexpr std::array shown{verdict::slow, verdict::loss, verdict::retransmissions};
  Table table{"The slowest pairs, as first measured", {{"Pair"}}};
  for (const auto symptom : shown)
    table.columns.push_back({pairs.title_of(symptom), Table::Content::figure});
  for (const auto& [merit, row] : worst) {
    const std::string name = pairs.hosts()[row->sender] + " → " + pairs.hosts()[row->receiver];
    Table::Row& added = table.rows.emplace_back(Table::Row{{{name}}, row->status});
    for (const auto symptom : shown)
      added.cells.push_back(cell_of(row->figure_of(symptom), pairs.unit_of(symptom)));
    if (row->status == Status::valid) continue;
    added.mark = to_string(row->status);
    added.notes = {pairs.note_of(*row)};
  }
  return table;
}

report::Section section_of(std::span<const Run> runs, std::string_view input) {
  const Run& summary = runs.front();
  const PairTable pairs = pairs_of(runs);
  report::Section section{.place = report::Place::verdict,
                          .title = join_known({"Fleet", std::string{input}}, ": "),
                          .introduction = fleet_title(summary) + '.',
                          .subject = &summary};
  section.statements = fleet_statements(summary, most_statements);
  section.tables = {rest_of("Findings", findings_of(summary)),
                    rest_of("Differences", differences_of(summary))};
  if (pairs.rows().empty()) return section;
  const report::HostMap& map = section.host_maps.emplace_back(host_map_of(summary, pairs));
  if (map.hosts.size() <= most_hosts_in_grid) section.tables.push_back(grid_of(map, pairs));
  section.tables.push_back(worst_table(pairs));
  section.tables.push_back(host_table(summary, pairs));
  return section;
}

}  // namespace

// Each summary is a fleet of its own, with the runs that follow it, and no repeat to be averaged.
void view_fleets(Report& report, const report::Measurements& /*all*/) {
  for (const auto& [label, result] : report.inputs) {
    const std::string_view input = report.inputs.size() > 1 ? label : std::string_view{};
    for (std::span<const Run> runs = result.runs; !runs.empty(); runs = runs.subspan(1)) {
      const Run& run = runs.front();
      if (!fleet_kind().has(run)) continue;
      add_headlines(report, run, input);
      const std::string& title = report.sections.emplace_back(section_of(runs, input)).title;
      if (run.status == Status::valid || run.notes.empty()) continue;
      report.warning = join_known({report.warning, title + ": " + run.notes[0]}, " ");
    }
  }
}

void lead_with_fleets(Report& report, const report::Measurements& all) {
  std::size_t count = 0;
  for (const report::Measurement* one : all) count += one->repeats.runs.size();
  const std::string verdict{
      fleet_kind().verdict_text.in(fleet_kind().verdict.of(*all.front()->run))};
  report.summary = count == 1 ? "Verdict: " + verdict : report::counted(count, "fleet") + '.';
  report.key =
      "Each pair was measured once, and suspects again; the map and the tables have the first "
      "measurement. A dash stands for what was not measured.";
}

}  // namespace weir::fleet
