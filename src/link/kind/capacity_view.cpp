// Capacity runs: the highest rate whose loss stays within a bound.

#include <fmt/format.h>

#include "link/kind/columns.hpp"

namespace weir::link {
namespace {

/// A mean of only the repeats that found an upper bound could lie below the mean lower bound.
Cell upper_bound(const Measurement& one) {
  const MetricKey& high = capacity_kind().high.bit_rate;
  for (const Run* run : one.repeats.runs) {
    if (run->status == one.status && !high.of(*run)) {
      return {.why_absent = "no rate that was reached failed"};
    }
  }
  return one.cell(high);
}

std::string capacity_title(const Measurement& one) {
  const auto loss = capacity_kind().loss.of(*one.run);
  if (!loss) return "Capacity";
  return *loss == 0 ? "No-drop rate" : fmt::format("Rate within {:g}% loss", 100 * *loss);
}

void add_bounds(const Measurement& winner, report::Headline::Figure& figure) {
  const std::string upper = upper_bound(winner).text;
  if (upper.empty()) figure.value.text.insert(0, "≥ ");
  figure.beside = join_known({winner.cell(capacity_kind().low.packet_rate).text,
                              upper.empty() ? limit_phrase(winner) : "upper bound " + upper},
                             "; ");
  if (link_keys().limit.in(link_keys().verdict.of(*winner.run)) == LinkLimit::rate) {
    figure.cautions.emplace_back("The search stopped at its --rate, so the link may carry more.");
  }
}

}  // namespace

void view_capacity(report::Report& report, const Measurements& all) {
  const CapacityKind& keys = capacity_kind();
  const MetricKey& low = keys.low.bit_rate;
  for (const auto& [title, runs] : group_by(select(all, has_real_packets), capacity_title)) {
    add_headline(report, title, runs, low, add_bounds);
  }

  Section section{
      Place::rate, "Capacity",
      "The highest payload rate whose loss stayed within the allowance. The lower bound passed and "
      "the upper bound did not; with no upper bound, the link may carry more. The round trips "
      "were taken at the lower bound."};
  add_bars(section,
           add_plot(section, all, against_size("Capacity against size", low, "Lower bound")),
           "Lower bound", low);
  add_plot(section, select(all, has_real_packets),
           against_size("Packet rate against size", keys.low.packet_rate, "Lower bound"));
  section.tables.push_back(tabulate(all, {size_column(),
                                          {"Lower bound", low.name},
                                          {"Upper bound", upper_bound},
                                          packets_column(keys.low.packet_rate),
                                          round_trip_column(keys.rtt.p50),
                                          round_trip_column(keys.rtt.p99),
                                          limit_column(),
                                          report::runs_column()}));
  report.sections.push_back(std::move(section));
}

}  // namespace weir::link
