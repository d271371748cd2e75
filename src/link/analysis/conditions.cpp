#include "link/analysis/conditions.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "host/cpu_quota.hpp"
#include "link/analysis/ports.hpp"
#include "link/frames/sizes.hpp"
#include "link/transports/transport.hpp"
#include "report/lookup.hpp"

namespace weir::link {
namespace {

/// Virtual machines pause for up to 4 ms, and a scheduler's slice is about as long.
constexpr Seconds stall_limit{0.05};
constexpr Seconds stall_limit_for_each_sharer{0.01};

double bits_per_second(const Flow& flow, double messages_per_second) {
  return messages_per_second * 8 * static_cast<double>(flow.size);
}

std::string name_of(const Plan& plan, const Flow& flow) {
  std::string name = fmt::format("{}/size:{}", plan.transport, flow.size);
  if (flow.queues) {
    name += fmt::format("/{}", flow.queues->operation_name());
    if (flow.queues->pairs > 1) name += fmt::format("/qp:{}", flow.queues->pairs);
  }
  if (plan.client_memory != plan.server_memory) {
    name += fmt::format("/memory:{}-{}", link::name_of(plan.client_memory),
                        link::name_of(plan.server_memory));
  } else if (plan.client_memory != Memory::host) {
    name += fmt::format("/memory:{}", link::name_of(plan.client_memory));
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
  if (flow.verify) name += "/verify";
  if (plan.flows.back().is_load()) return name + "/loaded";
  if (plan.flows.size() > 1) return fmt::format("{}/bidirectional:{}", name, flow.label());
  return flow.role == Role::reverse ? name + "/reverse" : name;
}

Value cpus_of(const Plan& plan, Side side, std::size_t flow) {
  List cpus;
  const std::vector<Lane> lanes = plan.lanes();
  for (std::size_t index = 0; index < lanes.size(); ++index) {
    const std::optional<int> cpu = plan.seats(side)[index].cpu;
    if (lanes[index].flow_index == flow && cpu) cpus.emplace_back(*cpu);
  }
  return cpus;
}

Fields parameters_of(const Record& record, std::size_t index) {
  const Plan& plan = record.plan;
  const Flow& flow = plan.flows[index];
  const Traits traits = find_transport(plan.transport).traits();
  Fields parameters{{"transport", plan.transport}, {"host", record.host}};
  if (traits.uses_network && traits.sockets) {
    const auto known = [](const std::string& name) { return name.empty() ? Value{} : Value{name}; };
    parameters["ip_version"] = record.path.ipv6 ? 6 : 4;
    parameters["interface"] = known(record.path.client.interface);
    parameters["server_interface"] = known(record.path.server.interface);
    parameters["mtu"] = std::min(record.path.client.mtu, record.path.server.mtu);
  }
  if (traits.frames) parameters["ip_version"] = record.path.ipv6 ? 6 : 4;
  parameters["size"] = flow.size;
  if (traits.frames || (traits.is_udp() && flow.size <= record.path.largest_datagram())) {
    parameters["frame_size"] = frames::frame_size(flow.size, record.path.ipv6);
  }
  parameters["streams"] = flow.streams;
  if (flow.seconds) parameters["seconds"] = flow.seconds->count();
  if (flow.count) parameters["count"] = *flow.count;
  parameters["warmup_seconds"] = flow.warmup.count();
  if (flow.rate) {
    // Rounded, since the way back from messages to bits is not exact.
    parameters["rate_bits_per_second"] = std::round(bits_per_second(flow, *flow.rate) * 1e3) / 1e3;
    parameters["rate_packets_per_second"] = *flow.rate;
    parameters["burst"] = flow.burst;
  }
  if (traits.datagrams) parameters["batch"] = flow.batch;
  if (flow.role != Role::ping_pong) {
    parameters["direction"] = flow.label();
    parameters["bidirectional"] = plan.flows.size() > 1;
    if (traits.can_offload) parameters["offload"] = flow.offload;
    if (traits.can_discard) parameters["discard"] = flow.discard;
  }
  if (flow.queues) {
    parameters["operation"] = flow.queues->operation_name();
    parameters["queue_pairs"] = flow.queues->pairs;
    parameters["queue_depth"] = flow.queues->depth;
  }
  if (plan.client_memory != Memory::host || plan.server_memory != Memory::host) {
    parameters["memory"] = link::name_of(plan.client_memory);
    parameters["server_memory"] = link::name_of(plan.server_memory);
  }
  parameters["verify"] = flow.verify;
  if (plan.socket_buffer) parameters["socket_buffer"] = *plan.socket_buffer;
  parameters["cpus"] = cpus_of(plan, Side::client, index);
  parameters["server_cpus"] = cpus_of(plan, Side::server, index);
  for (const auto& [key, value] : record.client.parameters[index]) parameters[key] = value;
  for (const auto& [key, value] : record.server.parameters[index]) {
    parameters["server_" + key] = value;
  }
  return parameters;
}

void note_setup(Run& run, const Record& record, const Flow& flow, const Totals& totals) {
  const control::Site& sender = record.path.site(flow.driver());
  if (flow.offload && totals.sent_in_buffer == 0) {
    run.notes.push_back(fmt::format(
        "The path through {} refused segmentation offload, so each datagram was sent by itself.",
        sender.interface));
  } else if (flow.offload && !splits_segments(sender.interface_kind)) {
    run.details["packets_are_real"] = false;
    run.notes.push_back(fmt::format(
        "With offload on {}, batches travel whole: these are not packets that a wire would carry.",
        sender.interface));
  }
  const Traits traits = find_transport(record.plan.transport).traits();
  if (traits.datagrams && traits.sockets && flow.size > record.path.largest_datagram()) {
    run.notes.push_back(
        fmt::format("The path carries {} B in a packet, so each datagram was fragmented.",
                    record.path.largest_datagram()));
  }
  if (report::is_true(run.parameters, "same_port")) {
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

Run begin_run(std::string kind, const Record& record, std::size_t flow, const Totals& totals) {
  Run run{.kind = std::move(kind),
          .name = name_of(record.plan, record.plan.flows[flow]),
          .parameters = parameters_of(record, flow)};
  run.details["cut_short"] = totals.sent.stopped && !record.stop_reason.empty();
  if (!totals.sender.span || totals.sent.bytes == 0) {
    run.status = Status::failed;
    run.notes.push_back(
        record.stop_reason.empty()
            ? "Nothing was measured: no message got through in the warm-up."
            : fmt::format("Cut short before anything was measured: {}.", record.stop_reason));
    return run;
  }
  note_sharing(run, record.shared_server);
  note_setup(run, record, record.plan.flows[flow], totals);
  check_ports(run, record, record.plan.flows[flow], totals);
  return run;
}

std::optional<double> wire_bits(const Fields& parameters) {
  const Value* const frame = parameters.find("frame_size");
  if (frame == nullptr) return std::nullopt;
  return 8 * static_cast<double>(frames::wire_size(static_cast<std::size_t>(frame->integer())));
}

void note_sharing(Run& run, bool shared_server) {
  run.details["shared_server"] = shared_server;
  if (!shared_server) return;
  run.notes.emplace_back(
      "It shared the server with another client, whose run may have affected it.");
}

std::string describe_rate(const Flow& flow, double messages_per_second) {
  return fmt::format("{} ({})", to_string(BitRate{bits_per_second(flow, messages_per_second)}),
                     to_string(MessageRate{messages_per_second}));
}

bool check_rate(Run& run, const Flow& flow, const Totals& totals, Seconds seconds,
                std::string_view blame) {
  const double reached =
      static_cast<double>(totals.sent.bytes) / static_cast<double>(flow.size) / seconds.count();
  if (!flow.rate || reached >= 0.99 * *flow.rate) return true;
  invalidate(run, fmt::format("It reached {} of the asked {}: the {} was the limit.",
                              format_percent(100 * reached / *flow.rate),
                              describe_rate(flow, *flow.rate), blame));
  return false;
}

bool has_stalled(const Flow& flow, const EndTotals& end) {
  const Seconds limit =
      stall_limit + stall_limit_for_each_sharer * static_cast<double>(end.sharers - 1);
  // Unpaced, a stall only lowers the average; paced, the catching up changes the traffic too.
  return end.span && end.longest_stall > limit &&
         (flow.rate || end.longest_stall >= *end.span / 100);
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
    const std::optional<double> cores = record.path.site(side).cpu_quota;
    if (!cores || record.log(side).paused <= (is_average ? window / 100 : Seconds{})) continue;
    const char* owner = record.own_peer ? "" : side == Side::client ? "client's " : "server's ";
    return owner + host::describe_quota(*cores);
  }
  return "";
}

void blame_quota(Run& run, std::string_view quota) {
  if (run.details.find("verdict") != nullptr) {
    run.details["verdict"] = Fields{{"limit", "cores"}, {"text", "The CPU quota limited it."}};
  }
  invalidate(
      run, fmt::format("The {} was used up, so the figures are not the link's; raise it.", quota));
}

bool check_quota(Run& run, const Record& record, const Flow& flow, const Totals& totals) {
  const std::string quota = used_up_quota(record, flow, totals.sender.span.value_or(Seconds{}));
  if (!quota.empty()) blame_quota(run, quota);
  return quota.empty();
}

void check_payload(Run& run, const Flow& flow, std::uint64_t corrupt_bytes) {
  if (!flow.verify) return;
  run.metrics.set("corrupt_bytes", corrupt_bytes, Better::lower);
  if (corrupt_bytes > 0) {
    invalidate(run,
               fmt::format("Payload bytes that arrived changed: {}.", format_count(corrupt_bytes)));
  }
}

void check_complete(Run& run, const Record& record, const Totals& totals) {
  if (!totals.sent.stopped || record.stop_reason.empty()) return;
  invalidate(
      run, fmt::format("Cut short after {}: {}.", to_string(totals.sender.span.value_or(Seconds{})),
                       record.stop_reason));
}

}  // namespace weir::link
