#include "link/analysis/latency.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <weir/statistics.hpp>

#include "core/percentiles.hpp"
#include "link/analysis/conditions.hpp"
#include "link/analysis/drops.hpp"
#include "link/analysis/throughput.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {
namespace {

/// What came back to the client, over all streams.
struct Replies {
  Histogram histogram;
  /// Empty unless every round trip was kept.
  std::vector<std::int64_t> samples;
  Arrivals arrivals;
  Seconds send_delay{};
  bool unanswered = false;
};

Replies gather(const Record& record) {
  Replies all;
  for (std::size_t lane = 0; lane < record.plan.flows.front().streams; ++lane) {
    const LaneLog& log = record.client.lanes[lane];
    const RoundTrips& trips = log.round_trips;
    all.histogram.merge(trips.histogram);
    all.samples.insert(all.samples.end(), trips.samples.begin(), trips.samples.end());
    all.arrivals.duplicates += log.received.duplicates;
    all.arrivals.reordered += log.received.reordered;
    all.arrivals.corrupt_bytes += log.received.corrupt_bytes;
    all.send_delay += trips.send_delay;
    all.unanswered = all.unanswered || trips.unanswered;
  }
  if (all.samples.size() != all.histogram.count()) all.samples = {};
  return all;
}

/// Adds the figures in one unit, of which a tick is `scale`.
void add_round_trips(Run& run, const Replies& replies, std::string_view unit, double scale) {
  // To a thousandth, which keeps stored samples short and the figures true to them.
  const auto convert = [scale](std::int64_t ticks) {
    return std::round(static_cast<double>(ticks) * scale * 1000) / 1000;
  };
  std::vector<double> sorted(replies.samples.size());
  std::ranges::transform(replies.samples, sorted.begin(), convert);
  if (!sorted.empty()) run.samples[fmt::format("rtt_{}", unit)] = sorted;
  std::ranges::sort(sorted);

  const auto set = [&](std::string_view name, double value) {
    run.metrics.set(fmt::format("rtt_{}_{}", name, unit), value, Better::lower);
  };
  const Histogram& histogram = replies.histogram;
  set("min", convert(histogram.min()));
  for (const auto& [name, percent] : reported_percentiles) {
    set(name, sorted.empty()  ? convert(histogram.percentile(percent))
              : percent == 50 ? median(sorted)
                              : percentile(sorted, percent));
  }
  set("max", convert(histogram.max()));
  set("mean", histogram.mean() * scale);
}

void add_counts(Run& run, const Totals& totals, const Replies& replies, bool datagrams) {
  const std::uint64_t sent = totals.sent.messages;
  const std::uint64_t lost = Totals::less(sent, replies.histogram.count());
  Metrics& metrics = run.metrics;
  metrics.set("seconds", totals.sender.span.value_or(Seconds{}).count());
  metrics.set("sent_packets", sent);
  metrics.set("received_packets", replies.histogram.count());
  metrics.set("lost_packets", lost, Better::lower);
  metrics.set("sender_cpu_percent", totals.sender.cpu_percent);
  if (totals.sender.buffer) metrics.set("sender_buffer_bytes", *totals.sender.buffer);
  if (totals.receiver.buffer) metrics.set("receiver_buffer_bytes", *totals.receiver.buffer);
  if (totals.retransmits) metrics.set("retransmitted_segments", *totals.retransmits, Better::lower);
  if (!datagrams) return;
  const std::uint64_t requests = std::min(lost, totals.lost());
  metrics.set("lost_request_packets", requests, Better::lower);
  metrics.set("lost_reply_packets", lost - requests, Better::lower);
  metrics.set("duplicate_packets", replies.arrivals.duplicates, Better::lower);
  metrics.set("reordered_packets", replies.arrivals.reordered, Better::lower);
}

void add_send_delay(Run& run, const Totals& totals, const Replies& replies) {
  const Seconds delay = replies.send_delay / static_cast<double>(totals.sent.messages);
  run.metrics.set("sender_mean_delay_ns", delay.count() * 1e9, Better::lower);
  if (delay.count() * 1e9 > 0.2 * run.metrics.number("rtt_mean_ns").value_or(INFINITY)) {
    run.notes.push_back(fmt::format(
        "Requests left {} after they were due, on average, and the round trips include that wait.",
        to_string(delay)));
  }
}

/// A load's own figures go into the latency run, under a prefix.
void add_load(Run& run, const Record& record, std::size_t flow) {
  const Run load = analyse_throughput(record, flow);
  const std::string prefix =
      record.plan.flows[flow].role == Role::forward ? "load_" : "reverse_load_";
  for (const char* key : {"size", "rate_bits_per_second", "offload", "discard"}) {
    if (const Value* value = load.parameters.find(key)) run.parameters[prefix + key] = *value;
  }
  for (const char* key : {"sent_bits_per_second", "received_bits_per_second", "lost_packets"}) {
    if (const Value* value = load.metrics.values().find(key)) run.metrics.set(prefix + key, *value);
  }
  if (load.status != Status::valid && record.stop_reason.empty()) {
    invalidate(run, "The load was not as asked. " + load.notes.front());
  }
}

}  // namespace

Run analyse_latency(const Record& record, const LatencyView& view) {
  const Flow& flow = record.plan.flows.front();
  const Totals totals = add_up(record, 0);
  Run run = begin_run("latency", record, 0, totals);
  if (run.status == Status::failed) return run;

  const Replies replies = gather(record);
  const Traits traits = find_transport(record.plan.transport).traits();
  const bool datagrams = traits.datagrams && !traits.reliable;
  add_counts(run, totals, replies, datagrams);
  if (traits.reliable) {
    // What is lost is a round trip, wherever it failed.
    Totals trips = totals;
    trips.received.messages = replies.histogram.count();
    trips.received.warmup_messages = trips.sent.warmup_messages;
    add_drops(run, record, flow, trips, find_causes(record, flow, trips));
  }
  if (replies.histogram.count() > 0) {
    const double tick_ns = 1e9 / view.ticks_per_second;
    add_round_trips(run, replies, "ns", tick_ns);
    if (view.with_ticks) add_round_trips(run, replies, "ticks", 1);
    run.distributions["rtt_ns"] = {replies.histogram, tick_ns};
    if (view.wants_samples && replies.samples.empty()) {
      run.notes.push_back(
          fmt::format("There were over {} samples, too many to keep; the figures come "
                      "from the histogram.",
                      format_count(max_samples)));
    }
  } else {
    for (const char* key : {"rtt_min_ns", "rtt_p50_ns", "rtt_p99_ns", "rtt_max_ns"}) {
      run.metrics.set_absent(key, "no reply came");
    }
  }

  if (!record.plan.client_seats.front().may_spin() ||
      (!record.plan.server_seats.front().may_spin() && !flow.is_one_sided())) {
    run.notes.emplace_back(
        "Without a whole core for each thread, the ends slept between messages, so the round trips "
        "include waking up.");
  }
  for (std::size_t load = 1; load < record.plan.flows.size(); ++load) add_load(run, record, load);
  if (flow.rate) {
    add_send_delay(run, totals, replies);
    check_rate(run, flow, totals, totals.sender.span.value_or(Seconds{}),
               is_held_back(totals) ? "link or the server" : "sender");
  }
  if (check_quota(run, record, flow, totals)) check_stall(run, flow, "sender", totals.sender);
  // A datagram is sent back as it came, so what the server found wrong the client finds again.
  const std::uint64_t out = flow.is_one_sided() ? 0 : totals.received.corrupt_bytes;
  const std::uint64_t back = replies.arrivals.corrupt_bytes;
  check_payload(run, flow, datagrams ? std::max(out, back) : out + back);
  if (replies.histogram.count() == 0) {
    invalidate(run, "No reply came.");
  } else if (replies.unanswered) {
    invalidate(run, "Replies stopped coming, and the run was given up.");
  }
  check_complete(run, record, totals);
  return run;
}

}  // namespace weir::link
