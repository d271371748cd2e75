#include "link/analysis/throughput.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <weir/statistics.hpp>

#include "link/analysis/conditions.hpp"
#include "link/analysis/verdict.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {
namespace {

/// Streams that queue for one link leave their warm-ups at different times, and until the last has,
/// the link also carries bytes that are not counted. So the window truly began somewhere between
/// the first start and the last; the rate once all had begun tells where.
Seconds without_others_warmup(Seconds receiving, const Totals& totals) {
  if (totals.steady_rate.value_or(0) <= 0) return receiving;
  const Seconds steady{static_cast<double>(totals.received.bytes) / *totals.steady_rate};
  return std::min(receiving, std::max(steady, receiving - totals.receiver.stagger));
}

/// The time that the received bytes took.
///
/// The sender's span alone would leave out a queue that drains afterwards. The receiver's alone
/// would be too short if the tail was lost, or if it began to read late. So the longer one counts,
/// except for a sender that is held back: it is let go in spurts, which blur both edges of its
/// span.
Seconds window_of(const Flow& flow, const Totals& totals, bool datagrams) {
  const Seconds sending = totals.sender.span.value_or(Seconds{});
  Seconds receiving = totals.receiver.span.value_or(Seconds{});
  // A busy receiver's backlog is early too, but has its match at the end.
  if (totals.early_bytes < totals.received.bytes && totals.receiver.busy_percent < 50) {
    receiving /=
        1 - static_cast<double>(totals.early_bytes) / static_cast<double>(totals.received.bytes);
  }
  const bool held_back = totals.sender.blocked_percent > 50 && flow.warmup > Seconds{};
  const bool saw_it_all = totals.saw_tail && totals.lost() == 0 && receiving >= Seconds{0.1};
  if (receiving <= sending && !(held_back && saw_it_all)) return sending;
  if (!datagrams && held_back) return without_others_warmup(receiving, totals);
  // From the first of N arrivals to the last there are only N - 1 gaps.
  const auto count = static_cast<double>(totals.received.messages);
  return datagrams && count > 1 ? receiving * count / (count - 1) : receiving;
}

void add_traffic(Metrics& metrics, const std::string& prefix, std::uint64_t messages,
                 std::uint64_t bytes, std::uint64_t size, Seconds time, Better better) {
  metrics.set(prefix + "_packets", messages);
  metrics.set(prefix + "_bytes", bytes);
  metrics.set(prefix + "_bits_per_second", 8 * static_cast<double>(bytes) / time.count(), better);
  // From the bytes, since a stream may end inside a message.
  metrics.set(prefix + "_packets_per_second",
              static_cast<double>(bytes) / static_cast<double>(size) / time.count(), better);
}

constexpr std::string_view takes_no_part = "the other end takes no part in one-sided operations";

void add_sequence(Metrics& metrics, const Flow& flow, const Totals& totals, bool datagrams) {
  metrics.set("lost_packets", totals.lost(), Better::lower);
  metrics.set("lost_percent",
              100 * static_cast<double>(totals.lost()) / static_cast<double>(totals.sent.messages),
              Better::lower);
  if (!datagrams || flow.is_one_sided()) {
    for (const char* key : {"duplicate_packets", "reordered_packets", "jitter_ns"}) {
      metrics.set_absent(
          key, std::string{datagrams ? takes_no_part : "a reliable stream hides its packets"});
    }
    return;
  }
  const Arrivals& received = totals.received;
  metrics.set("duplicate_packets", received.duplicates, Better::lower);
  metrics.set("reordered_packets", received.reordered, Better::lower);
  metrics.set("too_late_packets", received.too_late, Better::lower);
  if (flow.queues) {
    metrics.set_absent("jitter_ns", "RDMA messages carry no time stamp");
  } else if (received.mean_jitter && received.last_jitter) {
    metrics.set("jitter_ns", received.mean_jitter->count() * 1e9, Better::lower);
    metrics.set("last_jitter_ns", received.last_jitter->count() * 1e9);
  } else {
    metrics.set_absent("jitter_ns", "it needs datagrams from two separate sends");
  }
}

void add_end(Metrics& metrics, const std::string& name, const EndTotals& end) {
  if (end.buffer) metrics.set(name + "_buffer_bytes", *end.buffer);
  if (!end.span) return metrics.set_absent(name + "_cpu_percent", "its window never began");
  metrics.set(name + "_cpu_percent", end.cpu_percent);
  metrics.set(name + "_busy_percent", end.busy_percent);
  metrics.set(name + "_longest_stall_ns", end.longest_stall.count() * 1e9);
}

Metrics metrics_of(const Flow& flow, const Totals& totals, Seconds window, bool datagrams) {
  Metrics metrics;
  const Seconds sending = totals.sender.span.value_or(Seconds{});
  metrics.set("seconds", window.count());
  metrics.set("sender_seconds", sending.count());
  add_traffic(metrics, "sent", totals.sent.messages, totals.sent.bytes, flow.size, sending,
              Better::neither);
  add_traffic(metrics, "received", totals.received.messages, totals.received.bytes, flow.size,
              window, Better::higher);
  add_sequence(metrics, flow, totals, datagrams);
  add_end(metrics, "sender", totals.sender);
  if (totals.sender.span) metrics.set("sender_blocked_percent", totals.sender.blocked_percent);
  if (totals.retransmits) metrics.set("retransmitted_segments", *totals.retransmits, Better::lower);
  if (totals.window_limited_percent && totals.buffer_limited_percent) {
    metrics.set("sender_window_limited_percent", *totals.window_limited_percent);
    metrics.set("sender_buffer_limited_percent", *totals.buffer_limited_percent);
  }
  if (flow.is_one_sided()) {
    metrics.set_absent("receiver_cpu_percent", std::string{takes_no_part});
  } else {
    add_end(metrics, "receiver", totals.receiver);
  }
  return metrics;
}

void add_wire_rates(Run& run, const Traits& traits) {
  if (!traits.is_udp()) return;
  const std::optional<double> bits = wire_bits(run.parameters);
  for (const std::string end : {"sent", "received"}) {
    const std::string key = end + "_wire_bits_per_second";
    if (!bits) {
      run.metrics.set_absent(key, "the datagrams were fragmented");
    } else if (run.details.find("packets_are_real") != nullptr) {
      run.metrics.set_absent(key, "with offload here, batches travel whole");
    } else if (const auto packets = run.metrics.number(end + "_packets_per_second")) {
      run.metrics.set(key, *bits * *packets, end == "sent" ? Better::neither : Better::higher);
    } else {
      run.metrics.set_absent(key, "the rate of packets is not known");
    }
  }
}

void add_streams(Run& run, const Record& record, std::size_t index, Seconds window,
                 bool datagrams) {
  const Flow& flow = record.plan.flows[index];
  List streams;
  for (std::uint64_t stream = 0; stream < flow.streams; ++stream) {
    const Totals totals = add_up(record, index, stream);
    // Over one time, timed streams' rates add up to the total. Counted ones differ only in time.
    const Seconds own = flow.seconds ? window : window_of(flow, totals, datagrams);
    streams.emplace_back(
        Fields{{"metrics", metrics_of(flow, totals, own, datagrams).values()},
               {"drops", datagrams ? drops_of(find_causes(record, flow, totals)) : Fields{}}});
  }
  run.details["streams"] = std::move(streams);
}

void add_interval(Run& run, const std::vector<double>& samples) {
  run.samples["received_bits_per_second"] = samples;
  const auto interval = series_mean_interval(samples);
  if (!interval) {
    for (const char* key : {"received_low_bits_per_second", "received_high_bits_per_second"}) {
      run.metrics.set_absent(key, "an interval needs a run of at least 0.7 s");
    }
    return;
  }
  // The slices leave out the edges of the window, so they give the width and not the centre.
  const double rate = run.metrics.number("received_bits_per_second").value_or(0);
  const double margin = (interval->high - interval->low) / 2;
  run.metrics.set("received_low_bits_per_second", std::max(rate - margin, 0.0));
  run.metrics.set("received_high_bits_per_second", rate + margin);
}

void check_books(Run& run, const Record& record, const Totals& totals, bool datagrams) {
  const Traits traits = find_transport(record.plan.transport).traits();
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
    invalidate(run, std::string{nothing_arrived_note});
  }
}

}  // namespace

Run analyse_throughput(const Record& record, std::size_t flow_index) {
  const Flow& flow = record.plan.flows[flow_index];
  const bool datagrams = find_transport(record.plan.transport).traits().datagrams;
  const Totals totals = add_up(record, flow_index);
  Run run = begin_run("throughput", record, flow_index, totals);
  if (run.status == Status::failed) return run;

  const Seconds window = window_of(flow, totals, datagrams);
  run.metrics = metrics_of(flow, totals, window, datagrams);
  add_wire_rates(run, find_transport(record.plan.transport).traits());
  add_interval(run, record.log(flow.counter()).rate_samples[flow_index]);
  const auto causes = datagrams ? find_causes(record, flow, totals) : std::vector<Cause>{};
  add_drops(run, record, flow, totals, causes);

  if (window < Seconds{0.01}) {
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
  // A stream's buffers can take a whole short run at once, so its rate counts as it was delivered.
  const Seconds sending = totals.sender.span.value_or(Seconds{});
  const bool link_lagged = !datagrams && lagged(totals, window);
  const bool held_rate =
      check_rate(run, flow, totals, datagrams ? sending : window,
                 link_lagged || is_held_back(totals) ? "link or the receiver" : "sender");
  const Verdict verdict = find_limit(flow, totals, causes, window, held_rate);
  run.details["verdict"] = Fields{{"limit", verdict.limit}, {"text", verdict.text}};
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

}  // namespace weir::link
