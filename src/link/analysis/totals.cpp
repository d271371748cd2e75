#include "link/analysis/totals.hpp"

#include <algorithm>
#include <numeric>

#include "link/kind/keys.hpp"

namespace weir::link {
namespace {

double percent(Seconds part, Seconds whole) {
  return whole > Seconds{} ? std::clamp(100 * part / whole, 0.0, 100.0) : 0;
}

class EndAdder {
 public:
  void add(const LaneLog& log, const Seat& seat, std::optional<std::uint64_t> buffer) {
    totals_.sharers = std::max(totals_.sharers, seat.sharers);
    if (buffer) totals_.buffer = std::min(*buffer, totals_.buffer.value_or(*buffer));
    if (!log.activity) return;
    const WindowTimes& activity = *log.activity;
    start_ = std::min(start_, activity.start);
    last_start_ = std::max(last_start_, activity.start);
    end_ = std::max(end_, activity.end);
    // Streams that end early must not count as if they had run all the time.
    cpu_ += activity.cpu;
    watched_ = std::max(watched_, activity.watched);
    totals_.busy_percent = std::max(
        totals_.busy_percent, 100 - percent(activity.idle + activity.blocked, activity.watched));
    totals_.blocked_percent += percent(activity.blocked, activity.watched);
    totals_.longest_stall = std::max(totals_.longest_stall, activity.longest_stall);
    spans_ += activity.end - activity.start;
    ++threads_;
  }

  /// Paced streams are staggered, and may differ by a message: their mean span gives their rate.
  [[nodiscard]] EndTotals result(bool paced) const {
    EndTotals totals = totals_;
    if (threads_ == 0) return totals;
    totals.began = true;
    totals.span = std::max(paced ? spans_ / threads_ : end_ - start_, Seconds{});
    totals.stagger = last_start_ - start_;
    totals.cpu_percent = threads_ * percent(cpu_ / threads_, std::max(watched_, totals.span));
    totals.blocked_percent /= threads_;
    return totals;
  }

 private:
  EndTotals totals_;
  Seconds start_ = Seconds::max();
  Seconds last_start_ = Seconds::min();
  Seconds end_ = Seconds::min();
  Seconds spans_{};
  Seconds cpu_{};
  Seconds watched_{};
  double threads_ = 0;
};

void add_messages(FlowTotals& totals, const Departures& sent, const Arrivals& received) {
  totals.sent.messages += sent.messages;
  totals.sent.bytes += sent.bytes;
  totals.sent.warmup_messages += sent.warmup_messages;
  totals.sent.stopped = totals.sent.stopped || sent.stopped;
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
           before.in_window + FlowTotals::less(*at_close, at_window_start.value_or(0)) * scale};
}

void add_share(std::optional<double>& total, std::optional<Seconds> before,
               std::optional<Seconds> after, const LaneLog& sender, std::uint64_t streams) {
  if (!before || !after || !sender.activity) return;
  total = total.value_or(0) +
          percent(*after - *before, sender.activity->watched) / static_cast<double>(streams);
}

void add_counters(FlowTotals& totals, const LaneLog& sender, const LaneLog& receiver) {
  const ChannelCounters& start = sender.at_window_start;
  add_count(totals.overflows, receiver.at_window_start.overflows, receiver.at_close.overflows,
            receiver.at_close.datagrams_in_buffer);
  const auto in_before = receiver.at_window_start.most_bytes_in;
  const auto in_after = receiver.at_close.most_bytes_in;
  if (in_before && in_after > in_before) {
    totals.early_bytes +=
        FlowTotals::less(receiver.received.bytes, in_after.value_or(0) - *in_before);
  }
  add_count(totals.refused, start.refused, sender.at_close.refused, 1);
  totals.sent_in_buffer = std::max(totals.sent_in_buffer, sender.at_close.datagrams_in_buffer);
  if (start.retransmits && sender.at_close.retransmits) {
    totals.retransmits = totals.retransmits.value_or(0) +
                         FlowTotals::less(*sender.at_close.retransmits, *start.retransmits);
  }
  add_share(totals.window_limited_percent, start.window_limited,
            sender.at_window_end.window_limited, sender, totals.streams);
  add_share(totals.buffer_limited_percent, start.buffer_limited,
            sender.at_window_end.buffer_limited, sender, totals.streams);
}

}  // namespace

FlowTotals add_up(const Record& record, std::size_t flow, std::optional<std::uint64_t> stream) {
  const Side driver = record.plan.flows[flow].driver();
  const Side other = opposite(driver);
  FlowTotals totals{.streams = stream ? 1 : record.plan.flows[flow].streams};
  totals.back_pressure = link_keys().client.back_pressure.in(record.client.parameters[flow]);
  EndAdder senders;
  EndAdder receivers;
  const std::vector<Lane> lanes = record.plan.lanes();
  for (std::size_t index = 0; index < lanes.size(); ++index) {
    if (lanes[index].flow_index != flow || (stream && lanes[index].stream != *stream)) continue;
    totals.lanes.push_back(index);
    const LaneLog& sender = record.log(driver).lanes[index];
    const LaneLog& receiver = record.log(other).lanes[index];
    senders.add(sender, record.plan.seats(driver)[index], sender.at_close.send_buffer);
    receivers.add(receiver, record.plan.seats(other)[index], receiver.at_close.receive_buffer);
    add_messages(totals, sender.sent,
                 (lanes[index].flow->is_one_sided() ? sender : receiver).received);
    add_counters(totals, sender, receiver);
  }
  totals.sender = senders.result(record.plan.flows[flow].rate.has_value());
  totals.receiver = receivers.result(false);
  if (const auto& slices = record.log(record.plan.flows[flow].counter()).rate_samples[flow];
      !stream && !slices.empty()) {
    totals.steady_rate =
        std::reduce(slices.begin(), slices.end()) / 8 / static_cast<double>(slices.size());
  }
  return totals;
}

}  // namespace weir::link
