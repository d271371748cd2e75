// Capacity runs: the highest rate whose loss stays within a bound.

#include <fmt/core.h>

#include "core/node.hpp"
#include "link/kind/columns.hpp"
#include "link/kind/round_trips.hpp"
#include "report/lookup.hpp"
#include "report/model/headlines.hpp"
#include "report/views/views.hpp"

namespace weir::report {
namespace {

constexpr const char* low = "capacity_low_bits_per_second";
constexpr const char* low_packets = "capacity_low_packets_per_second";
constexpr const char* capacity_high = "capacity_high_bits_per_second";

/// A mean of only the repeats that found an upper bound could lie below the mean lower bound.
Cell upper_bound(const Measurement& one) {
  for (const Run* run : one.repeats.runs) {
    if (run->status == one.status && !run->metrics.number(capacity_high)) {
      return {.why_absent = "no rate that was reached failed"};
    }
  }
  return one.cell(capacity_high);
}

std::string title_of(const Measurement& one) {
  const auto loss = number_at(one.run->parameters, "loss");
  if (!loss) return "Capacity";
  return *loss == 0 ? "No-drop rate" : fmt::format("Rate within {:g}% loss", 100 * *loss);
}

void add_bounds(const Measurement& winner, Headline::Figure& figure) {
  const std::string upper = upper_bound(winner).text;
  if (upper.empty()) figure.value.text.insert(0, "≥ ");
  figure.beside = join_known({winner.cell(low_packets).text,
                              upper.empty() ? limit_phrase(winner) : "upper bound " + upper},
                             "; ");
}

}  // namespace

void view_capacity(Report& report, const Measurements& all) {
  for (const auto& [title, runs] : group_by(select(all, has_real_packets), title_of)) {
    add_headline(report, runs, {title, low, Better::higher, add_bounds});
  }

  Section section{
      Place::capacity, "Capacity",
      "The highest payload rate whose loss stayed within the allowance. The lower bound passed and "
      "the upper bound did not; with no upper bound, the link may carry more. The round trips "
      "were taken at the lower bound."};
  add_bars(section,
           add_plot(section, all, against_size("Capacity against size", low, "Lower bound")),
           "Lower bound", low);
  add_plot(section, select(all, has_real_packets),
           against_size("Packet rate against size", low_packets, "Lower bound"));
  const auto percentile = [](const char* name) {
    return FigureColumn{name, [name](const Measurement& one) { return round_trip(one, name); }};
  };
  section.tables.push_back(tabulate(all, {size_column(),
                                          {"Lower bound", low},
                                          {"Upper bound", upper_bound},
                                          packets_column(low_packets),
                                          percentile("p50"),
                                          percentile("p99"),
                                          limit_column(),
                                          runs_column()}));
  report.sections.push_back(std::move(section));
}

}  // namespace weir::report
