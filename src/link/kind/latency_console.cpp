#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include <weir/units.hpp>

#include "core/percentiles.hpp"
#include "report/console/views.hpp"

namespace weir {
namespace report {
namespace {

/// Ticks, or microseconds to the nanosecond: one unit for a whole table, so that it reads down.
struct ShownUnit {
  explicit ShownUnit(bool in_ticks) : ticks(in_ticks) {}

  [[nodiscard]] std::string_view key() const { return ticks ? "ticks" : "ns"; }
  [[nodiscard]] std::string_view name() const { return ticks ? "ticks" : "µs"; }
  [[nodiscard]] std::string number(double value) const {
    return ticks ? fmt::format("{}", value) : fmt::format("{:.3f}", value / 1000);
  }

  bool ticks;
};

std::string sample_list(std::string_view order, const std::vector<double>& samples,
                        ShownUnit unit) {
  std::string text = fmt::format("# {}: number, round trip ({}), half round trip ({})\n", order,
                                 unit.name(), unit.name());
  for (std::size_t index = 0; index < samples.size(); ++index) {
    fmt::format_to(std::back_inserter(text), "{}, {}, {}\n", index + 1, unit.number(samples[index]),
                   unit.number(samples[index] / 2));
  }
  return text + '\n';
}

std::string percentile_table(const Run& run, ShownUnit unit) {
  const double replies = run.metrics.number("received_packets").value_or(0);
  std::string text =
      fmt::format("  {:<11}{:>20}{:>26}\n", "", fmt::format("round trip ({})", unit.name()),
                  fmt::format("half round trip ({})", unit.name()));
  const auto add = [&](std::string_view label, std::string_view name,
                       std::string_view remark = "") {
    const double value =
        run.metrics.values().at(fmt::format("rtt_{}_{}", name, unit.key())).number();
    text += row(label,
                fmt::format("{:>20}{:>26}{}", unit.number(value), unit.number(value / 2), remark));
  };
  add("min", "min");
  for (const NamedPercentile& one : reported_percentiles) {
    add(fmt::format("p{}", one.percent), one.name,
        one.is_only_maximum(replies) ? "  (too few samples to tell from max)" : "");
  }
  add("max", "max");
  return text;
}

std::string count_row(const Run& run) {
  std::string text = fmt::format("{} sent", count_of(run, "sent_packets"));
  if (const Value* rate = run.parameters.find("rate_packets_per_second")) {
    text += fmt::format(" on a schedule of {}", to_string(MessageRate{rate->number()}));
  }
  text += fmt::format(", {} lost", count_of(run, "lost_packets"));
  if (run.metrics.number("lost_request_packets") && run.metrics.number("lost_packets") > 0.0) {
    text += fmt::format(" ({} on the way out, {} on the way back)",
                        count_of(run, "lost_request_packets"), count_of(run, "lost_reply_packets"));
  }
  return row("requests", text);
}

}  // namespace

std::string latency_lists(const Run& run, const ConsoleOptions& options) {
  const ShownUnit unit{options.in_ticks};
  const std::vector<double>* samples = run.samples.find(fmt::format("rtt_{}", unit.key()));
  if (samples == nullptr) return "";
  std::string text = options.list_unsorted ? sample_list("in the order taken", *samples, unit) : "";
  if (options.list_sorted) {
    std::vector<double> sorted = *samples;
    std::ranges::sort(sorted);
    text += sample_list("sorted", sorted, unit);
  }
  return text;
}

std::string latency_view(const Run& run, const ConsoleOptions& options) {
  const ShownUnit unit{options.in_ticks};
  std::string text = link_title(run);
  if (run.metrics.number("rtt_p50_ns")) {
    const auto figure = [&](std::string_view name) {
      const double value =
          run.metrics.values().at(fmt::format("rtt_{}_{}", name, unit.key())).number();
      return unit.ticks ? unit.number(value) + " ticks" : to_string(Seconds{value * 1e-9});
    };
    text += fmt::format("    round trip: min {}, median {}, max {}\n{}", figure("min"),
                        figure("p50"), figure("max"), percentile_table(run, unit));
  } else {
    text += "    no round trip\n";
  }
  text += count_row(run) + drops_row(run);
  for (const std::string way : {"", "reverse_"}) {
    if (const auto rate = run.metrics.number(way + "load_received_bits_per_second")) {
      text += row("load", fmt::format("{} received {}, {} lost", to_string(BitRate{*rate}),
                                      way.empty() ? "forward" : "in reverse",
                                      count_of(run, way + "load_lost_packets")));
    }
  }
  return text;
}

}  // namespace report

std::string to_hgrm(const Run& run, bool in_ticks) {
  const Distribution* round_trips = run.distributions.find("rtt_ns");
  if (round_trips == nullptr) throw InputError("the run has no round trips");
  return round_trips->histogram.to_hgrm(in_ticks ? 1 : round_trips->scale / 1000);
}

}  // namespace weir
