// From what the ends observed to a throughput run.

#include <algorithm>

#include <fmt/format.h>

#include <weir/statistics.hpp>

#include "link/analysis/analysis.hpp"
#include "link/analysis/conditions.hpp"
#include "link/analysis/course.hpp"
#include "link/analysis/slices.hpp"
#include "link/analysis/tcp_path.hpp"
#include "link/analysis/verdict.hpp"
#include "link/iperf3/untold.hpp"

namespace weir::link {
namespace {

/// A sender that waits for room more than it works is let go in spurts.
constexpr double spurting_blocked_percent = 50;
/// The receiver's span is believed over a longer one of the sender's only from this length on.
constexpr Seconds least_trusted_span{0.1};
/// Fewer slices than this, of 0.1 s each, say too little of how the rate varies.
constexpr std::size_t least_slices = 6;
/// Buffers can take a shorter run whole.
constexpr Seconds least_window_for_a_rate{0.01};

/// The marks that open the ranges of a counted run reach the receiver at different times: behind
/// other streams' warm-ups, or behind a lost segment. The link's own rate, from `rates`, tells
/// where between the two ends' spans the truth lies.
Seconds by_steady_rate(const FlowTotals& totals, std::span<const double> rates) {
  const Seconds receiving = totals.receiver.span;
  if (rates.empty() || mean(rates) <= 0) return receiving;
  const Seconds steady{8 * static_cast<double>(totals.received.bytes) / mean(rates)};
  return std::min(std::max(steady, receiving - totals.receiver.stagger),
                  std::max(receiving, totals.sender.span));
}

/// The time that the received bytes took.
///
/// The sender's span alone would leave out a queue that drains afterwards. The receiver's alone
/// would be too short if the tail was lost, or if it began to read late. So the longer one counts,
/// except for a sender that is held back: it is let go in spurts, which blur both edges of its
/// span.
Seconds window_of(const Flow& flow, const FlowTotals& totals, bool datagrams,
                  std::span<const double> rates = {}) {
  if (totals.clock_window) return *totals.clock_window;
  const Seconds sending = totals.sender.span;
  const Seconds receiving = totals.receiver.span;
  const bool held_back =
      totals.sender.blocked_percent > spurting_blocked_percent && flow.warmup > Seconds{};
  const bool saw_it_all = totals.saw_tail && totals.lost() == 0 && receiving >= least_trusted_span;
  if (receiving <= sending && !(held_back && saw_it_all)) return sending;
  if (!datagrams && held_back)
    return by_steady_rate(totals, flow.count ? rates : std::span<const double>{});
  // From the first of N arrivals to the last there are only N - 1 gaps.
  const auto count = static_cast<double>(totals.received.messages);
  return datagrams && count > 1 ? receiving * count / (count - 1) : receiving;
}

void add_payload(Metrics& metrics, const PayloadMetrics& keys, std::uint64_t messages,
                 std::uint64_t bytes, std::uint64_t size, Seconds time) {
  keys.packets.set(metrics, messages);
  keys.bytes.set(metrics, bytes);
  keys.bit_rate.set(metrics, {8 * static_cast<double>(bytes) / time.count()});
  // From the bytes, since a stream may end inside a message.
  keys.packet_rate.set(metrics,
                       {static_cast<double>(bytes) / static_cast<double>(size) / time.count()});
}

constexpr std::string_view takes_no_part = "the other end takes no part in one-sided operations";

void add_sequence(Metrics& metrics, const Flow& flow, const FlowTotals& totals, bool datagrams) {
  const ThroughputKind& keys = throughput_kind();
  keys.lost_packets.set(metrics, totals.lost());
  keys.lost_percent.set(metrics,
                        100 * static_cast<double>(totals.lost()) /
                            static_cast<double>(std::max<std::uint64_t>(totals.sent.messages, 1)));
  if (!datagrams || flow.is_one_sided()) {
    const std::string_view why = datagrams ? takes_no_part : "a reliable stream hides its packets";
    keys.duplicates.set_absent(metrics, why);
    keys.reordered.set_absent(metrics, why);
    return keys.jitter.set_absent(metrics, why);
  }
  if (totals.clock_window) return;  // The moments have no such counts.
  const Arrivals& received = totals.received;
  keys.duplicates.set(metrics, received.duplicates);
  keys.reordered.set(metrics, received.reordered);
  keys.too_late.set(metrics, received.too_late);
  if (flow.queues) {
    keys.jitter.set_absent(metrics, "RDMA messages carry no time stamp");
  } else if (received.mean_jitter && received.last_jitter) {
    keys.jitter.set(metrics, *received.mean_jitter);
    keys.last_jitter.set(metrics, *received.last_jitter);
  } else {
    keys.jitter.set_absent(metrics, "it needs datagrams from two separate sends");
  }
}

void add_end(Metrics& metrics, const EndMetrics& keys, const EndTotals& end) {
  if (end.buffer) keys.buffer_bytes.set(metrics, *end.buffer);
  if (!end.began) return keys.cpu_percent.set_absent(metrics, "its thread told of no window");
  keys.cpu_percent.set(metrics, end.cpu_percent);
  keys.busy_percent.set(metrics, end.busy_percent);
  keys.longest_stall.set(metrics, end.longest_stall);
}

Metrics metrics_of(const Flow& flow, const FlowTotals& totals, Seconds window, bool datagrams) {
  const ThroughputKind& keys = throughput_kind();
  Metrics metrics;
  keys.seconds.set(metrics, window);
  keys.sender_seconds.set(metrics, totals.sender.span);
  add_payload(metrics, keys.sent, totals.sent.messages, totals.sent.bytes, flow.size,
              totals.sender.span);
  add_payload(metrics, keys.received, totals.received.messages, totals.received.bytes, flow.size,
              window);
  add_sequence(metrics, flow, totals, datagrams);
  add_end(metrics, keys.sender, totals.sender);
  if (totals.sender.began) keys.blocked_percent.set(metrics, totals.sender.blocked_percent);
  if (totals.tcp) add_tcp_metrics(metrics, *totals.tcp, totals.streams);
  if (totals.subflows) keys.tcp.subflows.set(metrics, *totals.subflows);
  if (flow.is_one_sided()) {
    keys.receiver.cpu_percent.set_absent(metrics, takes_no_part);
  } else {
    add_end(metrics, keys.receiver, totals.receiver);
  }
  return metrics;
}

void add_wire_rates(Run& run) {
  const std::optional<double> bits = wire_bits(run);
  for (const PayloadMetrics* keys : {&throughput_kind().sent, &throughput_kind().received}) {
    if (!bits) {
      keys->wire_rate.set_absent(run, "the datagrams were fragmented");
    } else if (has_unreal_packets(run)) {
      keys->wire_rate.set_absent(run, "with offload here, batches travel whole");
    } else if (const auto packets = keys->packet_rate.of(run)) {
      keys->wire_rate.set(run, {*bits * *packets});
    } else {
      keys->wire_rate.set_absent(run, "the rate of packets is not known");
    }
  }
}

void add_streams(Run& run, const Record& record, std::size_t index, Seconds window,
                 bool datagrams) {
  const ThroughputKind& keys = throughput_kind();
  const Flow& flow = record.plan.flows[index];
  List streams;
  for (std::uint64_t stream = 0; stream < flow.streams; ++stream) {
    const FlowTotals totals = add_up(record, index, stream);
    // Over one time, timed streams' rates add up to the total. Counted ones differ only in time.
    const Seconds own = flow.seconds ? window : window_of(flow, totals, datagrams);
    Fields stored;
    keys.stream_metrics.set(stored, metrics_of(flow, totals, own, datagrams));
    keys.stream_drops.set(stored,
                          datagrams ? drops_of(find_causes(record, flow, totals)) : Fields{});
    streams.emplace_back(std::move(stored));
  }
  keys.each_stream.set(run, std::move(streams));
}

void check_books(Run& run, const Record& record, const FlowTotals& totals, bool datagrams) {
  const TransportTraits& traits = record.plan.traits();
  if (totals.received.too_late > 0) {
    run.notes.push_back(
        fmt::format("Packets that came from behind the reordering horizon count as lost: {}.",
                    format_count(totals.received.too_late)));
  }
  if (totals.saw_impossible || (!datagrams && totals.received.bytes != totals.sent.bytes)) {
    invalidate(run, "The ends' counts do not add up; something on the path changes the data.");
  }
  if (traits.reliable && totals.lost() > 0 && !totals.sent.stopped) {
    invalidate(run, fmt::format("A reliable connection lost messages: {}.",
                                record.stop_reason.empty() ? "it failed" : record.stop_reason));
  }
  if (totals.received.bytes == 0 && !traits.reliable) {
    invalidate(run, nothing_arrived_note(run));
  }
}

void note_limits_of_run(Run& run, const Record& record, const Flow& flow, Seconds window) {
  if (window < least_window_for_a_rate) {
    run.notes.push_back(
        fmt::format("It lasted {}: the counts hold, but the rate is that of buffers, "
                    "not of the link.",
                    to_string(window)));
  }
  if (flow.rate && !record.plan.seats(flow.driver()).front().may_spin()) {
    run.notes.emplace_back(
        "Without a whole core for each thread, the sender slept between messages, so the gaps are "
        "less even.");
  }
}

Run analyse_flow(const Record& record, std::size_t flow_index) {
  const Flow& flow = record.plan.flows[flow_index];
  const bool datagrams = record.plan.traits().datagrams;
  const FlowTotals totals = add_up(record, flow_index);
  Run run = begin_run(throughput_kind(), record, flow_index, totals);
  if (run.status == Status::failed) return run;

  const std::vector<Progress> slices = Slicer{record, flow_index}.equally_long();
  const std::vector<double> rates = bit_rates_of(slices);
  const Seconds window = window_of(flow, totals, datagrams, rates);
  run.metrics = metrics_of(flow, totals, window, datagrams);
  if (record.plan.traits().is_udp()) add_wire_rates(run);
  add_rate_interval(run, rates);
  const auto causes = datagrams ? find_causes(record, flow, totals) : std::vector<Cause>{};
  add_drops(run, record, flow, totals, causes);
  const std::vector<Outage> outages = find_outages(record, flow_index, totals);
  add_course(run, record, flow_index, outages);
  const Seconds outage = sum_of(outages).length;
  if (!outages.empty() && outage < window && !record.lost_server) {
    throughput_kind().between_outages.set(
        run, {8 * static_cast<double>(totals.received.bytes) / (window - outage).count()});
  }
  note_limits_of_run(run, record, flow, window);
  if (record.lost_server) {
    if (flow.counter() == Side::client) check_payload(run, flow, totals.received.corrupt_bytes);
    check_complete(run, record, totals);
    return run;
  }

  // A stream's buffers can take a whole short run at once, so its rate counts as it was delivered.
  const Seconds sending = totals.sender.span;
  const bool link_lagged = !datagrams && lagged(totals, window);
  const Seconds taken = link_lagged || (!datagrams && window < sending) ? window : sending;
  const bool held_rate =
      check_rate(run, flow, totals, taken - totals.sent.held,
                 link_lagged || is_held_back(totals) ? "link or the receiver" : "sender");
  set_verdict(run, find_limit({record.plan, flow, totals, causes, window, outages, slices,
                               held_rate, record.path.is_in_memory()}));
  add_streams(run, record, flow_index, window, datagrams);

  if (check_quota(run, record, flow, totals)) {
    check_stall(run, flow, "receiver", totals.receiver);
    check_stall(run, flow, "sender", totals.sender);
  }
  check_payload(run, flow, totals.received.corrupt_bytes);
  check_books(run, record, totals, datagrams);
  check_complete(run, record, totals);
  return run;
}

}  // namespace

void add_rate_interval(Run& run, const std::vector<double>& samples) {
  const ThroughputKind& keys = throughput_kind();
  run.samples[keys.received.bit_rate] = samples;
  const auto interval =
      samples.size() < least_slices ? std::nullopt : series_mean_interval(samples);
  if (!interval) {
    constexpr std::string_view why = "an interval needs a run of at least 0.7 s";
    keys.received_low.set_absent(run, why);
    return keys.received_high.set_absent(run, why);
  }
  // The slices leave out the edges of the window, so they give the width and not the centre.
  const double rate = keys.received.bit_rate.of(run).value_or(0);
  const double margin = (interval->high - interval->low) / 2;
  keys.received_low.set(run, {std::max(rate - margin, 0.0)});
  keys.received_high.set(run, {rate + margin});
}

Run analyse_throughput(const Record& record, std::size_t flow) {
  Run run = analyse_flow(record, flow);
  if (record.iperf3) iperf3::leave_out_untold(run, record, flow);
  return run;
}

}  // namespace weir::link
