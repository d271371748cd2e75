#include "link/connections/pool_figures.hpp"

#include <algorithm>
#include <system_error>

#include <fmt/format.h>

#include "link/analysis/course.hpp"
#include "link/connections/pool_verdict.hpp"

namespace weir::link {
namespace {

/// With fewer requests a connection, their being whole numbers would by itself lower the index by
/// over 1.5%.
constexpr std::uint64_t least_requests_for_fairness = 4;

/// The client's lanes together.
PoolLog add_up_pool(const Record& record, const FlowTotals& totals) {
  PoolLog all;
  for (const std::size_t lane : totals.lanes) {
    const PoolLog& one = record.client.lanes[lane].pool;
    all.answered.insert(all.answered.end(), one.answered.begin(), one.answered.end());
    if (one.shortage != Shortage::none) all.shortage = one.shortage;
    if (one.last_error != 0) all.last_error = one.last_error;
    all.time_short = std::max(all.time_short, one.time_short);
    all.descriptor_limit = one.descriptor_limit;
    all.failed += one.failed;
    all.broken += one.broken;
  }
  if (all.answered.size() == record.plan.flows.front().pool->connections &&
      all.time_short < negligible_share * totals.sender.span) {
    all.shortage = Shortage::none;
  }
  return all;
}

double replies_a_second(const Record& record, const FlowTotals& totals) {
  const Flow& flow = record.plan.flows.front();
  double rate = 0;
  for (const std::size_t lane : totals.lanes) {
    const LaneLog& log = record.client.lanes[lane];
    if (!log.activity) continue;
    // The lanes of a counted run end one by one, and leave the others their share.
    Seconds time =
        flow.count && !flow.rate ? totals.sender.span : log.activity->end - log.activity->start;
    // Requests may leave on time while free connections last, and their replies fall ever further
    // behind.
    if (flow.rate) {
      const Seconds planned{static_cast<double>(log.sent.messages * flow.streams) / *flow.rate};
      const Seconds taken = planned * (1 + log.pool.lag);
      const Seconds stall = std::max(totals.sender.longest_stall, totals.receiver.longest_stall);
      if (outlasts(taken, planned, stall)) time = std::max(time, taken);
    }
    if (time > Seconds{}) rate += static_cast<double>(log.received.messages) / time.count();
  }
  return rate;
}

PoolEndLoad load_at(const Record& record, Side side, const FlowTotals& totals) {
  const EndTotals& end = side == Side::client ? totals.sender : totals.receiver;
  PoolEndLoad load{.busy = end.busy_percent / 100,
                   .longest_stall = end.longest_stall,
                   .sharers = end.sharers,
                   .spins = record.plan.seats(side).front().may_spin()};
  for (const std::size_t lane : totals.lanes) {
    const LaneLog& log = record.log(side).lanes[lane];
    if (!log.activity || log.activity->watched <= Seconds{}) continue;
    load.cpu = std::max(load.cpu, log.activity->cpu / log.activity->watched);
    load.off_core = std::max(load.off_core, log.activity->queued / log.activity->watched);
  }
  return load;
}

PoolEvidence weigh_pool(const Run& run, const Record& record, const FlowTotals& totals,
                        const RoundTrips& trips, const PoolLog& pool) {
  const RoundTripMetrics& rtt = latency_kind().rtt;
  const auto sent = static_cast<double>(totals.sent.messages);
  return {.flow = record.plan.flows.front(),
          .window = totals.sender.span,
          .rate = replies_a_second(record, totals),
          .in_use = Nanoseconds{rtt.mean.of(run).value_or(0)} - trips.send_delay / sent,
          .longest = Nanoseconds{rtt.max.of(run).value_or(0)},
          .path = record.plan.least_round_trip,
          .is_in_memory = record.path.is_in_memory(),
          .client = load_at(record, Side::client, totals),
          .server = load_at(record, Side::server, totals),
          .connections = pool.answered.size(),
          .shortage = pool.shortage,
          .descriptor_limit = pool.descriptor_limit,
          .listen_drops = totals.overflows.value_or(FlowTotals::Count{}).in_run,
          .listen_queue = record.server.lanes.front().pool.listen_queue,
          .failed = static_cast<double>(pool.failed) / sent};
}

void add_pool_rates(Run& run, const PoolEvidence& seen, const FlowTotals& totals) {
  const PoolKeys& keys = latency_kind().pool;
  keys.request_rate.set(run, seen.rate);
  keys.client_busy.set(run, totals.sender.busy_percent);
  if (totals.receiver.began) keys.server_busy.set(run, totals.receiver.busy_percent);
  if (seen.flow.pool->reconnect) {
    keys.connection_rate.set(run, seen.rate);
    if (totals.overflows) keys.listen_drops.set(run, seen.listen_drops);
  } else {
    keys.held.set(run, seen.connections);
    keys.connection_rate.set_absent(run, "they were opened before the run; see --reconnect");
  }
}

void add_fairness(Run& run, std::span<const std::uint64_t> answered, std::uint64_t replies) {
  const PoolKeys& keys = latency_kind().pool;
  if (answered.empty()) return;
  keys.fewest_requests.set(run, std::ranges::min(answered));
  keys.most_requests.set(run, std::ranges::max(answered));
  if (replies >= least_requests_for_fairness * answered.size()) {
    keys.fairness.set(run, fairness_of(answered));
  } else {
    keys.fairness.set_absent(
        run, fmt::format("it needs {} requests a connection", least_requests_for_fairness));
  }
}

void check_connections(Run& run, const PoolLog& pool, const PoolEvidence& seen) {
  const std::string error = std::generic_category().message(pool.last_error);
  const std::uint64_t asked = seen.flow.pool->connections;
  if (pool.broken > 0) {
    invalidate(run,
               fmt::format("{} of the connections broke: {}.", format_count(pool.broken), error));
  } else if (pool.failed > 0) {
    run.notes.push_back(
        fmt::format("{} of the requests failed: {}.", format_count(pool.failed), error));
  }
  if (seen.connections < asked) {
    invalidate(run, fmt::format("Only {} of the {} connections could be open at once.",
                                format_count(seen.connections), format_count(asked)));
  } else if (pool.shortage != Shortage::none) {
    invalidate(run,
               fmt::format("For {} of the time, no further connection could be opened.",
                           format_percent(100 * std::min(pool.time_short / seen.window, 1.0))));
  }
}

/// As in "the ... was the limit".
std::string_view blame_for(std::optional<LinkLimit> limit) {
  switch (limit.value_or(LinkLimit::unknown)) {
    case LinkLimit::sender:
      return "client";
    case LinkLimit::receiver:
      return "server";
    case LinkLimit::cores:
      return "lack of cores";
    case LinkLimit::network:
      return "network";
    case LinkLimit::listen_queue:
      return "listen queue";
    case LinkLimit::connections:
    case LinkLimit::ports:
    case LinkLimit::descriptors:
      return "number of connections";
    default:
      return "link or an end";
  }
}

}  // namespace

double fairness_of(std::span<const std::uint64_t> counts) {
  double sum = 0;
  double squares = 0;
  for (const std::uint64_t count : counts) {
    sum += static_cast<double>(count);
    squares += static_cast<double>(count) * static_cast<double>(count);
  }
  return std::min(sum * sum / (static_cast<double>(counts.size()) * squares), 1.0);
}

void add_pool_figures(Run& run, const Record& record, const FlowTotals& totals,
                      const RoundTrips& trips) {
  const PoolLog pool = add_up_pool(record, totals);
  PoolEvidence seen = weigh_pool(run, record, totals, trips, pool);
  std::vector<Outage> outages = find_outages(record, 0, totals);
  // After the window only stragglers come.
  std::erase_if(outages, [&](const Outage& one) { return one.start + tick_time >= seen.window; });
  seen.outage = sum_of(outages).out();

  std::optional<LinkLimit> limit;
  if (seen.rate > 0 && totals.receiver.began) {
    const LinkVerdict verdict = limit_of_pool(seen);
    set_verdict(run, verdict);
    limit = verdict.limit;
  }
  // Then the gaps were not the path's.
  if (limit == LinkLimit::listen_queue || limit == LinkLimit::ports) outages.clear();
  add_course(run, record, 0, outages);
  add_pool_rates(run, seen, totals);
  add_fairness(run, pool.answered, trips.histogram.count());
  if (!record.lost_server) check_rate(run, seen.flow, totals, seen.window, blame_for(limit));
  check_connections(run, pool, seen);
}

}  // namespace weir::link
