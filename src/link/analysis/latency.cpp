// From what the ends observed to a latency run.

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <weir/statistics.hpp>

#include "link/analysis/analysis.hpp"
#include "link/analysis/conditions.hpp"
#include "link/analysis/course.hpp"
#include "link/analysis/drops.hpp"
#include "link/connections/pool_figures.hpp"

namespace weir::link {
namespace {

/// Requests that leave late by this share of the mean round trip, or more, get a note.
constexpr double notable_delay_share = 0.2;

/// What came back to the client, over all streams. It has samples only if all were kept.
struct Replies : RoundTrips {
  Arrivals arrivals;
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
void add_round_trips(Run& run, const Replies& replies, const RoundTripMetrics& keys, double scale) {
  // To a thousandth, which keeps stored samples short and the figures true to them.
  const auto convert = [scale](std::int64_t ticks) {
    return std::round(static_cast<double>(ticks) * scale * 1000) / 1000;
  };
  std::vector<double> sorted(replies.samples.size());
  std::ranges::transform(replies.samples, sorted.begin(), convert);
  if (!sorted.empty()) run.samples[keys.samples_key] = sorted;
  std::ranges::sort(sorted);

  const Histogram& histogram = replies.histogram;
  for (const RankMetric* key : keys.ranks) {
    const double percent = key->rank.percent;
    if (key == &keys.min || key == &keys.max) {
      key->set(run, convert(key == &keys.min ? histogram.min() : histogram.max()));
    } else if (sorted.empty()) {
      key->set(run, convert(histogram.percentile(percent)));
    } else {
      key->set(run, key == &keys.p50 ? median(sorted) : percentile(sorted, percent));
    }
  }
  keys.mean.set(run, histogram.mean() * scale);
}

void add_counts(Run& run, const FlowTotals& totals, const Replies& replies, bool datagrams) {
  const LatencyKind& keys = latency_kind();
  const std::uint64_t lost = less(totals.sent.messages, replies.histogram.count());
  keys.seconds.set(run, totals.sender.span);
  keys.sent_packets.set(run, totals.sent.messages);
  keys.received_packets.set(run, replies.histogram.count());
  keys.lost_packets.set(run, lost);
  keys.sender_cpu_percent.set(run, totals.sender.cpu_percent);
  if (totals.sender.buffer) keys.sender_buffer_bytes.set(run, *totals.sender.buffer);
  if (totals.receiver.buffer) keys.receiver_buffer_bytes.set(run, *totals.receiver.buffer);
  if (!datagrams) return;
  const std::uint64_t requests = std::min(lost, totals.lost());
  keys.lost_requests.set(run, requests);
  keys.lost_replies.set(run, lost - requests);
  keys.duplicates.set(run, replies.arrivals.duplicates);
  keys.reordered.set(run, replies.arrivals.reordered);
}

void add_send_delay(Run& run, const FlowTotals& totals, const Replies& replies) {
  const Seconds delay = replies.send_delay / static_cast<double>(totals.sent.messages);
  latency_kind().send_delay.set(run, delay);
  if (delay >
      notable_delay_share * Nanoseconds{latency_kind().rtt.mean.of(run).value_or(INFINITY)}) {
    run.notes.push_back(fmt::format(
        "Requests left {} after they were due, on average, and the round trips include that wait.",
        to_string(delay)));
  }
}

/// A load's own figures go into the latency run, under a prefix.
void add_load(Run& run, const Record& record, std::size_t flow) {
  const Run load = analyse_throughput(record, flow);
  const ThroughputKind& own = throughput_kind();
  const bool forward = record.plan.flows[flow].role == Role::forward;
  const LoadKeys& keys = forward ? latency_kind().load : latency_kind().reverse_load;
  const auto copy_parameter = [&](const Key& from, const Key& to) {
    if (const Value* value = load.parameters.find(from)) run.parameters[to] = *value;
  };
  copy_parameter(own.size, keys.size);
  copy_parameter(own.bit_rate, keys.bit_rate);
  copy_parameter(own.offload, keys.offload);
  copy_parameter(own.discard, keys.discard);
  copy_metric(load, own.sent.bit_rate, run, keys.sent);
  copy_metric(load, own.received.bit_rate, run, keys.received);
  copy_metric(load, own.lost_packets, run, keys.lost_packets);
  if (load.status != Status::valid && record.stop_reason.empty()) {
    invalidate(run, "The load was not as asked. " + load.notes.front());
  }
}

}  // namespace

Run analyse_latency(const Record& record, const LatencyView& view) {
  const LatencyKind& keys = latency_kind();
  const Flow& flow = record.plan.flows.front();
  const FlowTotals totals = add_up(record, 0);
  Run run = begin_run(keys, record, 0, totals);
  if (run.status == Status::failed) return run;

  const Replies replies = gather(record);
  const TransportTraits& traits = record.plan.traits();
  const bool datagrams = traits.datagrams && !traits.reliable;
  add_counts(run, totals, replies, datagrams && !record.lost_server);
  if (!flow.pool) add_course(run, record, 0, find_outages(record, 0, totals));
  if (traits.reliable) {
    // What is lost is a round trip, wherever it failed.
    FlowTotals trips = totals;
    trips.received.messages = replies.histogram.count();
    trips.received.warmup_messages = trips.sent.warmup_messages;
    add_drops(run, record, flow, trips, find_causes(record, flow, trips));
  }
  if (replies.histogram.count() > 0) {
    const double tick_ns = 1e9 / view.ticks_per_second;
    add_round_trips(run, replies, keys.rtt, tick_ns);
    if (view.with_ticks) add_round_trips(run, replies, keys.rtt_ticks, 1);
    run.distributions[keys.rtt.samples_key] = {replies.histogram, tick_ns};
    if (view.wants_samples && replies.samples.empty()) {
      run.notes.push_back(
          fmt::format("There were over {} samples, too many to keep; the figures come "
                      "from the histogram.",
                      format_count(max_samples)));
    }
  } else {
    for (const RankMetric* key : keys.rtt.ranks) {
      if (key->traits.required) key->set_absent(run, "no reply came");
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
    if (!record.lost_server && !flow.pool) {
      check_rate(run, flow, totals, totals.sender.span,
                 is_held_back(totals) ? "link or the server" : "sender");
    }
  }
  if (flow.pool) add_pool_figures(run, record, totals, replies);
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
