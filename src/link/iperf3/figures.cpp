#include "link/iperf3/figures.hpp"

#include <cmath>

#include "link/moment.hpp"

namespace weir::link::iperf3 {
namespace {

template <class T>
Value or_null(const std::optional<T>& value) {
  return value ? Value{*value} : Value{};
}

void set_span(Fields& row, Seconds start, Seconds end, std::optional<std::uint64_t> bytes) {
  const auto in_seconds = [](Seconds time) { return std::round(time.count() * 1e6) / 1e6; };
  const double seconds = in_seconds(end - start);
  row["start"] = in_seconds(start);
  row["end"] = in_seconds(end);
  row["seconds"] = seconds;
  row["bytes"] = or_null(bytes);
  row["bits_per_second"] =
      bytes && seconds > 0 ? Value{8 * static_cast<double>(*bytes) / seconds} : Value{};
}

/// A straggler that fills a gap of an earlier interval makes the loss of its own negative.
void set_loss(Fields& row, const Value& jitter_ms, const Value& lost, const Value& packets) {
  row["jitter_ms"] = jitter_ms;
  row["lost_packets"] = lost;
  row["packets"] = packets;
  row["lost_percent"] = lost.is_null() || packets.is_null() ? Value{}
                        : packets.number() > 0 ? Value{100 * lost.number() / packets.number()}
                                               : Value{0};
}

Value in_milliseconds(std::optional<Seconds> time) {
  return time ? Value{time->count() * 1000} : Value{};
}

std::int64_t change(std::uint64_t from, std::uint64_t to) {
  return static_cast<std::int64_t>(to - from);
}

/// Null unless every row has it.
Value total_of(std::span<const Fields> rows, std::string_view key) {
  double sum = 0;
  for (const Fields& row : rows) {
    const std::optional<double> part = Node{row}[key].number();
    if (!part) return {};
    sum += *part;
  }
  return sum;
}

/// The streams end within moments of each other, but for the rest of a counted test.
Fields sum_of(std::span<const Fields> rows) {
  const Node first{rows.front()};
  double end = 0;
  for (const Fields& row : rows) end = std::max(end, Node{row}["end"].number().value_or(0));
  const Value bytes = total_of(rows, "bytes");
  Fields sum;
  set_span(sum, Seconds{first["start"].number().value_or(0)}, Seconds{end},
           bytes.is_null() ? std::nullopt : std::optional<std::uint64_t>{bytes.number()});
  if (first["retransmits"].exists()) sum["retransmits"] = total_of(rows, "retransmits");
  if (first["jitter_ms"].exists()) {
    const Value jitter = total_of(rows, "jitter_ms");
    set_loss(sum, jitter.is_null() ? jitter : jitter.number() / static_cast<double>(rows.size()),
             total_of(rows, "lost_packets"), total_of(rows, "packets"));
  } else if (first["packets"].exists()) {
    sum["packets"] = total_of(rows, "packets");
  }
  for (const std::string_view key : {"omitted", "sender"}) {
    if (first[key].exists()) sum[key] = first[key].is_true();
  }
  return sum;
}

void set_sender_state(Fields& row, const std::optional<SenderState>& before,
                      const std::optional<SenderState>& now) {
  const SenderState state = now.value_or(SenderState{});
  const auto set = [&](std::string_view key, std::uint64_t value) {
    row[key] = now ? Value{value} : Value{};
  };
  set("retransmits", less(state.retransmits, before.value_or(SenderState{}).retransmits));
  set("snd_cwnd", state.congestion_window);
  set("snd_wnd", state.peer_window);
  set("rtt", state.round_trip);
  set("rttvar", state.round_trip_variation);
  set("pmtu", state.mtu);
  set("reorder", state.reorderings);
}

Fields interval_row(const Viewpoint& view, std::size_t lane, Seconds origin,
                    const StreamTally& from, const StreamTally& to, bool omitted) {
  Fields row{{"socket", view.sockets[lane]}};
  set_span(row, from.time - origin, to.time - origin, less(to.bytes, from.bytes));
  if (!view.settings.udp) {
    if (view.sends(lane)) set_sender_state(row, from.tcp, to.tcp);
  } else if (view.sends(lane)) {
    row["packets"] = change(from.packets, to.packets);
  } else {
    set_loss(row, in_milliseconds(to.jitter), change(from.lost, to.lost),
             change(from.packets, to.packets));
  }
  row["omitted"] = omitted;
  row["sender"] = view.sends(lane);
  return row;
}

void set_extremes(Fields& row, const SenderExtremes& seen) {
  const auto set = [&](std::string_view key, std::uint64_t value) {
    row[key] = seen.count > 0 ? Value{value} : Value{};
  };
  set("reorder", seen.most.reorderings);
  set("max_snd_cwnd", seen.most.congestion_window);
  set("max_snd_wnd", seen.most.peer_window);
  set("max_rtt", seen.most.round_trip);
  set("min_rtt", seen.least_round_trip);
  set("mean_rtt", seen.round_trip_sum / std::max<std::uint64_t>(seen.count, 1));
}

/// What was lost after the omitted part, if the receiver tells.
std::optional<std::uint64_t> lost_in_window(const StreamResult& receiver, bool has_omitted) {
  if (has_omitted && !receiver.omitted_lost && receiver.lost > 0) return std::nullopt;
  return less(receiver.lost, receiver.omitted_lost.value_or(0));
}

/// A sender's row has the receiver's loss and jitter too, since consumers read them there.
void set_datagrams(BothEnds& rows, const TestSettings& settings, const StreamResult* sender,
                   const StreamResult* receiver) {
  Value jitter;
  Value lost;
  Value expected;
  if (receiver != nullptr) {
    const std::optional<std::uint64_t> count = lost_in_window(*receiver, settings.omit > 0);
    if (receiver->packets > 1) jitter = in_milliseconds(receiver->jitter);
    lost = or_null(count);
    if (settings.omit == 0 || receiver->omitted_packets) {
      expected = less(receiver->packets, receiver->omitted_packets.value_or(0));
    } else if (count) {
      expected = receiver->bytes / settings.block_size + *count;
    }
  }
  set_loss(rows.sent, jitter, lost,
           sender != nullptr ? Value{sender->bytes / settings.block_size} : Value{});
  set_loss(rows.received, jitter, lost, expected);
}

BothEnds stream_rows(const Viewpoint& view, std::size_t lane, const StreamResult& own,
                     const StreamResult* peer, const StreamExtras& extras) {
  const bool sends = view.sends(lane);
  const StreamResult* const sender = sends ? &own : peer;
  const StreamResult* const receiver = sends ? peer : &own;
  const auto row_of = [&](const StreamResult* end) {
    Fields row{{"socket", view.sockets[lane]}};
    // Releases before 3.2 tell no time.
    set_span(row, {}, end != nullptr && end->time > Seconds{} ? end->time : own.time,
             end != nullptr ? std::optional{end->bytes} : std::nullopt);
    return row;
  };
  BothEnds rows{row_of(sender), row_of(receiver)};
  if (view.settings.udp) {
    set_datagrams(rows, view.settings, sender, receiver);
    rows.sent["out_of_order"] = sends ? Value{} : Value{extras.reordered};
  } else {
    rows.sent["retransmits"] = sender != nullptr ? or_null(sender->retransmits) : Value{};
    set_extremes(rows.sent, extras.tcp);
  }
  rows.sent["sender"] = rows.received["sender"] = sends;
  return rows;
}

BothEnds flow_sum(const std::vector<BothEnds>& streams) {
  const auto sum = [&](Fields BothEnds::*end) {
    std::vector<Fields> rows;
    for (const BothEnds& stream : streams) rows.push_back(stream.*end);
    return sum_of(rows);
  };
  return {sum(&BothEnds::sent), sum(&BothEnds::received)};
}

void add_sums(Fields& end, const Viewpoint& view, const FlowSummary& flow) {
  const std::string suffix = view.suffix(flow.first_lane);
  BothEnds sum = flow.sum;
  if (view.settings.udp) {
    end["sum" + suffix] = sum.sent;
    sum.sent["sender"] = true;
    sum.received["sender"] = false;
  }
  end["sum_sent" + suffix] = std::move(sum.sent);
  end["sum_received" + suffix] = std::move(sum.received);
}

void add_ends(Fields& end, const Viewpoint& view, const TestResults& own, const TestResults* peer) {
  Fields cpu;
  for (const auto& [prefix, results] : {std::pair{"host_", &own}, std::pair{"remote_", peer}}) {
    for (const auto& [name, part] :
         {std::pair{"total", &CpuPercents::total}, std::pair{"user", &CpuPercents::user},
          std::pair{"system", &CpuPercents::system}}) {
      cpu[std::string{prefix} + name] = results != nullptr ? Value{results->cpu.*part} : Value{};
    }
  }
  end["cpu_utilization_percent"] = std::move(cpu);
  if (view.settings.udp) return;
  const auto congestion = [](const TestResults* results) {
    return results != nullptr && !results->congestion.empty() ? Value{results->congestion}
                                                              : Value{};
  };
  const bool sends = view.sends(view.sockets.size() - 1);
  end["sender_tcp_congestion"] = congestion(sends ? &own : peer);
  end["receiver_tcp_congestion"] = congestion(sends ? peer : &own);
}

}  // namespace

Fields interval_figures(const Viewpoint& view, Seconds origin, const Tallies& from,
                        const Tallies& to, bool omitted) {
  std::vector<Fields> rows;
  for (std::size_t lane = 0; lane < to.size(); ++lane) {
    rows.push_back(interval_row(view, lane, origin, from[lane], to[lane], omitted));
  }
  Fields interval{{"streams", List(rows.begin(), rows.end())}};
  for (std::size_t lane = 0; lane < rows.size(); lane += view.settings.streams) {
    interval["sum" + view.suffix(lane)] =
        sum_of(std::span{rows}.subspan(lane, view.settings.streams));
  }
  return interval;
}

void SenderExtremes::add(const SenderState& state) {
  for (const auto figure : {&SenderState::reorderings, &SenderState::congestion_window,
                            &SenderState::peer_window, &SenderState::round_trip}) {
    most.*figure = std::max(most.*figure, state.*figure);
  }
  least_round_trip = std::min(least_round_trip, state.round_trip);
  round_trip_sum += state.round_trip;
  ++count;
}

TestSummary summary_figures(const Viewpoint& view, const TestResults& own, const TestResults* peer,
                            const std::vector<StreamExtras>& extras) {
  TestSummary summary;
  List streams;
  for (std::size_t lane = 0; lane < own.streams.size(); ++lane) {
    if (lane % view.settings.streams == 0) summary.flows.push_back({lane});
    const BothEnds& rows = summary.flows.back().streams.emplace_back(
        stream_rows(view, lane, own.streams[lane], peer != nullptr ? &peer->streams[lane] : nullptr,
                    extras[lane]));
    streams.emplace_back(view.settings.udp
                             ? Fields{{"udp", rows.sent}}
                             : Fields{{"sender", rows.sent}, {"receiver", rows.received}});
  }
  summary.end["streams"] = std::move(streams);
  for (FlowSummary& flow : summary.flows) {
    flow.sum = flow_sum(flow.streams);
    add_sums(summary.end, view, flow);
  }
  add_ends(summary.end, view, own, peer);
  return summary;
}

}  // namespace weir::link::iperf3
