#include "link/plan.hpp"

#include <fmt/format.h>

#include "core/require.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {
namespace {

void check_bounds(const Flow& flow) {
  require(!flow.count || !flow.seconds, "give --seconds or --count, not both");
  require(flow.warmup >= Seconds{} && flow.warmup <= max_seconds, "--warmup must be within a year");
  if (flow.count) {
    require_within(*flow.count, 1, max_count, "--count");
    require(*flow.count >= flow.streams, "--count is the total, so it must be at least --streams");
  }
  if (flow.seconds) {
    require(*flow.seconds >= Seconds{0.001} && *flow.seconds <= max_seconds,
            "--seconds must be from 1 ms to a year");
  }
  if (!flow.rate) return require(flow.burst == 1, "--burst needs a --rate");
  const double stream_rate = *flow.rate / static_cast<double>(flow.streams);
  require(*flow.rate <= max_message_rate, "the rate is over 10^12 messages a second");
  require(stream_rate >= min_message_rate,
          "the rate gives a stream less than one message in 100 s; raise it, or lower --size");
  require(!flow.seconds || stream_rate * flow.seconds->count() >= 0.5,
          "the rate gives a stream less than one message in the whole run; raise it or --seconds, "
          "or lower --size");
}

void check_pool(const Plan& plan, const Flow& flow, const ServerLimits& limits) {
  const ConnectionPool& pool = *flow.pool;
  const std::string options = "--connections, --reply-size and --reconnect ";
  require(&flow == &plan.flows.front() && flow.role == Role::ping_pong,
          options + "are for round trips");
  require(plan.transport == "tcp", options + "need --transport tcp");
  require(!plan.sockets.mptcp, options + "do not go with --mptcp");
  require(plan.client_memory == Memory::host && plan.server_memory == Memory::host,
          options + "need --memory host");
  require_within(pool.connections, 1, max_connections, "--connections");
  require_within(pool.reply_size, 1, max_size, "--reply-size");
  require(pool.connections >= flow.streams,
          "--connections is the total, so it must be at least --streams");
  require(flow.count.value_or(max_count) >= pool.connections,
          "--count is the total, so it must be at least --connections");
  require(
      flow.largest_message() * pool.connections <= max_bytes_in_connections,
      fmt::format("--connections times the larger of --size and --reply-size must be at most {}",
                  format_size(max_bytes_in_connections)));
  require(pool.connections <= limits.connections,
          fmt::format("{} connections are over this server's --max-connections of {}",
                      format_count(pool.connections), format_count(limits.connections)));
}

void check_sockets(const Plan& plan) {
  const SocketChoices& chosen = plan.sockets;
  const TransportTraits& traits = plan.traits();
  const bool is_ip = traits.sockets && traits.uses_network;
  require((is_ip && !traits.datagrams) || (chosen.congestion.empty() && !chosen.mptcp),
          "--congestion and --mptcp need --transport tcp");
  require(is_ip || (!chosen.dscp && !chosen.mss), "--dscp and --mss need --transport tcp or udp");
  if (chosen.dscp) require_within(*chosen.dscp, 0, max_dscp, "--dscp");
  if (chosen.mss) require_within(*chosen.mss, min_mss, max_mss, "--mss");
  if (plan.socket_buffer) {
    require(traits.sockets, fmt::format("{} has no --socket-buffer", plan.transport));
    require_within(*plan.socket_buffer, 1, max_socket_buffer, "--socket-buffer");
  }
  if (chosen.multicast.empty()) return;
  require(is_ip && traits.datagrams, "--multicast needs --transport udp");
  const auto group = host::Address::parse(chosen.multicast);
  require(group && group->is_multicast(),
          "--multicast takes the address of a group, such as 239.1.2.3 or ff15::1");
  require(plan.flows.back().role != Role::ping_pong,
          "round trips go to one host; --multicast describes the stream of a --load");
  require_within(chosen.ttl, 0, 255, "--ttl");
}

}  // namespace

void check_rate_cap(const Flow& flow, BitRate cap) {
  const double bits = 8 * static_cast<double>(flow.largest_message());
  const auto fits_a_second = [&](std::uint64_t messages) {
    return static_cast<double>(messages) * bits <= cap.per_second;
  };
  const std::string limit = "this server's --max-rate of " + to_string(cap);
  if (flow.rate) {
    const BitRate rate{*flow.rate * bits};
    // The way from bits to messages and back is not exact.
    require(rate.per_second <= cap.per_second * (1 + 1e-9),
            fmt::format("{} is over {}", to_string(rate), limit));
    require(fits_a_second(flow.burst * flow.streams),
            fmt::format("a burst on every stream is over a second of {}; lower --burst or --size",
                        limit));
  } else {
    require(
        flow.count && flow.warmup == Seconds{} && fits_a_second(*flow.count),
        fmt::format("{} needs a {} of at most that", limit, flow.is_load() ? "--load" : "--rate"));
  }
}

void require_within(std::uint64_t value, std::uint64_t least, std::uint64_t most,
                    std::string_view option) {
  require(value >= least && value <= most,
          fmt::format("{} must be from {} to {}, not {}", option, format_count(least),
                      format_count(most), format_count(value)));
}

std::string_view Flow::label() const {
  return role == Role::forward ? "forward" : role == Role::reverse ? "reverse" : "round trips";
}

const TransportTraits& Plan::traits() const { return find_transport(transport).traits(); }

std::vector<Lane> Plan::lanes() const {
  std::vector<Lane> all;
  for (std::size_t index = 0; index < flows.size(); ++index) {
    for (std::uint64_t stream = 0; stream < flows[index].streams; ++stream) {
      all.push_back({&flows[index], index, stream});
    }
  }
  return all;
}

void check_flow(const Flow& flow, std::string_view transport) {
  const TransportTraits& traits = find_transport(transport).traits();
  require_within(flow.size, traits.min_size(), traits.max_size,
                 fmt::format("--size on {}", transport));
  require_within(flow.streams, 1, max_streams, "--streams");
  require_within(flow.batch, 1, max_batch, "--batch");
  require_within(flow.burst, 1, max_burst, "--burst");
  require(flow.size * flow.batch * flow.streams <= max_bytes_in_batches,
          fmt::format("--size times --batch times --streams must be at most {}",
                      format_size(max_bytes_in_batches)));
  require(!flow.offload || traits.can_offload, fmt::format("{} has no --offload", transport));
  require(!flow.discard || traits.can_discard, fmt::format("{} has no --discard", transport));
  require(!flow.zero_copy || traits.can_discard, fmt::format("{} has no --zero-copy", transport));
  require(!flow.by_clock || (!traits.datagrams && !flow.count && flow.role != Role::ping_pong),
          "only a timed stream can be counted by the clock");
  require(!flow.discard || !flow.verify, "--verify needs the bytes that --discard throws away");
  require(
      flow.queues.has_value() == traits.has_queue_pairs,
      fmt::format(
          "--operation, --tx-depth, --qp, --inline-size, --sl, --tclass and --rdma-cm are not for "
          "{}; the time to measure is --seconds, not -t",
          transport));
  check_bounds(flow);
  find_transport(transport).check(flow);
}

void heed_cap(Plan& plan, std::optional<BitRate> cap) {
  // With none at all, a flow at the cap could never make up for a late wake-up.
  constexpr double least_headroom = 1.1;
  for (Flow& flow : plan.flows) {
    const std::optional<BitRate> rate = flow.bit_rate();
    if (cap && rate) flow.headroom = std::max(cap->per_second / rate->per_second, least_headroom);
  }
}

void check_plan(const Plan& plan, const ServerLimits& limits) {
  require(!plan.flows.empty() && plan.flows.size() <= 3 && !plan.flows.front().is_load(),
          "a plan has one to three flows, and the first has an end");
  for (const Flow& flow : plan.flows) {
    check_flow(flow, plan.transport);
    if (flow.pool) check_pool(plan, flow, limits);
    require(!flow.discard || plan.memory(opposite(flow.driver())) != Memory::cuda,
            "--memory cuda needs the bytes that --discard throws away");
    require(!flow.zero_copy || plan.memory(flow.driver()) == Memory::host,
            "--zero-copy sends from the kernel's own pages, so it needs --memory host");
    if (limits.rate) check_rate_cap(flow, *limits.rate);
    require(flow.largest_message() <= limits.size,
            fmt::format("messages of {} are over this server's --max-size of {}",
                        format_size(flow.largest_message()), format_size(limits.size)));
    require(flow.streams <= limits.streams,
            fmt::format("{} streams are over this server's --max-streams of {}", flow.streams,
                        limits.streams));
    require(flow.seconds.value_or(Seconds{}) <= limits.seconds && flow.warmup <= limits.seconds,
            fmt::format("the run is longer than this server's --max-seconds of {}",
                        limits.seconds.count()));
  }
  check_sockets(plan);
  const std::size_t lanes = plan.lanes().size();
  require(plan.client_seats.size() == lanes && plan.server_seats.size() == lanes,
          "a plan has a seat at each end for each stream");
  for (const Seconds time : {plan.round_trip, plan.least_round_trip}) {
    require(time >= Seconds{} && time <= Seconds{60}, "the round trip is over a minute");
  }
}

}  // namespace weir::link
