// Latency runs: round trips by percentile.

#include <algorithm>

#include <fmt/core.h>

#include "core/node.hpp"
#include "core/percentiles.hpp"
#include "link/kind/columns.hpp"
#include "link/kind/round_trips.hpp"
#include "report/model/headlines.hpp"
#include "report/views/views.hpp"

namespace weir::report {
namespace {

bool is_loaded(const Measurement& one) {
  return std::ranges::any_of(one.run->parameters, [](const auto& parameter) {
    return parameter.first.starts_with("load_") || parameter.first.starts_with("reverse_load_");
  });
}

void add_tail(const Measurement& winner, Headline::Figure& figure) {
  const auto said = [](std::string_view name, const Cell& cell) {
    return cell.text.empty() ? "" : fmt::format("{} {}", name, cell.text);
  };
  const bool lost_any = winner.estimate("lost_packets").value_or(Estimate{}).mean > 0;
  figure.beside = join_known({"median", said("p99", round_trip(winner, "p99")),
                              said("load", winner.cell("load_received_bits_per_second")),
                              lost_any ? winner.cell("lost_packets").text + " lost" : ""},
                             "; ");
}

Table table_of(const Measurements& all) {
  std::vector<FigureColumn> columns{size_column(), {"min", "rtt_min_ns"}};
  for (const NamedPercentile& percentile : reported_percentiles) {
    columns.emplace_back(
        fmt::format("p{}", percentile.percent),
        [name = percentile.name](const Measurement& one) { return round_trip(one, name); });
  }
  columns.emplace_back("max", "rtt_max_ns");
  columns.emplace_back("Lost", "lost_packets");
  columns.emplace_back("Load", "load_received_bits_per_second");
  columns.push_back(runs_column());
  return tabulate(all, columns);
}

}  // namespace

void view_latency(Report& report, const Measurements& all) {
  const auto title_of = [](const Measurement& one) {
    const std::string transport = transport_of(one);
    if (transport.empty()) return std::string{};
    return transport + (is_loaded(one) ? " round trip under load" : " round trip");
  };
  for (const auto& [title, runs] : group_by(all, title_of)) {
    if (!title.empty()) add_headline(report, runs, {title, "rtt_p50_ns", Better::lower, add_tail});
  }

  Section section{Place::latency, "Latency",
                  "Whole round trips. With repeats, each figure is the mean of the runs' own."};
  add_percentile_chart(section, all, "Latency by percentile");
  add_plot(section, all, against_size("Median against size", "rtt_p50_ns", "Round trip"));
  section.tables.push_back(table_of(all));
  report.sections.push_back(std::move(section));
}

}  // namespace weir::report
