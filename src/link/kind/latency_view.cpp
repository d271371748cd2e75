// Latency runs: round trips by percentile.

#include <algorithm>

#include <fmt/format.h>

#include "link/kind/columns.hpp"

namespace weir::link {
namespace {

std::string latency_title(const Measurement& one) {
  const LatencyKind& keys = latency_kind();
  const bool is_loaded = std::ranges::any_of(one.run->parameters, [&](const Fields::Entry& entry) {
    return entry.first.starts_with(keys.load.prefix) ||
           entry.first.starts_with(keys.reverse_load.prefix);
  });
  const std::string transport = transport_of(one);
  return transport.empty() || has_pool(one)
             ? ""
             : transport + (is_loaded ? " round trip under load" : " round trip");
}

void add_tail(const Measurement& winner, report::Headline::Figure& figure) {
  const LatencyKind& keys = latency_kind();
  const auto said = [](std::string_view name, const Cell& cell) {
    return cell.text.empty() ? "" : fmt::format("{} {}", name, cell.text);
  };
  const bool lost_any = winner.estimate(keys.lost_packets).value_or(Estimate{}).mean > 0;
  figure.beside = join_known({"median", said("p99", round_trip_column(keys.rtt.p99).cell(winner)),
                              said("load", winner.cell(keys.load.received)),
                              said("reverse load", winner.cell(keys.reverse_load.received)),
                              lost_any ? winner.cell(keys.lost_packets).text + " lost" : ""},
                             "; ");
}

void add_percentile_chart(Section& section, const Measurements& all) {
  const auto& ranks = latency_kind().rtt.ranks;
  // Each step is a further nine, so equal spacing is a logarithmic axis of the tail.
  report::LineChart blank{.title = "Latency by percentile",
                          .x = {.title = "Percentile"},
                          .y = {"Round trip", Unit::nanoseconds, true}};
  for (const RankMetric* rank : ranks) {
    blank.x.ticks.push_back({static_cast<double>(blank.x.ticks.size()), rank->label()});
  }
  std::vector<report::Line> lines;
  for (const Measurement* one : all) {
    report::Line line{one, one->settings};
    for (std::size_t step = 0; step < ranks.size(); ++step) {
      const auto time = one->estimate(*ranks.at(step));
      if (!time || has_too_few_samples(*one, *ranks.at(step))) continue;
      const auto& [x, text] = blank.x.ticks[step];
      line.points.push_back(report::point_of(x, text, *time, Unit::nanoseconds));
    }
    if (!line.points.empty()) lines.push_back(std::move(line));
  }
  add_lines(section, blank, std::move(lines));
}

std::string pool_card_title(const Measurement& one) {
  return latency_kind().pool.reconnect.of(*one.run) ? "TCP connections a second"
                                                    : "TCP requests a second";
}

void view_pools(report::Report& report, const Measurements& all) {
  if (all.empty()) return;
  const PoolKeys& keys = latency_kind().pool;
  for (const auto& [title, runs] : group_by(all, pool_card_title)) {
    add_headline(
        report, title, runs, keys.request_rate,
        [](const Measurement& winner, report::Headline::Figure& figure) {
          const std::string p99 = round_trip_column(latency_kind().rtt.p99).cell(winner).text;
          figure.beside = join_known({p99.empty() ? "" : "p99 " + p99, limit_phrase(winner)}, "; ");
        });
  }
  Section section{Place::rate, "Many connections",
                  "Fairness is 1 if all connections carried as many requests."};
  const auto add_against_connections = [&](std::string title, const MetricKey& metric,
                                           std::string axis) {
    add_plot(section, all,
             {.title = std::move(title),
              .setting = keys.connections.name,
              .x = {"Connections", Unit::count, true},
              .metric = metric.name,
              .metric_title = std::move(axis)});
  };
  add_against_connections("Requests against connections", keys.request_rate, "Requests a second");
  add_against_connections("p99 against connections", latency_kind().rtt.p99, "Round trip");
  section.tables.push_back(tabulate(all, {{"Requests/s", keys.request_rate.name},
                                          {"Connections/s", keys.connection_rate.name},
                                          {"Held", keys.held.name},
                                          {"Fairness", keys.fairness.name},
                                          {"Listen drops", keys.listen_drops.name},
                                          limit_column(),
                                          report::runs_column()}));
  report.sections.push_back(std::move(section));
}

}  // namespace

void view_latency(report::Report& report, const Measurements& all) {
  const LatencyKind& keys = latency_kind();
  for (const auto& [title, runs] : group_by(all, latency_title)) {
    if (!title.empty()) add_headline(report, title, runs, keys.rtt.p50, add_tail);
  }

  view_pools(report, report::select(all, has_pool));

  Section section{Place::quality, "Latency",
                  "Whole round trips. With repeats, each figure is the mean of the runs' own."};
  add_percentile_chart(section, all);
  add_plot(section, all, against_size("Median against size", keys.rtt.p50, "Round trip"));
  std::vector<FigureColumn> columns{size_column()};
  for (const RankMetric* rank : keys.rtt.ranks) columns.push_back(round_trip_column(*rank));
  columns.insert(columns.end(), {{"Lost", keys.lost_packets.name},
                                 {"Load", keys.load.received.name},
                                 {"Reverse load", keys.reverse_load.received.name},
                                 report::runs_column()});
  section.tables.push_back(tabulate(all, columns));
  report.sections.push_back(std::move(section));
  add_timelines(report, all, "Latency over time");
}

}  // namespace weir::link
