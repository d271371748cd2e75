#include "link/analysis/totals.hpp"

#include <algorithm>

#include "link/analysis/tcp_path.hpp"
#include "link/kind/keys.hpp"

namespace weir::link {
namespace {

double percent(Seconds part, Seconds whole) {
  return whole > Seconds{} ? std::clamp(100 * part / whole, 0.0, 100.0) : 0;
}

EndTotals add_up_end(const Record& record, const Flow& flow, Side side,
                     const std::vector<std::size_t>& lanes) {
  const bool sends = side == flow.driver();
  EndTotals totals;
  Seconds start = Seconds::max();
  Seconds last_start = Seconds::min();
  Seconds end = Seconds::min();
  Seconds spans{};
  Seconds cpu{};
  Seconds watched{};
  double threads = 0;
  for (const std::size_t lane : lanes) {
    const LaneLog& log = record.log(side).lanes[lane];
    totals.sharers = std::max(totals.sharers, record.plan.seats(side)[lane].sharers);
    const auto buffer = sends ? log.at_close.send_buffer : log.at_close.receive_buffer;
    if (buffer) totals.buffer = std::min(*buffer, totals.buffer.value_or(*buffer));
    totals.largest_buffer = std::max(totals.largest_buffer, buffer.value_or(0));
    if (!log.activity) continue;
    const WindowTimes& activity = *log.activity;
    start = std::min(start, activity.start);
    last_start = std::max(last_start, activity.start);
    end = std::max(end, activity.end);
    // Streams that end early must not count as if they had run all the time.
    cpu += activity.cpu;
    watched = std::max(watched, activity.watched);
    totals.busy_percent = std::max(
        totals.busy_percent, 100 - percent(activity.idle + activity.blocked, activity.watched));
    totals.blocked_percent += percent(activity.blocked, activity.watched);
    totals.queued_percent += percent(activity.queued, activity.watched);
    totals.longest_stall = std::max(totals.longest_stall, activity.longest_stall);
    spans += activity.end - activity.start;
    ++threads;
  }
  if (threads == 0) return totals;
  totals.began = true;
  // Paced streams are staggered, and may differ by a message: their mean span gives their rate.
  totals.extent = std::max(end - start, Seconds{});
  totals.span = sends && flow.rate ? std::max(spans / threads, Seconds{}) : totals.extent;
  totals.stagger = last_start - start;
  totals.cpu_percent = threads * percent(cpu / threads, std::max(watched, totals.span));
  totals.blocked_percent /= threads;
  totals.queued_percent /= threads;
  return totals;
}

void add_messages(FlowTotals& totals, const Departures& sent, const Arrivals& received) {
  totals.sent.messages += sent.messages;
  totals.sent.bytes += sent.bytes;
  totals.sent.warmup_messages += sent.warmup_messages;
  totals.sent.stopped = totals.sent.stopped || sent.stopped;
  totals.sent.held += sent.held;
  totals.saw_tail = totals.saw_tail && received.next_sequence == sent.messages;
  totals.saw_impossible = totals.saw_impossible || received.next_sequence > sent.messages;

  Arrivals& sum = totals.received;
  sum.messages += received.messages;
  sum.bytes += received.bytes;
  sum.duplicates += received.duplicates;
  sum.reordered += received.reordered;
  sum.too_late += received.too_late;
  sum.corrupt_bytes += received.corrupt_bytes;
  sum.warmup_messages += received.warmup_messages;
  sum.mean_jitter = std::max(sum.mean_jitter, received.mean_jitter);
  sum.last_jitter = std::max(sum.last_jitter, received.last_jitter);
}

void add_count(std::optional<FlowTotals::Count>& total,
               std::optional<std::uint64_t> at_window_start, std::optional<std::uint64_t> at_close,
               std::uint64_t scale) {
  if (!at_close) return;
  const FlowTotals::Count before = total.value_or(FlowTotals::Count{});
  total = {before.in_run + *at_close * scale,
           before.in_window + less(*at_close, at_window_start.value_or(0)) * scale};
}

void add_counters(FlowTotals& totals, const LaneLog& sender, const LaneLog& receiver) {
  const ChannelCounters& start = sender.at_window_start;
  add_count(totals.overflows, receiver.at_window_start.overflows, receiver.at_close.overflows,
            receiver.at_close.datagrams_in_buffer);
  totals.overflowed_buffers += receiver.at_close.overflows.value_or(0);
  add_count(totals.refused, start.refused, sender.at_close.refused, 1);
  totals.sent_in_buffer = std::max(totals.sent_in_buffer, sender.at_close.datagrams_in_buffer);
  const auto subflows = std::max(sender.at_window_end.subflows, sender.at_close.subflows);
  totals.subflows = totals.lanes.size() == 1 ? subflows : std::min(totals.subflows, subflows);
}

/// Whether a stream's range of bytes failed to cross in its time, so that its edges tell nothing.
bool range_is_blurred(const Record& record, const Flow& flow, const std::vector<Lane>& lanes) {
  if (record.plan.traits().datagrams) return false;
  const bool may_lag = flow.rate && flow.seconds && !record.path.is_in_memory();
  for (std::size_t index = 0; index < lanes.size(); ++index) {
    const LaneLog& log = record.log(flow.counter()).lanes[index];
    if (lanes[index].flow != &flow) continue;
    if (log.was_cut) return true;
    if (!may_lag || !log.activity) continue;
    // A sender that was late by itself is no sign of a slow link.
    const WindowTimes sender =
        record.log(flow.driver()).lanes[index].activity.value_or(WindowTimes{});
    const Seconds due = std::max(*flow.seconds, sender.end - sender.start - sender.blocked);
    if (outlasts(log.activity->end - log.activity->start, due, log.activity->longest_stall)) {
      return true;
    }
  }
  return false;
}

void set_clock_counts(FlowTotals& totals, std::uint64_t bytes, std::uint64_t messages,
                      std::uint64_t missing, std::uint64_t size) {
  totals.received.bytes = bytes;
  totals.received.messages = messages;
  totals.sent.bytes = bytes + missing * size;
  totals.sent.messages = messages + missing;
  totals.sent.warmup_messages = totals.received.warmup_messages;
  totals.saw_impossible = false;
}

/// Without the server's report there are only the moments, up to the last that is surely whole.
void count_by_clock(FlowTotals& totals, const Record& record, std::size_t index) {
  const Flow& flow = record.plan.flows[index];
  const MomentSeries& series = record.timeline.at(flow.counter());
  const std::optional<Moment>& sound = record.timeline.arrivals(index).last_sound();
  set_clock_counts(totals, 0, 0, 0, flow.size);
  totals.sent.stopped = totals.sent.stopped || record.lost_server;
  if (!series.has_window() || (record.lost_server && !sound)) return;
  const Moment& opening = series.moments().front();
  const Seconds window =
      (record.lost_server ? *sound : series.moments().back()).time - opening.time;
  if (window <= Seconds{}) return;
  totals.clock_window = totals.sender.span = window;
  if (record.lost_server) {
    const FlowReading& last = sound->flows.front();
    const std::uint64_t bytes = less(last.received_bytes, opening.flows[index].received_bytes);
    return set_clock_counts(totals, bytes, bytes / flow.size, last.missing, flow.size);
  }
  std::uint64_t bytes = 0;
  std::uint64_t messages = 0;
  for (const std::size_t lane : totals.lanes) {
    bytes += record.log(flow.counter()).lanes[lane].clocked_bytes;
    messages += record.log(flow.counter()).lanes[lane].clocked_bytes / flow.size;
  }
  set_clock_counts(totals, bytes, messages, 0, flow.size);
}

}  // namespace

FlowTotals add_up(const Record& record, std::size_t flow_index,
                  std::optional<std::uint64_t> stream) {
  const Flow& flow = record.plan.flows[flow_index];
  FlowTotals totals{.streams = stream ? 1 : flow.streams};
  totals.back_pressure = link_keys().client.back_pressure.in(record.client.parameters[flow_index]);
  const std::vector<Lane> lanes = record.plan.lanes();
  for (std::size_t index = 0; index < lanes.size(); ++index) {
    if (lanes[index].flow != &flow || (stream && lanes[index].stream != *stream)) continue;
    totals.lanes.push_back(index);
    const LaneLog& sender = record.log(flow.driver()).lanes[index];
    const LaneLog& receiver = record.log(opposite(flow.driver())).lanes[index];
    add_messages(totals, sender.sent, (flow.is_one_sided() ? sender : receiver).received);
    add_counters(totals, sender, receiver);
  }
  totals.sender = add_up_end(record, flow, flow.driver(), totals.lanes);
  totals.receiver = add_up_end(record, flow, opposite(flow.driver()), totals.lanes);
  totals.sent.held /= static_cast<double>(totals.streams);
  if (flow.role == Role::ping_pong) return totals;
  if (flow.by_clock || record.lost_server || range_is_blurred(record, flow, lanes)) {
    count_by_clock(totals, record, flow_index);
  }
  if (totals.subflows <= 1U) totals.tcp = add_up_tcp(record, flow_index, totals);
  return totals;
}

}  // namespace weir::link
