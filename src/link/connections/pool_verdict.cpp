#include "link/connections/pool_verdict.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "link/analysis/verdict.hpp"

namespace weir::link {
namespace {

constexpr double saturated_share = saturated_percent / 100;
/// A cause that takes less of a thread's time, or of the connections', is not named.
constexpr double notable_share = 0.1;
/// Beside a thread that never rests, the kernel's own threads need a part of the core for its
/// packets and timers. This is more than that.
constexpr double kept_off_share = 0.25;
/// TCP sends a dropped handshake again after a second or more, less a tick of the kernel's clock.
constexpr Seconds handshake_retry{0.99};
/// A request that takes at most this many times the least that it could has met no queue.
constexpr double unqueued_factor = 1.2;
/// What waking two threads from a deep sleep can add to a request.
constexpr Seconds wake_up_allowance{250e-6};

std::string percent_of(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string how_busy(const PoolEvidence& seen) {
  return fmt::format("the client's {} was {} busy, and the server's {}",
                     seen.flow.streams > 1 ? "busiest thread" : "thread",
                     percent_of(seen.client.busy), percent_of(seen.server.busy));
}

LinkVerdict limit_of_shortage(const PoolEvidence& seen) {
  if (seen.shortage == Shortage::ports) {
    return {LinkLimit::ports,
            "The client's ports limited it: none was free for another connection. Widen its "
            "net.ipv4.ip_local_port_range, or ask for fewer --connections."};
  }
  return {LinkLimit::descriptors,
          fmt::format("The {}'s descriptors limited it: a thread may have {}. Raise its ulimit -n, "
                      "or spread the connections over more --streams.",
                      seen.shortage == Shortage::server_descriptors ? "server" : "client",
                      format_count(seen.descriptor_limit))};
}

/// Each drop idles a connection for a second. A counted run waits for its last, so one is enough.
bool waited_for_listen_queue(const PoolEvidence& seen) {
  if (seen.listen_drops == 0) return false;
  if (seen.flow.count && seen.longest >= std::max(handshake_retry, notable_share * seen.window)) {
    return true;
  }
  const Seconds all = static_cast<double>(seen.connections) * (seen.flow.warmup + seen.window);
  return static_cast<double>(seen.listen_drops) * handshake_retry >= notable_share * all;
}

/// A thread that sleeps has work whenever it wants its core.
double demand_of(const PoolEndLoad& end) {
  return end.spins ? end.busy : std::max(end.busy, std::min(end.cpu + end.off_core, 1.0));
}

bool has_no_reserve(const PoolEndLoad& end) {
  const bool fills_core =
      !end.spins && end.cpu * static_cast<double>(end.sharers) >= saturated_share;
  return fills_core || (demand_of(end) >= saturated_share && end.cpu >= notable_share);
}

LinkVerdict limit_of_listen_queue(const PoolEvidence& seen) {
  const bool would_gain = !has_no_reserve(seen.client) && !has_no_reserve(seen.server);
  return {LinkLimit::listen_queue,
          fmt::format("The server's listen queue limited it: it holds {}, and turned callers away "
                      "{} times, each for a second or more. Raise net.core.somaxconn there{}.",
                      format_count(seen.listen_queue), format_count(seen.listen_drops),
                      would_gain ? ""
                                 : "; that shortens the longest round trips, but may not raise the "
                                   "rate, since " +
                                       how_busy(seen))};
}

LinkVerdict kept_off_cores() {
  return {LinkLimit::cores,
          "The cores limited it: other work kept its threads off them. Try other --cpus, or a "
          "quieter machine."};
}

/// One end at least has no reserve.
LinkVerdict limit_of_cpu(const PoolEvidence& seen) {
  const bool is_server =
      has_no_reserve(seen.server) &&
      (!has_no_reserve(seen.client) || demand_of(seen.server) > demand_of(seen.client));
  const PoolEndLoad& end = is_server ? seen.server : seen.client;
  const char* name = is_server ? "server" : "client";
  if (end.sharers > 1) {
    return {LinkLimit::cores,
            fmt::format("The cores limited it: {} threads shared one at the {}. Try more cores{}.",
                        end.sharers, name, seen.flow.streams > 1 ? ", or fewer --streams" : "")};
  }
  if (end.off_core >= kept_off_share) return kept_off_cores();
  const std::uint64_t streams = 2 * seen.flow.streams;
  const bool are_both = has_no_reserve(seen.client) && has_no_reserve(seen.server);
  return {is_server ? LinkLimit::receiver : LinkLimit::sender,
          fmt::format("{} limited it: {}. With cores to spare, try --streams {}{}.",
                      are_both ? "The CPUs of both ends" : fmt::format("The {}'s CPU", name),
                      how_busy(seen), streams,
                      seen.connections < streams ? fmt::format(" --connections {}", streams) : "")};
}

/// The most of a request's time that it can have spent at an end. Behind each other connection of
/// its thread it waits once at most, which adds up to the thread's share of work.
Seconds most_time_at(const PoolEndLoad& end, Seconds in_use) {
  return end.busy * in_use + std::min(end.off_core * in_use, end.longest_stall + longest_wait);
}

/// Both ends had time to spare, so the rate is the connections over a request's time.
LinkVerdict limit_of_waiting(const PoolEvidence& seen) {
  const auto connections = static_cast<double>(seen.connections);
  const Seconds path = seen.path * (seen.flow.pool->reconnect ? 2 : 1);
  const Seconds elsewhere =
      seen.in_use - most_time_at(seen.client, seen.in_use) - most_time_at(seen.server, seen.in_use);
  if (elsewhere > unqueued_factor * path + wake_up_allowance) {
    return {LinkLimit::network,
            fmt::format("The network limited it: a request took {} on average, where the idle path "
                        "takes {}, and {}.",
                        to_string(seen.in_use), to_string(path), how_busy(seen))};
  }
  const Seconds work{(seen.client.busy + seen.server.busy) *
                     static_cast<double>(seen.flow.streams) / seen.rate};
  const bool met_no_queue = seen.in_use <= unqueued_factor * (path + work);
  const bool used_all = seen.rate * seen.in_use.count() >= saturated_share * connections;
  const bool were_off_core = std::max(seen.client.off_core, seen.server.off_core) >= notable_share;
  if ((used_all || !seen.flow.rate) && (met_no_queue || (seen.is_in_memory && !were_off_core))) {
    // Twice what the asked rate keeps in use.
    const double needed = 2 * seen.flow.rate.value_or(0) * seen.in_use.count();
    return {LinkLimit::connections,
            fmt::format("The number of connections limited it: each waits for its reply, so {}. "
                        "Try --connections {:.0f}.",
                        how_busy(seen), std::max(4 * connections, needed))};
  }
  if (were_off_core && seen.is_in_memory) return kept_off_cores();
  return {LinkLimit::unknown,
          fmt::format("No one limit shows: {}. If more --connections raise neither, it is the "
                      "network.",
                      how_busy(seen))};
}

}  // namespace

LinkVerdict limit_of_pool(const PoolEvidence& seen) {
  if (seen.shortage != Shortage::none) return limit_of_shortage(seen);
  if (seen.held_rate()) return {LinkLimit::rate, "The asked rate limited it."};
  if (waited_for_listen_queue(seen)) return limit_of_listen_queue(seen);
  if (seen.outage >= negligible_share * seen.window) {
    return {LinkLimit::network,
            fmt::format("The network limited it: it was out for {:.1f} s.", seen.outage.count())};
  }
  if (seen.failed >= notable_share) {
    return {LinkLimit::network,
            fmt::format("The network limited it: {} of the requests were refused or cut off.",
                        percent_of(seen.failed))};
  }
  if (has_no_reserve(seen.client) || has_no_reserve(seen.server)) return limit_of_cpu(seen);
  return limit_of_waiting(seen);
}

}  // namespace weir::link
