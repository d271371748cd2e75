// A fleet: its verdict, its map, and tables of its hosts and its worst pairs.

#include <algorithm>

#include <fmt/core.h>

#include "core/median_of.hpp"
#include "core/node.hpp"
#include "fleet/kind/figures.hpp"
#include "report/lookup.hpp"
#include "report/views/views.hpp"

namespace weir::report {
namespace {

constexpr std::size_t most_statements = 8;
constexpr std::size_t most_hosts_in_grid = 16;
constexpr std::size_t worst_pairs = 10;

Unit main_unit(const PairTable& pairs) {
  return pairs.is_latency() ? Unit::nanoseconds : Unit::bit_rate;
}

Cell cell_of(double figure, Unit unit) { return {std::isnan(figure) ? "" : format(figure, unit)}; }

void add_headlines(Report& report, const Run& summary, std::string_view input) {
  const auto add = [&](const std::string& title, std::string value, std::string beside) {
    auto known = std::ranges::find(report.headlines, title, &Headline::title);
    if (known == report.headlines.end()) known = report.headlines.insert(known, {title});
    known->figures.push_back(
        {std::string{input}, {std::move(value)}, std::move(beside), summary.name});
  };
  const Fields& verdict = fields_at(summary.details, "verdict");
  add("Fleet", std::string{text_at(verdict, "headline")},
      counted(list_at(summary.details, "hosts").size(), "host"));
  if (summary.status != Status::valid) return;
  const auto add_figure = [&](const std::string& title, std::string_view key,
                              std::string_view label, std::string_view other) {
    const auto value = summary.metrics.number(key);
    const auto beside = summary.metrics.number(other);
    if (!value || !beside) return;
    add(title, format(*value, unit_of(key)),
        fmt::format("{} {}", label, format(*beside, unit_of(other))));
  };
  add_figure("Median pair", "pair_median_bits_per_second", "slowest", "pair_min_bits_per_second");
  add_figure("Round trip, all pairs", "rtt_p50_ns", "max", "rtt_max_ns");
  add_figure("All senders together", "total_bits_per_second", "fairness", "fairness_index");
}

/// Empty if the statements have them all.
Table rest_of(std::string title, const std::vector<const Fields*>& items,
              std::string (*label_of)(const Fields&)) {
  Table table{std::move(title), {{"What"}, {"Details"}}};
  if (items.size() <= most_statements) return table;
  for (const Fields* item : items) {
    table.rows.push_back({{{label_of(*item)}, {std::string{text_at(*item, "text")}}}});
  }
  return table;
}

Table host_table(const Run& summary, const PairTable& pairs) {
  struct Figures {
    std::vector<double> sending, receiving;
    double failed = 0;
  };
  std::vector<Figures> all(pairs.hosts().size());
  for (const PairRow& row : pairs.rows()) {
    if (row.pass > 0 || !pairs.crosses_a_link(row)) continue;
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
    return cell_of(figures.empty() ? NAN : median_of(std::move(figures)), main_unit(pairs));
  };
  const std::vector<Node> facts = Node{summary.details}["hosts"].items();
  for (std::size_t rank = 0; rank < std::min(all.size(), facts.size()); ++rank) {
    const Node host = facts[rank];
    const std::string mtu = host["mtu"].text();
    const Cell speed =
        cell_of(host["speed_bits_per_second"].number().value_or(NAN), Unit::bit_rate);
    table.rows.push_back(
        {{{pairs.hosts()[rank]},
          median_cell(all[rank].sending),
          median_cell(all[rank].receiving),
          cell_of(all[rank].failed, Unit::count),
          {join_known({host["interface"].text(), speed.text, mtu.empty() ? "" : "MTU " + mtu})},
          {host["kernel"].text()}}});
  }
  table.folded = table.rows.size() > most_hosts_in_grid;
  return table;
}

Table worst_table(const PairTable& pairs) {
  std::vector<std::pair<double, const PairRow*>> ranked;
  for (const PairRow& row : pairs.rows()) {
    if (row.pass > 0 || !pairs.crosses_a_link(row)) continue;
    const double merit = pairs.is_latency() ? -row.main_figure() : row.main_figure();
    ranked.emplace_back(row.is_dead() ? -double{INFINITY} : merit, &row);
  }
  const std::span worst = std::span{ranked}.first(std::min(ranked.size(), worst_pairs));
  std::partial_sort(ranked.begin(), ranked.begin() + std::ssize(worst), ranked.end());
  constexpr auto figure = Table::Content::figure;
  Table table{"The slowest pairs, as first measured",
              {{"Pair"},
               {pairs.is_latency() ? "Round trip p50" : "Received", figure},
               {"Lost", figure},
               {"Retransmitted", figure}}};
  for (const auto& [merit, row] : worst) {
    Table::Row& added = table.rows.emplace_back(
        Table::Row{{{pairs.hosts()[row->sender] + " → " + pairs.hosts()[row->receiver]},
                    cell_of(row->main_figure(), main_unit(pairs)),
                    cell_of(row->lost_percent(), Unit::percent),
                    cell_of((*row)[PairFigure::retransmitted], Unit::count)},
                   row->status});
    if (row->status == Status::valid) continue;
    added.mark = to_string(row->status);
    added.notes = {pairs.note_of(*row)};
  }
  return table;
}

Section section_of(std::span<const Run> runs, std::string_view input) {
  const Run& summary = runs.front();
  const PairTable pairs = pairs_of(runs);
  Section section{Place::fleet, input.empty() ? "Fleet" : fmt::format("Fleet: {}", input),
                  fleet_title(summary) + '.'};
  section.statements = fleet_statements(summary, most_statements);
  section.tables = {
      rest_of("Findings", objects_at(fields_at(summary.details, "verdict"), "findings"),
              label_of_finding),
      rest_of("Differences", objects_at(summary.details, "differences"),
              [](const Fields& one) { return std::string{text_at(one, "setting")}; })};
  if (pairs.rows().empty()) return section;
  HostMap map = host_map_of(summary, pairs);
  if (map.hosts.size() <= most_hosts_in_grid && !map.layers.empty()) {
    section.tables.push_back(grid_of(map, map.layers[map.first_layer]));
  }
  section.tables.push_back(worst_table(pairs));
  section.tables.push_back(host_table(summary, pairs));
  map.title = "Host by host";
  map.caption = "From each row's host to each column's, as first measured.";
  section.host_maps.push_back(std::move(map));
  return section;
}

}  // namespace

void view_fleets(Report& report, std::span<const NamedResult> inputs) {
  std::vector<std::string> summaries;
  bool has_others = false;
  for (const auto& [label, result] : inputs) {
    const std::string_view input = inputs.size() > 1 ? label : std::string_view{};
    for (std::size_t at = 0; at < result.runs.size(); ++at) {
      const Run& run = result.runs[at];
      if (run.kind != fleet_kind) {
        has_others = has_others || !is_pair(run);
        continue;
      }
      add_headlines(report, run, input);
      report.sections.push_back(section_of(std::span{result.runs}.subspan(at), input));
      summaries.emplace_back(text_at(fields_at(run.details, "verdict"), "text"));
      if (run.status != Status::valid && !run.notes.empty()) {
        report.warning = join_known(
            {report.warning, fmt::format("{}: {}", report.sections.back().title, run.notes[0])},
            " ");
      }
    }
  }
  if (summaries.empty() || has_others) return;
  report.summary = counted(summaries.size(), "fleet") + '.';
  if (summaries.size() == 1) report.summary = "Verdict: " + summaries.front();
  report.key =
      "Each pair was measured once, and suspects again; the map and the tables have the first "
      "measurement. A dash stands for what was not measured.";
}

}  // namespace weir::report
