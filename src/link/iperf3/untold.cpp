#include "link/iperf3/untold.hpp"

#include <fmt/format.h>

#include "link/analysis/verdict.hpp"

namespace weir::link::iperf3 {
namespace {

constexpr std::string_view not_told = "an iperf3 server does not tell it";

std::vector<const MetricKey*> untold_metrics(const Record& record, const Flow& flow) {
  const ThroughputKind& keys = throughput_kind();
  const bool server_sends = flow.role == Role::reverse;
  const EndMetrics& server = server_sends ? keys.sender : keys.receiver;
  std::vector<const MetricKey*> untold{&server.buffer_bytes, &server.cpu_percent,
                                       &server.busy_percent, &server.longest_stall};
  if (server_sends) untold.push_back(&keys.blocked_percent);
  const bool datagrams = record.plan.traits().datagrams;
  if (server_sends && !datagrams) {
    untold.insert(untold.end(), {&keys.retransmits, &keys.window_limited_percent,
                                 &keys.buffer_limited_percent, &keys.tcp.round_trip});
  } else if (!server_sends && datagrams) {
    untold.insert(untold.end(), {&keys.duplicates, &keys.reordered, &keys.too_late, &keys.jitter,
                                 &keys.one_way_delay, &keys.received_low, &keys.received_high});
  }
  return untold;
}

void remove_metrics(Run& run, std::span<const MetricKey* const> untold) {
  const ThroughputKind& keys = throughput_kind();
  const auto is_untold = [&](std::string_view name) {
    return std::ranges::count(untold, name, &MetricKey::name) > 0;
  };
  Metrics kept;
  for (const auto& [name, value] : run.metrics.values()) {
    const Better* better = run.metrics.better().find(name);
    if (!is_untold(name)) kept.set(name, value, better != nullptr ? *better : Better::neither);
  }
  for (const auto& [name, reason] : run.metrics.absent()) kept.set_absent(name, reason);
  for (const MetricKey* key : untold) key->set_absent(kept, not_told);
  run.metrics = std::move(kept);

  List streams;
  for (const Node& stream : keys.each_stream.of(run)) {
    Fields metrics = keys.stream_metrics.in(stream).fields();
    for (const MetricKey* key : untold) metrics.erase(key->name);
    Fields stored = stream.fields();
    stored[keys.stream_metrics.name] = std::move(metrics);
    streams.emplace_back(std::move(stored));
  }
  if (!streams.empty()) keys.each_stream.set(run, std::move(streams));
}

void add_told(Run& run, const Iperf3Account& account, bool server_sends) {
  const ThroughputKind& keys = throughput_kind();
  if (account.cpu_percent) {
    (server_sends ? keys.sender : keys.receiver).cpu_percent.set(run, *account.cpu_percent);
  }
  if (!server_sends) return;
  if (account.retransmits) keys.retransmits.set(run, *account.retransmits);
  if (!account.congestion.empty()) keys.congestion.set(run, account.congestion);
}

/// Its figure is of the whole process, so with threads it shows only that all of them were busy.
std::optional<LinkVerdict> limit_of_server(const Record& record, const Iperf3Account& account,
                                           bool server_sends) {
  const auto threads =
      static_cast<double>(account.may_be_threaded ? record.server.lanes.size() : 1);
  if (record.shared_server || account.cpu_percent.value_or(0) < saturated_percent * threads) {
    return std::nullopt;
  }
  return LinkVerdict{
      server_sends ? LinkLimit::sender : LinkLimit::receiver,
      fmt::format("The iperf3 server limited it: it used {:.0f}% of a core. {}",
                  account.cpu_percent.value_or(0),
                  account.may_be_threaded ? "With cores to spare, try more --streams."
                                          : "Its release has one thread for all streams.")};
}

LinkVerdict limit_of_reverse(const FlowTotals& totals, const Iperf3Account& account,
                             bool datagrams) {
  if (!datagrams && totals.receiver.busy_percent >= saturated_percent) {
    return {LinkLimit::receiver,
            fmt::format("The receiver limited it: its thread was {:.0f}% busy.",
                        totals.receiver.busy_percent)};
  }
  return {
      LinkLimit::unknown,
      fmt::format("What limited it is not known: an iperf3 server does not tell what its sender "
                  "waited for{}. Send from the other end, or run weir serve there.",
                  account.retransmits ? fmt::format(", only that it retransmitted {} segments",
                                                    format_count(*account.retransmits))
                                      : "")};
}

void revise_verdict(Run& run, const Record& record, std::size_t index) {
  const ThroughputKind& keys = throughput_kind();
  const std::optional<LinkLimit> found = keys.limit.in(keys.verdict.of(run));
  const Iperf3Account account = record.iperf3.value_or(Iperf3Account{});
  const FlowTotals totals = add_up(record, index);
  const bool datagrams = record.plan.traits().datagrams;
  const bool server_sends = record.plan.flows[index].role == Role::reverse;
  const bool lost_much = keys.lost_percent.of(run) >= 100 * negligible_share;
  if (!found || found == LinkLimit::rate || !keys.outages.of(run).empty() ||
      !used_up_quota(record, record.plan.flows[index], totals.sender.span).empty()) {
    return;
  }
  // A sender of datagrams waits for no receiver, and a receiver's loss is no sender's doing.
  const bool may_be_server =
      datagrams ? server_sends != lost_much : server_sends || is_held_back(totals);
  const std::optional<LinkVerdict> server = limit_of_server(record, account, server_sends);
  if (server && may_be_server && (!datagrams || server_sends || found == LinkLimit::unknown)) {
    set_verdict(run, *server);
  } else if (server_sends && !lost_much) {
    set_verdict(run, limit_of_reverse(totals, account, datagrams));
  } else if (!server_sends && !datagrams && is_held_back(totals) &&
             (found == LinkLimit::receiver_window || record.path.is_in_memory())) {
    set_verdict(run, {found == LinkLimit::receiver_window ? *found : LinkLimit::unknown,
                      found == LinkLimit::receiver_window
                          ? std::string{keys.verdict_text.in(keys.verdict.of(run))} +
                                " An iperf3 server that is slow to read looks the same."
                          : "The sender waited, with no network to wait for; an iperf3 server does "
                            "not tell whether it was kept off its core."});
  }
}

}  // namespace

void leave_out_untold(Run& run, const Record& record, std::size_t flow) {
  const ThroughputKind& keys = throughput_kind();
  const bool server_sends = record.plan.flows[flow].role == Role::reverse;
  keys.iperf3.set(run, true);
  if (run.status == Status::failed) return;
  remove_metrics(run, untold_metrics(record, record.plan.flows[flow]));
  add_told(run, record.iperf3.value_or(Iperf3Account{}), server_sends);
  revise_verdict(run, record, flow);
  if (!server_sends && record.timeline.at(Side::server).moments().size() <= 2) {
    run.details.erase(keys.outages.name);
    run.samples.erase(keys.received.bit_rate.name);
    for (const MetricKey* end : {&keys.received_low, &keys.received_high}) {
      end->set_absent(run, "an iperf3 server tells only its total");
    }
  }
  for (std::string& note : run.notes) {
    // Who was to blame for that is the verdict's to say.
    if (server_sends && note.starts_with("It reached "))
      note = note.substr(0, note.rfind(':')) + '.';
  }
}

void leave_out_untold(Run& run, const SearchResult& search) {
  const CapacityKind& keys = capacity_kind();
  keys.rtt.p50.set_absent(run, "iperf3's protocol has no round trips");
  if (keys.limit.in(keys.verdict.of(run)) != LinkLimit::link) return;
  const auto is_unexplained = [](const Trial& trial) {
    const Node drops{trial.seen.drops};
    return !trial.seen.reverse && trial.outcome == TrialOutcome::lost &&
           2 * drops[unattributed_drops.name].number().value_or(0) >
               static_cast<double>(trial.seen.lost);
  };
  if (std::ranges::none_of(search.trials, is_unexplained)) return;
  set_verdict(run,
              {LinkLimit::unknown,
               "Packets were lost above it. An iperf3 server does not tell whether they died on "
               "the way or overflowed its own socket, so the link may carry more; try a larger "
               "--socket-buffer, or --reverse."});
}

}  // namespace weir::link::iperf3
