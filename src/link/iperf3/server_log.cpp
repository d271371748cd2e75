#include "link/iperf3/server_log.hpp"

#include <numeric>

namespace weir::link::iperf3 {
namespace {

/// The two windows are not quite the same stretch of time.
constexpr double agreement_share = 0.05;

std::uint64_t sum_of(std::span<const std::uint64_t> counts) {
  return std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
}

/// Its threads tell nothing, so none is taken for busy.
WindowTimes idle_for(Seconds time) { return {.end = time, .watched = time, .idle = time}; }

}  // namespace

void ServerLog::follow(const Moment& moment, const Tallies& seen) {
  if (sends_datagrams()) return;
  Moment inferred{moment.time, moment.part, std::vector<FlowReading>(moment.flows.size())};
  const FlowReading& last = moment.flows.back();
  inferred.flows.back().sent_bytes = last.received_bytes + last.missing * settings_.block_size;
  if (settings_.reverse) return follower_.take(Side::server, inferred);

  // Nothing can be acknowledged in the first round trip.
  if (moment.part == RunPart::warmup && settings_.omit == 0) {
    inferred.time = record_.plan.least_round_trip;
  } else if (moment.part != RunPart::warmup && moment.time <= opening_time_) {
    return;
  }
  at_close_.resize(settings_.streams);
  for (std::size_t lane = 0; lane < at_close_.size(); ++lane) {
    has_acknowledgements_ = has_acknowledgements_ && seen[lane].tcp;
    const SenderState state = seen[lane].tcp.value_or(SenderState{});
    // Segments behind a gap are taken to be full, and so may be overstated.
    at_close_[lane] = std::max(
        {at_close_[lane], state.acknowledged, std::min(state.delivered, seen[lane].bytes)});
  }
  closing_time_ = inferred.time;
  if (moment.part == RunPart::warmup) {
    at_opening_ = at_close_;
    opening_time_ = inferred.time;
  }
  inferred.flows.front().received_bytes = sum_of(at_close_);
  if (has_acknowledgements_) follower_.take(Side::server, inferred);
}

void ServerLog::add_one_slice(Seconds time, const FlowReading& forward) {
  Moment moment{{}, RunPart::warmup, std::vector<FlowReading>(record_.plan.flows.size())};
  follower_.take(Side::server, moment);
  moment.time = time;
  moment.part = RunPart::window;
  moment.flows.front() = forward;
  follower_.take(Side::server, moment);
}

void ServerLog::add_sender(std::size_t lane, const StreamResult& told) {
  LaneLog& log = record_.server.lanes[lane];
  const Arrivals& received = record_.client.lanes[lane].received;
  log.activity = idle_for(told.time + Seconds{settings_.udp ? settings_.omit : 0});
  log.at_close.subflows = record_.client.lanes[lane].at_close.subflows;
  // The client's ledger holds the omitted datagrams too.
  const std::uint64_t count =
      settings_.udp && settings_.omit > 0 ? told.packets : told.bytes / settings_.block_size;
  log.sent.messages = settings_.udp ? std::max(count, received.next_sequence) : count;
  log.sent.bytes = settings_.udp ? log.sent.messages * settings_.block_size : told.bytes;
}

// Its bytes leave out the omitted part, and its counts of packets can wrap.
void ServerLog::add_datagram_receiver(std::size_t lane, const StreamResult& told, Seconds time) {
  LaneLog& log = record_.server.lanes[lane];
  const std::uint64_t count =
      settings_.omit > 0 ? told.packets - told.lost : told.bytes / settings_.block_size;
  log.activity = idle_for(time);
  log.received = {.messages = count,
                  .bytes = count * settings_.block_size,
                  .next_sequence = std::max(count, told.packets),
                  .mean_jitter = told.jitter,
                  .last_jitter = told.jitter};
}

// The server reads whole blocks, and nothing behind a gap, so on a slow link the acknowledgements
// are the finer count. But a proxy acknowledges what it has not delivered.
bool ServerLog::agrees_with(const TestResults& told) const {
  if (!has_acknowledgements_ || at_opening_.empty()) return false;
  double counted = 0;
  for (std::size_t lane = 0; lane < settings_.streams; ++lane) {
    counted += static_cast<double>(told.streams[lane].bytes);
  }
  const Seconds time = told.streams.front().time;
  if (!settings_.is_counted() && time > Seconds{})
    counted *= (closing_time_ - opening_time_) / time;
  const auto acknowledged = static_cast<double>(sum_of(at_close_) - sum_of(at_opening_));
  return std::abs(acknowledged - counted) <=
         agreement_share * acknowledged +
             static_cast<double>(settings_.streams * settings_.block_size);
}

void ServerLog::add_stream_receivers(const TestResults& own, const TestResults& told) {
  const bool agrees = agrees_with(told);
  const Seconds time = agrees ? closing_time_ - opening_time_ : told.streams.front().time;
  std::uint64_t total = 0;
  for (std::size_t lane = 0; lane < settings_.streams; ++lane) {
    LaneLog& log = record_.server.lanes[lane];
    log.activity = idle_for(time);
    log.clocked_bytes = agrees ? at_close_[lane] - at_opening_[lane] : told.streams[lane].bytes;
    total += log.clocked_bytes;
    // The sender of a count was done once its buffers had taken that.
    if (std::optional<WindowTimes>& sender = record_.client.lanes[lane].activity) {
      const Seconds rest = std::max(own.streams[lane].time - sender->watched, Seconds{});
      sender->watched += rest;
      sender->blocked += rest;
    }
  }
  if (agrees) return;
  const LinkTimeline before = std::exchange(record_.timeline, LinkTimeline{record_.plan});
  for (const Moment& moment : before.at(Side::client).moments()) {
    record_.timeline.add(Side::client, moment);
  }
  add_one_slice(time, {.received_bytes = total});
}

void ServerLog::complete(const TestResults& own, const std::optional<ServerWord>& word) {
  record_.server.lanes.resize(settings_.lanes());
  record_.server.parameters.resize(record_.plan.flows.size());
  for (Seat& seat : record_.plan.server_seats) seat.sharers = 1;
  record_.lost_server = !word;
  Iperf3Account& account = record_.iperf3.emplace();
  for (LaneLog& log : record_.client.lanes) log.sent.stopped = !record_.stop_reason.empty();
  if (!word) return;

  const TestResults& told = word->results;
  record_.shared_server = told.shared.value_or(false);
  account = {told.cpu.total, told.streams.front().omitted_packets.has_value(), {}, told.congestion};
  FlowReading forward;
  Seconds time{};
  for (std::size_t lane = 0; lane < settings_.lanes(); ++lane) {
    LaneLog& client = record_.client.lanes[lane];
    if (settings_.server_sends(lane)) {
      add_sender(lane, told.streams[lane]);
      record_.server.lanes[lane].sent.stopped = !record_.stop_reason.empty();
      // The first block may have come before the first moment.
      if (settings_.omit == 0)
        client.clocked_bytes = std::max(client.clocked_bytes, own.streams[lane].bytes);
      if (const auto more = told.streams[lane].retransmits) {
        account.retransmits = account.retransmits.value_or(0) + *more;
      }
    } else if (settings_.udp) {
      const WindowTimes sending = client.activity.value_or(WindowTimes{});
      const Seconds span = sending.end - sending.start + word->queue_time;
      add_datagram_receiver(lane, told.streams[lane],
                            word->queue_time > Seconds{} ? span : Seconds{});
      const Arrivals& received = record_.server.lanes[lane].received;
      forward.received_bytes += received.bytes;
      forward.missing += less(client.sent.messages, received.messages);
      time = std::max(time, span);
    }
  }
  if (sends_datagrams()) add_one_slice(time, forward);
  if (!settings_.udp && !settings_.reverse) add_stream_receivers(own, told);
}

}  // namespace weir::link::iperf3
