#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include "link/kind/console.hpp"

namespace weir {
namespace link {
namespace {

/// Ticks, microseconds to the nanosecond, or milliseconds to three digits: one unit for a whole
/// table, so that it reads down.
struct RoundTripUnit {
  bool ticks;
  bool milliseconds = false;
  const RoundTripMetrics& keys = ticks ? latency_kind().rtt_ticks : latency_kind().rtt;
  std::string whole = fmt::format("round trip ({})", ticks ? "ticks" : milliseconds ? "ms" : "µs");
  std::string half = "half " + whole;

  [[nodiscard]] std::string number(double value) const {
    if (ticks) return fmt::format("{}", value);
    if (!milliseconds) return fmt::format("{:.3f}", value / 1e3);
    const double time = value / 1e6;
    return fmt::format("{:.{}f}", time, time >= 99.95 ? 0 : time >= 9.995 ? 1 : time >= 1 ? 2 : 3);
  }
};

std::string sample_list(std::string_view order, const std::vector<double>& samples,
                        const RoundTripUnit& unit) {
  std::string text = fmt::format("# {}: number, {}, {}\n", order, unit.whole, unit.half);
  for (std::size_t index = 0; index < samples.size(); ++index) {
    fmt::format_to(std::back_inserter(text), "{}, {}, {}\n", index + 1, unit.number(samples[index]),
                   unit.number(samples[index] / 2));
  }
  return text + '\n';
}

std::string sample_lists(const Run& run, const ConsoleOptions& options, const RoundTripUnit& unit) {
  const std::vector<double>* samples = run.samples.find(unit.keys.samples_key);
  if (samples == nullptr) return "";
  std::string text = options.list_unsorted ? sample_list("in the order taken", *samples, unit) : "";
  if (options.list_sorted) {
    std::vector<double> sorted = *samples;
    std::ranges::sort(sorted);
    text += sample_list("sorted", sorted, unit);
  }
  return text;
}

std::string round_trip_lines(const Run& run, const RoundTripUnit& unit) {
  constexpr auto figure = report::Table::Content::figure;
  report::Table table{.columns = {{""}, {unit.whole, figure}, {unit.half, figure}, {""}}};
  const auto replies = latency_kind().received_packets.of(run);
  for (const RankMetric* rank : unit.keys.ranks) {
    const auto value = rank->of(run);
    if (!value) continue;
    const bool too_few = replies && rank->is_only_maximum(*replies);
    table.rows.push_back({{{rank->label()},
                           {unit.number(*value)},
                           {unit.number(*value / 2)},
                           {too_few ? "(too few samples to tell from max)" : ""}}});
  }
  if (table.rows.empty()) return "no round trip\n";
  const auto said = [&](const RankMetric& rank) {
    const auto value = rank.of(run);
    return unit.ticks && value ? unit.number(*value) + " ticks" : shown(rank, run);
  };
  return fmt::format("round trip: min {}, median {}, max {}\n{}", said(unit.keys.min),
                     said(unit.keys.p50), said(unit.keys.max), console_table(table, {.indent = 2}));
}

std::string requests_line(const Run& run) {
  const LatencyKind& keys = latency_kind();
  std::string text = shown(keys.sent_packets, run) + " sent";
  if (const auto rate = keys.packet_rate.of(run)) {
    text += " on a schedule of " + report::format(*rate, Unit::packet_rate);
  }
  text += fmt::format(", {} lost", shown(keys.lost_packets, run));
  if (keys.lost_requests.of(run) && keys.lost_packets.of(run) > 0.0) {
    text += fmt::format(" ({} on the way out, {} on the way back)", shown(keys.lost_requests, run),
                        shown(keys.lost_replies, run));
  }
  return labelled("requests", text);
}

/// What follows the title of a run with many connections.
std::string pool_headline(const Run& run) {
  const PoolKeys& keys = latency_kind().pool;
  if (!keys.request_rate.of(run)) return "";
  return fmt::format("{} {} a second\n", shown(keys.request_rate, run),
                     keys.reconnect.of(run) ? "requests and connections" : "requests");
}

std::string pool_lines(const Run& run) {
  const PoolKeys& keys = latency_kind().pool;
  if (!keys.fewest_requests.of(run)) return "";
  const auto index = keys.fairness.of(run);
  const std::string fewest = shown(keys.fewest_requests, run);
  const std::string most = shown(keys.most_requests, run);
  const std::string fairness =
      fmt::format("{}requests on a connection: {}", index ? fmt::format("{:.3f}; ", *index) : "",
                  fewest == most ? most : fewest + " to " + most);
  const std::string drops =
      keys.listen_drops.of(run) > 0.0 ? "listen queue " + shown(keys.listen_drops, run) : "";
  return labelled("fairness", fairness) + labelled("drops", drops);
}

std::string load_line(const Run& run, const LoadKeys& load, std::string_view way) {
  if (!load.received.of(run)) return "";
  return labelled("load", fmt::format("{} received {}, {} lost", shown(load.received, run), way,
                                      shown(load.lost_packets, run)));
}

std::string delays_line(const Run& run) {
  const LatencyKind& keys = latency_kind();
  if (!keys.return_delay.of(run)) return "";
  return labelled("delay",
                  fmt::format("mean {} out and {} back, each over its least",
                              shown(keys.one_way_delay, run), shown(keys.return_delay, run)));
}

}  // namespace

std::string latency_console(const report::ConsoleBlock& block) {
  const LatencyKind& keys = latency_kind();
  const Run& run = block.runs.front();
  if (run.status == Status::failed) return "";
  // A run has ticks only if they were asked for when it was taken.
  const RoundTripUnit unit{block.options.in_ticks && keys.rtt_ticks.p50.of(run)};
  // The lists are for scripts, and keep their unit.
  const RoundTripUnit table_unit{unit.ticks, keys.rtt.p50.of(run) >= 1e6};
  std::string text = console_title(run) + "    " + pool_headline(run) +
                     round_trip_lines(run, table_unit) + requests_line(run) + delays_line(run) +
                     drops_line(run) + load_line(run, keys.load, "forward") +
                     load_line(run, keys.reverse_load, "in reverse") + pool_lines(run);
  return sample_lists(run, block.options, unit) +
         report::with_status_and_notes(run, std::move(text));
}

}  // namespace link

std::string to_hgrm(const Run& run, bool in_ticks) {
  const Distribution* round_trips = run.distributions.find(link::latency_kind().rtt.samples_key);
  if (round_trips == nullptr) throw InputError("the run has no round trips");
  return round_trips->histogram.to_hgrm(in_ticks ? 1 : round_trips->scale / 1000);
}

}  // namespace weir
