/// The control protocol: all that a server does with a stranger's bytes before it opens a socket
/// for them, and all that a client makes of a server's. Few mutations keep a frame's length right,
/// so each line is also tried as a letter for the type ("a" is 0) and a body. A line that opens a
/// list is a message between the ranks of a fleet.
#pragma once

#include <vector>

#include <weir/environment.hpp>
#include <weir/report.hpp>

#include "fleet/job/messages.hpp"
#include "link/analysis/analysis.hpp"
#include "link/control/codec.hpp"
#include "link/control/secrets.hpp"
#include "link/frames/addressing.hpp"
#include "link/session/admission.hpp"
#include "link/transports/rdma/address.hpp"
#include "oracle.hpp"

namespace weir::fuzz::control {

using namespace link::control;

inline constexpr unsigned structured_eighths = 6;

inline std::vector<Message> decode(std::string_view bytes, std::size_t piece) {
  std::vector<Message> messages;
  Decoder decoder;
  decoder.set_limit(max_message_bytes);
  accepts<MeasureError>([&] {
    for (std::size_t at = 0; at < bytes.size(); at += piece) {
      decoder.feed(bytes.substr(at, piece));
      while (auto message = decoder.next()) messages.push_back(std::move(*message));
    }
  });
  return messages;
}

inline std::string frame_of(std::string_view line) {
  const auto length = static_cast<std::uint32_t>(line.size() - 1);
  std::string frame = "WEIR";
  frame += static_cast<char>(protocol_version);
  frame += static_cast<char>(line.front() - 'a');
  frame.append(reinterpret_cast<const char*>(&length), sizeof length);
  return frame.append(line.substr(1));
}

inline void check_addresses(const std::vector<std::string>& addresses) {
  for (const std::string& text : addresses) {
    using link::rdma::LaneAddress;
    if (LaneAddress lane; accepts<MeasureError>([&] { lane = LaneAddress::parse(text, 1); })) {
      expect(LaneAddress::parse(lane.text(), 1).text() == lane.text(), "an address reads back");
    }
    for (const int family : {AF_INET, AF_INET6}) {
      link::frames::Station station;
      if (!accepts<MeasureError>([&] { station = link::frames::parse_station(text, family); })) {
        continue;
      }
      const std::string again = to_text(station);
      expect(to_text(link::frames::parse_station(again, family)) == again, "a station reads back");
    }
  }
}

/// The first report for a plan also stands for the client's own log.
inline void check_analysis(link::Record& record, const link::EndLog& log) {
  const link::Plan& plan = record.plan;
  if (log.lanes.size() != plan.lanes().size() || log.parameters.size() != plan.flows.size()) {
    return;
  }
  if (record.client.lanes.empty()) record.client = log;
  record.server = log;
  Result result;
  if (plan.flows.front().role == link::Role::ping_pong) {
    record.client.lanes.front().round_trips.histogram.record(1000);
    result.runs.push_back(link::analyse_latency(record, {}));
  } else {
    result.runs.push_back(link::analyse_throughput(record, 0));
  }
  accepts([&] { expect_harmless(to_console(result), "the console"); });
}

class Conversation {
 public:
  void hear(const Message& message) {
    const std::string frame = encode(message);
    const std::vector<Message> again = decode(frame, frame.size());
    expect(again.size() == 1 && encode(again.front()) == frame, "a message reads back the same");
    std::visit([this](const auto& one) { take(one); }, message);
  }

 private:
  void take(const auto& /*other*/) {}
  void take(const Proof& proof) {
    expect(!proof_holds(proof.digest, "token", "nonce"), "a proof cannot be guessed");
  }
  void take(const Offer& offer) {
    accepts<MeasureError>([&] { lane_keys(offer.cookie, 2); });
    check_addresses(offer.addresses);
  }
  void take(const Answer& answer) { check_addresses(answer.addresses); }
  void take(const Welcome& welcome) {
    record_.path.server = welcome.path_end;
    record_.server_environment = welcome.environment;
    accepts([&] { link::plan_throughput({.transport = "udp"}, record_.path); });
  }
  void take(const Request& request) {
    has_plan_ = false;
    accepts<MeasureError>([&] {
      accepts([&] { link::check_allowed(request.plan, {}); });
      has_plan_ = accepts([&] { link::check_plan(request.plan, {}); });
    });
    record_.plan = request.plan;
    record_.client = {};
    record_.timeline = has_plan_ ? link::LinkTimeline{record_.plan} : link::LinkTimeline{};
  }
  void take(const Heartbeat& heartbeat) {
    for (const link::Moment& moment : heartbeat.moments) {
      for (const link::Side side : {link::Side::client, link::Side::server}) {
        if (has_plan_) accepts<MeasureError>([&] { record_.timeline.add(side, moment); });
      }
    }
  }
  void take(const FinalReport& report) {
    if (has_plan_) check_analysis(record_, report.log);
  }

  link::Record record_;
  bool has_plan_ = false;
};

/// "[V" stands for a list that begins with this version of Weir.
inline bool hear_rank(std::string line) try {
  if (line.starts_with("[V")) line.replace(1, 1, '"' + std::string{version()} + '"');
  std::string sent;
  if (!accepts([&] { sent = fleet::encode(fleet::decode(line)); })) return false;
  expect(fleet::encode(fleet::decode(sent)) == sent, "a rank's message reads back the same");
  return true;
} catch (const MeasureError&) {
  return false;
}

/// False if a line is no message.
inline bool hear_lines(std::string_view lines) {
  Conversation conversation;
  bool understood = true;
  while (!lines.empty()) {
    const std::string_view line = take_until(lines, "\n");
    if (line.starts_with('[')) {
      understood &= hear_rank(std::string{line});
    } else if (!line.empty()) {
      const std::string frame = frame_of(line);
      const std::vector<Message> messages = decode(frame, frame.size());
      for (const Message& message : messages) conversation.hear(message);
      understood &= !messages.empty();
    }
  }
  return understood;
}

inline void run(std::string_view input) {
  Conversation conversation;
  const std::vector<Message> in_pieces = decode(input, 1 + input.size() % 13);
  expect(decode(input, input.size()).size() == in_pieces.size(), "pieces make no difference");
  for (const Message& message : in_pieces) conversation.hear(message);
  hear_lines(input);
}

}  // namespace weir::fuzz::control
