#include "link/analysis/conditions.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "host/cpu_quota.hpp"
#include "link/frames/sizes.hpp"
#include "link/kind/console.hpp"

namespace weir::link {
namespace {

/// Virtual machines pause for up to 4 ms, and a scheduler's slice is about as long.
constexpr Seconds stall_limit{0.05};
constexpr Seconds stall_limit_for_each_sharer{0.01};

double bits_per_second(const Flow& flow, double messages_per_second) {
  return messages_per_second * 8 * static_cast<double>(flow.size);
}

std::string socket_names(const SocketChoices& chosen) {
  std::string names;
  if (!chosen.congestion.empty()) names += "/congestion:" + chosen.congestion;
  if (chosen.dscp) names += fmt::format("/dscp:{}", *chosen.dscp);
  if (chosen.mss) names += fmt::format("/mss:{}", *chosen.mss);
  if (chosen.mptcp) names += "/mptcp";
  return chosen.multicast.empty() ? names : names + "/multicast";
}

std::string run_name_of(const Plan& plan, const Flow& flow) {
  std::string name = fmt::format("{}/size:{}", plan.transport, flow.size);
  if (flow.queues) {
    name += fmt::format("/{}", flow.queues->operation_name());
    if (flow.queues->pairs > 1) name += fmt::format("/qp:{}", flow.queues->pairs);
    if (const auto level = flow.queues->service_level) name += fmt::format("/sl:{}", *level);
    if (const auto which = flow.queues->traffic_class) name += fmt::format("/tclass:{}", *which);
  }
  if (plan.client_memory != plan.server_memory) {
    name += fmt::format("/memory:{}-{}", name_of(plan.client_memory), name_of(plan.server_memory));
  } else if (plan.client_memory != Memory::host) {
    name += fmt::format("/memory:{}", name_of(plan.client_memory));
  }
  if (flow.pool) {
    if (flow.pool->reply_size != flow.size) name += fmt::format("/reply:{}", flow.pool->reply_size);
    name += fmt::format("/connections:{}", flow.pool->connections);
    if (flow.pool->reconnect) name += "/reconnect";
  }
  if (flow.streams > 1) name += fmt::format("/streams:{}", flow.streams);
  if (flow.rate) {
    name += flow.role == Role::ping_pong
                ? fmt::format("/rate:{:.9g}pps", *flow.rate)
                : fmt::format("/rate:{:.9g}M", bits_per_second(flow, *flow.rate) / 1e6);
  }
  if (flow.burst > 1) name += fmt::format("/burst:{}", flow.burst);
  if (flow.offload) name += "/offload";
  if (flow.discard) name += "/discard";
  if (flow.zero_copy) name += "/zero-copy";
  if (flow.verify) name += "/verify";
  name += socket_names(plan.sockets);
  if (plan.flows.back().is_load()) return name + "/loaded";
  if (plan.flows.size() > 1) return fmt::format("{}/bidirectional:{}", name, flow.label());
  return flow.role == Role::reverse ? name + "/reverse" : name;
}

/// A sender may have written all its messages, and they may yet not have been waited for.
bool was_cut_short(const Record& record, const FlowTotals& totals) {
  const bool left_some = totals.clock_window && record.plan.flows.front().count;
  return !record.stop_reason.empty() && (totals.sent.stopped || left_some || record.lost_server);
}

List cpus_of(const std::vector<Seat>& seats, const FlowTotals& totals) {
  List cpus;
  for (const std::size_t lane : totals.lanes) {
    if (const std::optional<int> cpu = seats[lane].cpu) cpus.emplace_back(*cpu);
  }
  return cpus;
}

void set_path(Run& run, const Record& record, const TransportTraits& traits) {
  const LinkKind& keys = link_keys();
  const Path& path = record.path;
  keys.transport.set(run, record.plan.transport);
  keys.host.set(run, record.host);
  const bool is_routed = traits.uses_network && traits.sockets;
  if (is_routed || traits.frames) keys.ip_version.set(run, path.ipv6 ? 6 : 4);
  if (!is_routed) return;
  const auto known = [](const std::string& name) { return name.empty() ? Value{} : Value{name}; };
  keys.client_interface.set(run, known(path.client.interface));
  keys.server_interface.set(run, known(path.server.interface));
  keys.mtu.set(run, std::min(path.client.mtu, path.server.mtu));
}

void set_traffic(Run& run, const Record& record, const Flow& flow, const TransportTraits& traits) {
  const LinkKind& keys = link_keys();
  keys.size.set(run, flow.size);
  if (traits.frames || (traits.is_udp() && flow.size <= record.path.largest_datagram())) {
    keys.frame_size.set(run, frames::frame_size(flow.size, record.path.ipv6));
  }
  keys.streams.set(run, flow.streams);
  if (flow.pool) {
    const PoolKeys& pool = latency_kind().pool;
    pool.connections.set(run, flow.pool->connections);
    pool.reply_size.set(run, flow.pool->reply_size);
    pool.reconnect.set(run, flow.pool->reconnect);
  }
  if (flow.seconds) keys.asked_seconds.set(run, flow.seconds->count());
  if (flow.count) keys.count.set(run, *flow.count);
  keys.warmup.set(run, flow.warmup.count());
  if (flow.rate) {
    // Rounded, since the way back from messages to bits is not exact.
    keys.bit_rate.set(run, std::round(bits_per_second(flow, *flow.rate) * 1e3) / 1e3);
    keys.packet_rate.set(run, *flow.rate);
    keys.burst.set(run, flow.burst);
  }
  if (traits.datagrams) keys.batch.set(run, flow.batch);
  if (flow.role != Role::ping_pong) {
    keys.direction.set(run, flow.role == Role::reverse ? Direction::reverse : Direction::forward);
    keys.bidirectional.set(run, record.plan.flows.size() > 1);
    if (traits.can_offload) keys.offload.set(run, flow.offload);
    if (traits.can_discard) keys.discard.set(run, flow.discard);
    if (flow.zero_copy) keys.zero_copy.set(run, true);
  }
  if (flow.queues) {
    keys.operation.set(run, std::string{flow.queues->operation_name()});
    keys.queue_pairs.set(run, flow.queues->pairs);
    keys.queue_depth.set(run, flow.queues->depth);
    if (const auto level = flow.queues->service_level) keys.service_level.set(run, *level);
    if (const auto which = flow.queues->traffic_class) keys.traffic_class.set(run, *which);
    if (flow.queues->rdma_cm) keys.rdma_cm.set(run, true);
  }
}

void set_sockets(Run& run, const Record& record, const Flow& flow, const FlowTotals& totals) {
  const LinkKind& keys = link_keys();
  const SocketChoices& chosen = record.plan.sockets;
  const auto& tcp = record.log(flow.driver()).lanes[totals.lanes.front()].at_close.tcp;
  const std::string& congestion = tcp ? tcp->congestion : chosen.congestion;
  if (!congestion.empty()) keys.congestion.set(run, congestion);
  if (chosen.dscp) keys.dscp.set(run, *chosen.dscp);
  if (chosen.mss) keys.mss.set(run, *chosen.mss);
  if (chosen.mptcp) keys.mptcp.set(run, true);
  if (chosen.multicast.empty()) return;
  keys.multicast.set(run, chosen.multicast);
  keys.ttl.set(run, chosen.ttl);
}

std::string why_nothing_was_measured(const Record& record, const FlowTotals& totals) {
  if (!record.stop_reason.empty()) {
    return fmt::format("Cut short before anything was measured: {}.", record.stop_reason);
  }
  return totals.clock_window ? "Nothing was measured: no data arrived, though the server answers."
                             : "Nothing was measured: no message got through in the warm-up.";
}

void set_ends(Run& run, const Record& record, std::size_t flow, const FlowTotals& totals) {
  const LinkKind& keys = link_keys();
  const Plan& plan = record.plan;
  if (plan.client_memory != Memory::host || plan.server_memory != Memory::host) {
    keys.memory.set(run, std::string{name_of(plan.client_memory)});
    keys.server_memory.set(run, std::string{name_of(plan.server_memory)});
  }
  keys.verify.set(run, plan.flows[flow].verify);
  if (plan.socket_buffer) keys.socket_buffer.set(run, *plan.socket_buffer);
  keys.cpus.set(run, cpus_of(plan.client_seats, totals));
  keys.server_cpus.set(run, cpus_of(plan.server_seats, totals));
  for (const auto& [key, value] : record.client.parameters[flow]) run.parameters[key] = value;
  for (const auto& [key, value] : record.server.parameters[flow]) {
    run.parameters[keys.server.prefix + key] = value;
  }
}

void note_setup(Run& run, const Record& record, const Flow& flow, const FlowTotals& totals) {
  const control::PathEnd& sender = record.path.end_at(flow.driver());
  if (flow.offload && totals.sent_in_buffer == 0) {
    run.notes.push_back(fmt::format(
        "The path through {} refused segmentation offload, so each datagram was sent by itself.",
        sender.interface));
  } else if (flow.offload && !splits_segments(sender.interface_kind)) {
    link_keys().packets_are_real.set(run, false);
    run.notes.push_back(fmt::format(
        "With offload on {}, batches travel whole: these are not packets that a wire would carry.",
        sender.interface));
  }
  const TransportTraits& traits = record.plan.traits();
  if (traits.datagrams && traits.sockets && flow.size > record.path.largest_datagram()) {
    run.notes.push_back(
        fmt::format("The path carries {} B in a packet, so each datagram was fragmented.",
                    record.path.largest_datagram()));
  }
  if (const auto mss = mss_in_effect(run); mss < record.plan.sockets.mss) {
    run.notes.push_back(fmt::format(
        "The path's MTU allows an MSS of only {}, which is under --mss.", mss.value_or(0)));
  }
  if (record.passed_black_hole) {
    run.notes.push_back(fmt::format(
        "The other way has an MTU black hole: packets of over {} B vanish without an ICMP message, "
        "so TCP would hang in that direction.",
        std::min(record.path.client.mtu, record.path.server.mtu)));
  }
  for (const EndpointParameters* end : {&link_keys().client, &link_keys().server}) {
    if (end->xdp_mode.of(run) == "generic") {
      run.notes.push_back(fmt::format(
          "The {}'s driver did not take the XDP program, so its frames went the kernel's slower, "
          "generic way.",
          end->at_server ? "server" : "client"));
    }
    if (const auto others = end->other_ports.of(run); !others.empty()) {
      run.notes.push_back(fmt::format("The {} chose {}/{}, and not {}. Its -d and -i name another.",
                                      end->at_server ? "server" : "client", end->device.of(run),
                                      end->ib_port.of(run).value_or(1), others));
    }
  }
  if (link_keys().same_port.of(run)) {
    run.notes.emplace_back(
        "Both ends used one port, so the traffic turned round in the device and crossed no cable.");
  }
  // The kernel doubles what is asked, to make room for its own bookkeeping.
  const auto note_buffer = [&](const EndTotals& end, std::string_view name,
                               std::string_view setting) {
    if (!record.plan.socket_buffer || !end.buffer || *end.buffer >= 2 * *record.plan.socket_buffer)
      return;
    run.notes.push_back(
        fmt::format("The {}'s kernel capped --socket-buffer at {}; raise net.core.{}.", name,
                    format_size(*end.buffer / 2), setting));
  };
  note_buffer(totals.sender, "sender", "wmem_max");
  note_buffer(totals.receiver, "receiver", "rmem_max");
}

}  // namespace

Run begin_run(const LinkKind& kind, const Record& record, std::size_t flow,
              const FlowTotals& totals) {
  Run run{.kind = std::string{kind.name},
          .name = run_name_of(record.plan, record.plan.flows[flow])};
  set_path(run, record, record.plan.traits());
  set_traffic(run, record, record.plan.flows[flow], record.plan.traits());
  set_sockets(run, record, record.plan.flows[flow], totals);
  set_ends(run, record, flow, totals);
  shared_details().cut_short.set(run, was_cut_short(record, totals));
  if ((!totals.sender.began && !totals.clock_window) || totals.sent.bytes == 0) {
    run.status = Status::failed;
    run.notes.push_back(why_nothing_was_measured(record, totals));
    return run;
  }
  note_sharing(run, record.shared_server);
  note_setup(run, record, record.plan.flows[flow], totals);
  check_ports(run, record, record.plan.flows[flow], totals);
  if (record.plan.sockets.mptcp && !totals.subflows && !record.lost_server) {
    invalidate(run,
               "It fell back to plain TCP: the server lacks MPTCP (sysctl net.mptcp.enabled), or "
               "something on the path removes its options.");
  }
  return run;
}

std::string nothing_arrived_note(const Run& run) {
  if (link_keys().multicast.node(run).exists()) {
    return fmt::format(
        "Nothing arrived. A router passes multicast on only if it is set up to route the group, "
        "and --ttl, which was {}, is more than the number of routers on the way. A firewall, or a "
        "switch that snoops on IGMP or MLD, can drop it too.",
        link_keys().ttl.node(run).text());
  }
  return "Nothing arrived. Try a smaller --size; if a firewall is in the way, open the server's "
         "port "
         "for UDP too, or open a range and give it to weir serve --data-ports.";
}

std::optional<double> wire_bits(const Run& run) {
  const auto frame = link_keys().frame_size.of(run);
  return frame ? std::optional{8 * static_cast<double>(frames::wire_size(*frame))} : std::nullopt;
}

void copy_metric(const Run& from, const MetricKey& from_key, Run& to, const MetricKey& to_key) {
  if (const Value* value = from.metrics.values().find(from_key)) {
    to.metrics.set(to_key, *value, to_key.traits.better);
  }
}

void set_verdict(Run& run, const LinkVerdict& verdict) {
  Fields stored;
  link_keys().limit.set(stored, verdict.limit);
  link_keys().verdict_text.set(stored, verdict.text);
  link_keys().verdict.set(run, std::move(stored));
}

void note_sharing(Run& run, bool shared_server) {
  link_keys().shared_server.set(run, shared_server);
  if (!shared_server) return;
  run.notes.emplace_back(
      "It shared the server with another client, whose run may have affected it.");
}

std::string describe_rate(const Flow& flow, double messages_per_second) {
  return fmt::format("{} ({})", to_string(BitRate{bits_per_second(flow, messages_per_second)}),
                     to_string(MessageRate{messages_per_second}));
}

bool check_rate(Run& run, const Flow& flow, const FlowTotals& totals, Seconds seconds,
                std::string_view blame) {
  const double reached =
      static_cast<double>(totals.sent.bytes) / static_cast<double>(flow.size) / seconds.count();
  if (!flow.rate || reached >= (1 - negligible_share) * *flow.rate) return true;
  invalidate(run, fmt::format("It reached {} of the asked {}: the {} was the limit.",
                              format_percent(100 * reached / *flow.rate),
                              describe_rate(flow, *flow.rate), blame));
  return false;
}

bool has_stalled(const Flow& flow, const EndTotals& end) {
  const Seconds limit =
      stall_limit + stall_limit_for_each_sharer * static_cast<double>(end.sharers - 1);
  // Unpaced, a stall only lowers the average; paced, the catching up changes the traffic too.
  return end.began && end.longest_stall > limit &&
         (flow.rate || end.longest_stall >= end.span * negligible_share);
}

void check_stall(Run& run, const Flow& flow, std::string_view name, const EndTotals& end) {
  if (!has_stalled(flow, end)) return;
  invalidate(run,
             fmt::format("The {} stalled for {}, so the figures are not the link's; run it again "
                         "on a quieter machine.",
                         name, to_string(end.longest_stall)));
}

std::string used_up_quota(const Record& record, const Flow& flow, Seconds window) {
  // Unpaced, a pause only lowers the average; otherwise it is in the gaps or the round trips.
  const bool is_average = !flow.rate && flow.role != Role::ping_pong;
  for (const Side side : {Side::client, Side::server}) {
    const std::optional<double> cores = record.path.end_at(side).cpu_quota;
    if (!cores || record.log(side).paused <= (is_average ? window * negligible_share : Seconds{}))
      continue;
    const char* owner = record.own_peer ? "" : side == Side::client ? "client's " : "server's ";
    return owner + host::describe_quota(*cores);
  }
  return "";
}

void blame_quota(Run& run, std::string_view quota) {
  if (link_keys().verdict.node(run).exists()) {
    set_verdict(run, {LinkLimit::cores, "The CPU quota limited it."});
  }
  invalidate(
      run, fmt::format("The {} was used up, so the figures are not the link's; raise it.", quota));
}

bool check_quota(Run& run, const Record& record, const Flow& flow, const FlowTotals& totals) {
  const std::string quota = used_up_quota(record, flow, totals.sender.span);
  if (!quota.empty()) blame_quota(run, quota);
  return quota.empty();
}

void check_payload(Run& run, const Flow& flow, std::uint64_t corrupt_bytes) {
  if (!flow.verify) return;
  throughput_kind().corrupt_bytes.set(run, corrupt_bytes);
  if (corrupt_bytes > 0) {
    invalidate(run,
               fmt::format("Payload bytes that arrived changed: {}.", format_count(corrupt_bytes)));
  }
}

void check_complete(Run& run, const Record& record, const FlowTotals& totals) {
  if (!was_cut_short(record, totals)) return;
  invalidate(run, fmt::format("Cut short after {}: {}.", to_string(totals.sender.span),
                              record.stop_reason));
}

}  // namespace weir::link
