#include "link/session/planning.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/require.hpp"
#include "link/engine/message_header.hpp"
#include "link/frames/sizes.hpp"
#include "link/iperf3/measure.hpp"
#include "link/session/seating.hpp"
#include "link/transports/kernel_port.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {
namespace {

constexpr Seconds default_seconds{5};
constexpr std::uint64_t default_stream_size = 1 << 20;
constexpr std::uint64_t default_request_size = 64;
constexpr std::uint64_t ethernet_payload = 1472;
/// Below this rate for a stream, each datagram can have its own system call and its own gap.
constexpr double offload_from_rate = 100'000;

/// TCP doubles its rate each round trip, overshoots, and repairs that: at 1 Gbit/s and 100 ms, it
/// takes ten doublings and five round trips more.
constexpr double round_trips_to_settle = 15;
constexpr Seconds longest_default_warmup{5};
/// Requests beside a load: enough for a 99th percentile in 5 s, and a small part of a slow link.
constexpr double usual_request_rate = 100;
constexpr double least_request_rate = 10;
constexpr double most_request_rate = 10'000;
constexpr double most_request_bits = 1e6;

bool is_flat_out(const std::optional<Rate>& rate) {
  return !rate || std::holds_alternative<MaxRate>(*rate);
}

/// `fills_path` is whether a stream goes as fast as it can.
Seconds default_warmup(std::optional<Seconds> seconds, bool fills_path, const Path& path) {
  if (!seconds) return Seconds{0.1};
  const Seconds usual = std::min(Seconds{0.5}, *seconds / 5);
  // The runs of an incast must share one window.
  if (!fills_path || path.is_incast) return usual;
  const Seconds settling =
      std::min(round_trips_to_settle * path.least_round_trip, longest_default_warmup);
  return std::max(usual, Seconds{static_cast<double>(nearest_tick(settling)) / ticks_a_second});
}

/// A ping-pong sends the fewest requests when the queue is longest, and so would understate it.
MessageRate default_request_rate(const LatencyOptions& options, std::uint64_t size) {
  const double usual = std::clamp(most_request_bits / (8 * static_cast<double>(size)),
                                  least_request_rate, usual_request_rate);
  if (options.count) {
    const double in_usual_time = static_cast<double>(*options.count) / default_seconds.count();
    return MessageRate{std::clamp(in_usual_time, usual, most_request_rate)};
  }
  const Seconds time = options.seconds.value_or(default_seconds);
  return MessageRate{std::max(usual, static_cast<double>(options.streams) / time.count())};
}

/// The payload that --size or --frame-size asks for.
std::optional<std::uint64_t> asked_size(const LinkOptions& options, const Path& path) {
  if (!options.frame_size) {
    return !options.size && is_atomic(options.operation) ? atomic_size : options.size;
  }
  require(!options.size, "give --size or --frame-size, not both");
  const TransportTraits& traits = find_transport(options.transport).traits();
  require(traits.is_udp(), "--frame-size needs --transport udp, dpdk or xdp");
  const std::uint64_t overhead = frames::headers(path.ipv6) + frames::check_sequence;
  require_within(*options.frame_size, frames::frame_size(sizeof(MessageHeader), path.ipv6),
                 overhead + (traits.frames ? traits.max_size : path.largest_datagram()),
                 path.ipv6 ? "--frame-size with IPv6" : "--frame-size");
  return *options.frame_size - overhead;
}

std::uint64_t default_size(const LinkOptions& options, const TransportTraits& traits,
                           const Path& path) {
  std::uint64_t best = traits.datagrams ? path.largest_datagram() : default_stream_size;
  best = traits.default_size.value_or(best);
  // Loopback's MTU would leave offload one datagram to a buffer.
  if (traits.frames || (traits.datagrams && options.offload.value_or(false))) {
    best = usual_size(options, path);
  }
  const auto* bits = options.rate ? std::get_if<BitRate>(&*options.rate) : nullptr;
  if (bits == nullptr) return best;
  // A message every millisecond, so that a low rate is still a steady one.
  const double paced = bits->per_second / 8000 / static_cast<double>(options.streams);
  const auto least = static_cast<double>(std::min(best, ethernet_payload));
  return static_cast<std::uint64_t>(std::clamp(paced, least, static_cast<double>(best)));
}

bool choose_offload(const LinkOptions& options, const Flow& flow, const TransportTraits& traits,
                    const Path& path) {
  if (options.offload) return *options.offload;
  const control::PathEnd& sender = path.end_at(flow.driver());
  const bool keeps_pace = !flow.rate || flow.burst > 1 ||
                          *flow.rate / static_cast<double>(flow.streams) >= offload_from_rate;
  return traits.can_offload && keeps_pace && flow.size <= path.largest_datagram() &&
         !sender.interface.empty() && splits_segments(sender.interface_kind);
}

std::uint64_t choose_batch(const Flow& flow, const TransportTraits& traits) {
  const auto messages_in = [&](std::uint64_t bytes, std::uint64_t most) {
    return std::clamp<std::uint64_t>(bytes / std::max<std::uint64_t>(flow.size, 1), 1, most);
  };
  if (flow.role == Role::ping_pong && !flow.rate) return 1;
  // On a stream each message is its own write, and a batch only spares looks at the clock.
  if (!traits.datagrams) return messages_in(64 << 10, 64);
  if (flow.offload) return 8 * messages_in(traits.max_size, 128);
  return messages_in(512 << 10, traits.default_batch);
}

Flow make_flow(const LinkOptions& options, Role role, std::uint64_t size, const Path& path) {
  const Transport& transport = find_transport(options.transport);
  const TransportTraits& traits = transport.traits();
  Flow flow{.role = role, .streams = options.streams, .size = size, .burst = options.burst};
  if (const auto rate = message_rate(options.rate.value_or(MaxRate{}), size)) {
    flow.rate = rate->per_second;
  }
  flow.count = options.count;
  flow.seconds = options.count ? options.seconds : options.seconds.value_or(default_seconds);
  const bool fills_path = !traits.datagrams && role != Role::ping_pong && !flow.rate;
  flow.warmup = options.warmup.value_or(default_warmup(flow.seconds, fills_path, path));
  flow.by_clock = fills_path && !flow.count && traits.uses_network && !path.is_in_memory();
  flow.verify = options.verify;
  if (role != Role::ping_pong) {
    flow.discard = options.discard;
    flow.zero_copy = options.zero_copy;
    flow.offload = choose_offload(options, flow, traits, path);
  }
  if (options.batch && !traits.datagrams) throw InputError("--batch is for datagram transports");
  flow.batch = options.batch.value_or(choose_batch(flow, traits));
  if (traits.has_queue_pairs || options.operation || options.queue_pairs || options.queue_depth ||
      options.inline_size || options.service_level || options.traffic_class || options.rdma_cm) {
    flow.queues = {options.operation.value_or(Operation::write),
                   options.queue_pairs.value_or(1),
                   options.queue_depth.value_or(0),
                   options.inline_size,
                   options.service_level,
                   options.traffic_class,
                   options.rdma_cm};
  }
  transport.complete(flow, options);
  return flow;
}

std::vector<Flow> one_way_flows(const LinkOptions& options, const Path& path) {
  const TransportTraits& traits = find_transport(options.transport).traits();
  if (traits.datagrams && !traits.reliable && path.to_another_host && !options.rate) {
    throw InputError(fmt::format(
        "{} to another host needs a --rate, since it does not slow down for other traffic; try "
        "--rate 100M, or --rate max to flood the path",
        options.transport));
  }
  require(options.multicast.empty() || options.rate || !traits.datagrams,
          "--multicast needs a --rate, since a switch may pass it on to every host");
  const std::uint64_t size =
      asked_size(options, path).value_or(default_size(options, traits, path));
  if (traits.can_offload && options.offload.value_or(false) && size <= traits.max_size &&
      size > path.largest_datagram()) {
    throw InputError(fmt::format("with --offload a datagram must fit the path, which carries {} B",
                                 path.largest_datagram()));
  }
  std::vector<Flow> flows;
  if (options.direction != Direction::reverse)
    flows.push_back(make_flow(options, Role::forward, size, path));
  if (options.direction != Direction::forward)
    flows.push_back(make_flow(options, Role::reverse, size, path));
  return flows;
}

/// An option that would be ignored is refused: its user expects something else to be measured.
void check_devices(const LinkOptions& options) {
  const Transport& transport = find_transport(options.transport);
  const DeviceOptions& device = options.device;
  require(!transport.traits().sockets || (device.name.empty() && options.server_device.empty()),
          fmt::format("--device needs --transport rdma, dpdk or xdp; {} takes --bind",
                      transport.name()));
  require(transport.traits().has_queue_pairs ||
              (!device.ib_port && !device.gid_index && !device.pkey_index),
          "--ib-port, --gid-index and --pkey-index need --transport rdma; iperf3's -i is "
          "--interval here");
  require(device.eal.empty() || transport.name() == "dpdk", "--eal needs --transport dpdk");
  require(device.gpu == 0 || options.memory == Memory::cuda ||
              (options.host.empty() && options.server_memory == Memory::cuda),
          "--gpu needs --memory cuda");
  require(transport.traits().frames || (device.data_address.empty() && device.gateway.empty()),
          "--data-address and --gateway need --transport dpdk or xdp");
  require(!transport.traits().frames || !options.host.empty() ||
              device.name.empty() == options.server_device.empty(),
          "with no HOST, give both --device and --server-device");
  require(device.name.empty() || device.name != options.server_device || !transport.traits().frames,
          "--device and --server-device must be two ports");
  require(options.server_device.empty() || options.host.empty(),
          "a server chooses its own device: give --device to weir serve, not --server-device here");
}

Plan assemble(const LinkOptions& options, std::vector<Flow> flows, const Path& path) {
  Plan plan{.transport = std::string{find_transport(options.transport).name()},
            .flows = std::move(flows),
            .socket_buffer = options.socket_buffer,
            .round_trip = path.round_trip,
            .client_memory = options.memory,
            .server_memory = options.server_memory.value_or(options.memory),
            .sockets = {options.congestion, options.dscp, options.mss, options.mptcp,
                        options.multicast, options.ttl.value_or(1), options.spread_segments},
            .translated = path.translated,
            .least_round_trip = path.least_round_trip};
  check_devices(options);
  require(!options.ttl || !options.multicast.empty(), "--ttl needs --multicast");
  for (const Flow& flow : plan.flows) check_flow(flow, plan.transport);
  Seating seating = seat_threads(
      plan.lanes().size(), {path.client.cpus, options.cpus, path.client.cpu_quota},
      {path.server.cpus, options.server_cpus, path.server.cpu_quota}, path.same_machine());
  plan.client_seats = std::move(seating.client);
  plan.server_seats = std::move(seating.server);
  for (std::vector<Seat>* seats : {&plan.client_seats, &plan.server_seats}) {
    for (Seat& seat : *seats) seat.rationed = seat.rationed || !options.spin;
  }
  check_plan(plan, widest_limits);
  heed_cap(plan, path.max_rate);
  return plan;
}

}  // namespace

std::uint64_t Path::largest_datagram() const {
  const std::uint64_t mtu = std::clamp<std::uint64_t>(std::min(client.mtu, server.mtu), 68, 65535);
  return mtu - (ipv6 ? 48 : 28);
}

bool Path::same_machine() const {
  return !client.machine_id.empty() && client.machine_id == server.machine_id;
}

std::optional<BitRate> max_rate_in(Node server_environment) {
  const double rate = server_environment[max_rate_key].number().value_or(0);
  return rate > 0 ? std::optional{BitRate{rate}} : std::nullopt;
}

// Software devices hand a buffer on whole.
bool splits_segments(std::string_view interface_kind) { return is_on_hardware(interface_kind); }

std::uint64_t usual_size(const LinkOptions& options, const Path& path) {
  const TransportTraits& traits = find_transport(options.transport).traits();
  const std::uint64_t largest = path.largest_datagram();
  if (is_atomic(options.operation)) return atomic_size;
  if (!traits.frames)
    return traits.default_size.value_or(largest > 16384 ? ethernet_payload : largest);
  // The control connection may take another way, with jumbo frames that the ports do not carry.
  return std::min(largest,
                  frames::usual_mtu + frames::ethernet_header - frames::headers(path.ipv6));
}

Plan plan_throughput(const LinkOptions& options, const Path& path) {
  if (options.iperf3) return iperf3::plan_against_server(options, path);
  return assemble(options, one_way_flows(options, path), path);
}

Plan plan_latency(const LatencyOptions& options, const Path& path) {
  require(!options.iperf3, "iperf3's protocol has no round trips");
  const std::uint64_t size = asked_size(options, path).value_or(default_request_size);
  const std::uint64_t reply_size = options.reply_size.value_or(size);
  const std::uint64_t largest = std::max(size, reply_size);
  LinkOptions requests = options;
  // Nothing would hold a ping-pong under a server's cap.
  if (!options.rate && (options.load || path.max_rate)) {
    const double allowed = path.max_rate
                               ? path.max_rate->per_second / 8 / static_cast<double>(largest)
                               : max_message_rate;
    requests.rate =
        MessageRate{std::min(default_request_rate(options, largest).per_second, allowed)};
  }
  std::vector<Flow> flows{make_flow(requests, Role::ping_pong, size, path)};
  if (options.connections || options.reply_size || options.reconnect) {
    flows.front().pool = {options.connections.value_or(options.streams), reply_size,
                          options.reconnect};
  }
  if (options.load) {
    if (!options.warmup && !find_transport(options.transport).traits().datagrams) {
      flows.front().warmup = default_warmup(flows.front().seconds, is_flat_out(options.load), path);
    }
    if (auto& queues = flows.front().queues) queues->pairs = 1;
    LinkOptions load{.transport = options.transport,
                     .size = options.load_size,
                     // Half, so that the load is in its window when the round trips begin theirs.
                     .warmup = flows.front().warmup / 2,
                     .rate = options.load,
                     .streams = options.load_streams.value_or(1),
                     .direction = options.direction,
                     .offload = options.offload,
                     .discard = options.discard,
                     .verify = options.verify,
                     .device = options.device,
                     .operation = options.operation,
                     .queue_depth = options.queue_depth,
                     .queue_pairs = options.queue_pairs,
                     .inline_size = options.inline_size,
                     .zero_copy = options.zero_copy,
                     .service_level = options.service_level,
                     .traffic_class = options.traffic_class,
                     .rdma_cm = options.rdma_cm};
    for (Flow flow : one_way_flows(load, path)) {
      flow.seconds.reset();
      flows.push_back(flow);
    }
  } else if (options.load_size || options.load_streams) {
    throw InputError("--load-size and --load-streams need a --load");
  } else if (options.direction != Direction::forward || options.offload.value_or(false) ||
             options.discard || options.zero_copy) {
    throw InputError(
        "a round trip goes both ways, one message at a time; --reverse, --bidirectional, "
        "--offload, "
        "--zero-copy and --discard describe the stream of a --load");
  }
  return assemble(options, std::move(flows), path);
}

}  // namespace weir::link
