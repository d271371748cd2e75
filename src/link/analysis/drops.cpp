#include "link/analysis/drops.hpp"

#include <algorithm>

#include "link/kind/keys.hpp"

namespace weir::link {
namespace {

std::optional<FlowTotals::Count> host_count(const EndLog& log,
                                            std::optional<std::uint64_t> HostDrops::*counter) {
  const auto start = log.drops_at_start.*counter;
  const auto edge = log.drops_at_window_start.*counter;
  const auto close = log.drops_at_close.*counter;
  if (!start || !edge || !close) return std::nullopt;
  return FlowTotals::Count{less(*close, *start), less(*close, *edge)};
}

/// On its way out, an offloaded buffer is dropped whole and counted once, unless a shaper has split
/// it first. Which it was shows in whether so many buffers would fit the loss.
std::optional<FlowTotals::Count> in_datagrams(std::optional<FlowTotals::Count> count,
                                              const FlowTotals& totals) {
  const std::uint64_t each = totals.sent_in_buffer;
  if (!count || each < 2 || count->in_run * each > 2 * (totals.lost() + totals.lost_in_warmup())) {
    return count;
  }
  return FlowTotals::Count{count->in_run * each, count->in_window * each};
}

/// The buffers that overflow are those of bursts, and so fuller than those that are read. A port
/// that carried little else tells how many datagrams reached the host, and were not read.
std::optional<FlowTotals::Count> overflows_of(const Flow& flow, const FlowTotals& totals,
                                              const std::optional<PortTraffic>& port) {
  constexpr std::uint64_t most_coalesced = 64;
  if (!flow.offload || !port || totals.overflowed_buffers == 0 || !totals.overflows ||
      totals.streams != flow.streams)
    return totals.overflows;
  const auto [in_run, in_window] = *totals.overflows;
  const auto sent = static_cast<double>(totals.sent.messages + totals.sent.warmup_messages);
  const std::uint64_t unread = std::min(
      less(port->received_packets, totals.received.messages + totals.received.warmup_messages),
      totals.overflowed_buffers * most_coalesced);
  if (unread <= in_run ||
      static_cast<double>(port->received_packets) > (1 + negligible_share) * sent) {
    return totals.overflows;
  }
  return FlowTotals::Count{unread, in_window};
}

std::optional<std::uint64_t> reading_of(const NamedCounts& counts, std::string_view name) {
  const auto found = std::ranges::find(counts, name, &NamedCount::name);
  return found != counts.end() ? std::optional{found->count} : std::nullopt;
}

/// One of the transport's counters, over the ends and lanes that report it.
std::optional<FlowTotals::Count> transport_count(const Record& record, const Flow& flow,
                                                 const FlowTotals& totals,
                                                 const DropCounter& counter) {
  std::optional<FlowTotals::Count> total;
  const auto add = [&](const NamedCounts& start, const NamedCounts& edge, const NamedCounts& end) {
    const auto close = reading_of(end, counter.name);
    if (!close) return;
    if (!total) total = FlowTotals::Count{};
    total->in_run += less(*close, reading_of(start, counter.name).value_or(0));
    total->in_window += less(*close, reading_of(edge, counter.name).value_or(0));
  };
  for (const Side side : {Side::client, Side::server}) {
    const auto at = side == flow.driver() ? DropCounter::At::sender : DropCounter::At::receiver;
    if (counter.at != at && counter.at != DropCounter::At::both) continue;
    const EndLog& log = record.log(side);
    for (const std::size_t lane : totals.lanes) {
      add({}, log.lanes[lane].at_window_start.drops, log.lanes[lane].at_close.drops);
    }
    if (totals.streams != flow.streams) continue;
    add(log.drops_at_start.device, log.drops_at_window_start.device, log.drops_at_close.device);
  }
  return total;
}

}  // namespace

std::vector<Cause> attribute(std::vector<Cause> causes, std::uint64_t lost,
                             std::uint64_t lost_in_warmup) {
  const auto raise_to = [&lost](Cause& cause, std::uint64_t target) {
    const std::uint64_t more = std::min(lost, less(target, cause.drops));
    cause.drops += more;
    lost -= more;
  };
  for (Cause& cause : causes) raise_to(cause, less(cause.counted.in_run, lost_in_warmup));
  for (Cause& cause : causes) raise_to(cause, cause.counted.in_window);
  causes.push_back({.counter = unattributed_drops, .drops = lost});
  return causes;
}

std::vector<Cause> find_causes(const Record& record, const Flow& flow, const FlowTotals& totals) {
  std::vector<Cause> causes;
  const auto add = [&](const DropCounter& counter, std::optional<FlowTotals::Count> count) {
    if (count && (!counter.shared || totals.streams == flow.streams)) {
      causes.push_back({counter, *count});
    }
  };
  const EndLog& sender = record.log(flow.driver());
  const EndLog& receiver = record.log(opposite(flow.driver()));
  add(refused_drops, totals.refused);
  for (const DropCounter& counter : record.plan.traits().drop_counters) {
    if (!counter.recovered) add(counter, transport_count(record, flow, totals, counter));
  }
  // Ahead of the socket, whose counter also takes in the datagrams that failed their checksum.
  add(protocol_drops, host_count(receiver, &HostDrops::protocol));
  add(socket_buffer_drops, overflows_of(flow, totals, receiver.port));
  add(qdisc_drops, in_datagrams(host_count(sender, &HostDrops::qdisc), totals));
  add(receiver_interface_drops, host_count(receiver, &HostDrops::interface_receive));
  add(damaged_drops, host_count(receiver, &HostDrops::interface_damaged));
  add(sender_interface_drops,
      in_datagrams(host_count(sender, &HostDrops::interface_transmit), totals));
  return attribute(std::move(causes), totals.lost(), totals.lost_in_warmup());
}

Fields drops_of(std::span<const Cause> causes) {
  Fields drops;
  for (const Cause& cause : causes) drops[cause.counter.name] = cause.drops;
  return drops;
}

void add_drops(Run& run, const Record& record, const Flow& flow, const FlowTotals& totals,
               std::span<const Cause> causes) {
  Fields drops = drops_of(causes);
  std::vector<std::string> shared;
  for (const Cause& cause : causes) {
    if (cause.counter.shared) shared.emplace_back(cause.counter.name);
  }
  if (flow.offload && causes.back().drops < totals.lost()) {
    run.notes.emplace_back(
        "With offload the kernel counts dropped buffers, not packets, so the split of the loss "
        "by cause is an estimate. The loss itself is exact.");
  }
  std::vector<std::string> recovered;
  std::uint64_t repairs = 0;
  for (const DropCounter& counter : record.plan.traits().drop_counters) {
    const auto count = transport_count(record, flow, totals, counter);
    if (!counter.recovered || !count) continue;
    drops[counter.name] = count->in_window;
    repairs += count->in_window;
    recovered.emplace_back(counter.name);
    if (counter.shared) shared.emplace_back(counter.name);
  }
  if (repairs > 0 && totals.lost() == 0) {
    run.notes.emplace_back(
        "No message was lost, but the ports counted packets that had to be sent again.");
  }
  link_keys().drops.set(run, std::move(drops));
  link_keys().shared_drop_counters.set(run, std::move(shared));
  if (!recovered.empty()) link_keys().recovered_drop_counters.set(run, std::move(recovered));
}

}  // namespace weir::link
