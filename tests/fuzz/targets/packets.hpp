/// Bytes from the wire: as an Ethernet frame, as a lane's datagrams, and as a stream.
#pragma once

#include <set>
#include <vector>

#include "link/engine/reader.hpp"
#include "link/frames/discovery.hpp"
#include "link/frames/stream_format.hpp"
#include "oracle.hpp"

namespace weir::fuzz::packets {

using namespace link::frames;
using link::Bytes;
using link::MessageHeader;

inline constexpr unsigned structured_eighths = 0;
/// The seeds are addressed to this lane.
inline constexpr std::uint32_t tag = 0x52494557;
inline constexpr std::size_t message_size = 24;

inline Station station(const char* address) {
  return {*host::parse_mac("02:00:00:00:00:02"), host::Address::parse(address)->with_port(9400)};
}

inline bool same_place(const host::Address& one, const host::Address& other) {
  return one.same_host_as(other) && one.port() == other.port();
}

inline void check_frame(Bytes frame, const Station& self, const LaneFilter& filter) {
  const std::optional<Packet> packet = parse_udp(frame);
  const bool is_ours = packet && same_place(packet->to.address, self.address) &&
                       packet->payload.size() == message_size &&
                       MessageHeader::at(packet->payload.data()).tag == tag;
  expect(filter.passes(frame) == is_ours, "the sieve agrees with the parser");
  if (packet) {
    const Frame rebuilt = udp_frame(packet->from, packet->to, packet->payload);
    const std::optional<Packet> again = parse_udp(rebuilt);
    expect(again && same_place(again->from.address, packet->from.address) &&
               again->from.mac == packet->from.mac &&
               std::ranges::equal(again->payload, packet->payload),
           "a datagram reads back the same");
  }
  const bool is_answer = answer_in(frame).has_value();
  if (const std::optional<Frame> answer = answer_to(frame, self)) {
    const std::optional<Station> named = answer_in(*answer);
    expect(!is_answer && !answer_to(*answer, self), "an answer gets no answer");
    expect(named && named->mac == self.mac && named->address.same_host_as(self.address),
           "an answer names this station");
  }
}

/// The ledger's rules, with no limit on memory.
struct PlainLedger {
  void record(std::uint64_t number) {
    if (number < next && next - number > horizon) {
      ++too_late;
    } else if (!seen.insert(number).second) {
      ++duplicates;
    } else if (number < next) {
      ++reordered;
    }
    next = std::max(next, number + 1);
  }
  [[nodiscard]] link::Arrivals arrivals() const {
    return {seen.size(), 0, duplicates, reordered, too_late, next};
  }

  std::uint64_t horizon;
  std::set<std::uint64_t> seen;
  std::uint64_t next = 0;
  std::uint64_t duplicates = 0;
  std::uint64_t reordered = 0;
  std::uint64_t too_late = 0;
};

inline void expect_same(const link::Arrivals& one, const link::Arrivals& other) {
  expect(one.messages == other.messages && one.duplicates == other.duplicates &&
             one.reordered == other.reordered && one.too_late == other.too_late &&
             one.next_sequence == other.next_sequence,
         "the ledger counts as a plain set does");
}

/// Each three bytes are a number and a count, which soon cross a small horizon.
inline void check_ledger(Bytes bytes) {
  link::Ledger ledger(128);
  PlainLedger plain{128};
  for (bytes = bytes.first(std::min<std::size_t>(bytes.size(), 24)); bytes.size() >= 3;
       bytes = bytes.subspan(3)) {
    const std::uint64_t first = number_at(bytes, 0) % 1024;
    const auto count = std::to_integer<std::uint64_t>(bytes[2]);
    ledger.record(first, count);
    for (std::uint64_t step = 0; step < count; ++step) plain.record(first + step);
  }
  expect_same({ledger.received(), 0, ledger.duplicates(), ledger.reordered(), ledger.too_late(),
               ledger.next()},
              plain.arrivals());
}

inline void check_datagrams(Bytes bytes, bool verify) {
  const std::size_t count = bytes.size() / message_size;
  if (count == 0) return;
  PlainLedger plain{link::Ledger::default_horizon};
  std::uint64_t warmup = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const MessageHeader header = MessageHeader::at(&bytes[index * message_size]);
    if (header.tag != tag) continue;
    if ((header.sequence & link::warmup_bit) != 0) {
      ++warmup;
    } else {
      plain.record(header.sequence);
    }
  }
  link::DatagramReader reader({.size = message_size, .verify = verify}, tag);
  const Bytes whole = bytes.first(count * message_size);
  reader.read({&whole, 1}, Clock::get().now());
  expect_same(reader.arrivals(), plain.arrivals());
  expect(reader.arrivals().warmup_messages == warmup, "the warm-up is counted apart");
}

/// The bytes of the warm-up and of the window, when a channel gives at most `most` at a time.
inline std::pair<std::uint64_t, std::uint64_t> read_stream(Bytes bytes, std::uint64_t most) {
  link::StreamReader reader({.size = message_size}, true);
  while (!bytes.empty()) {
    const Bytes piece = bytes.first(std::min({bytes.size(), most, reader.limit().bytes}));
    expect(!piece.empty(), "a reader always asks for more");
    reader.read({&piece, 1}, {});
    bytes = bytes.subspan(piece.size());
  }
  return {reader.total_bytes() - reader.window_bytes(), reader.window_bytes()};
}

/// The first byte says which the rest is.
inline void run(std::string_view input) {
  if (input.empty()) return;
  const Bytes bytes = std::as_bytes(std::span{input}).subspan(1);
  if (input.front() == 'f') {
    static const Station v4 = station("198.18.0.2");
    static const Station v6 = station("2001:2::2");
    static const LaneFilter sieve_v4(v4.address, message_size, tag);
    static const LaneFilter sieve_v6(v6.address, message_size, tag);
    check_frame(bytes, v4, sieve_v4);
    check_frame(bytes, v6, sieve_v6);
  }
  if (input.front() == 'l') check_ledger(bytes);
  if (input.front() == 'd' || input.front() == 'v') check_datagrams(bytes, input.front() == 'v');
  if (input.front() == 's') {
    expect(read_stream(bytes, 3) == read_stream(bytes, bytes.size()), "pieces make no difference");
  }
}

}  // namespace weir::fuzz::packets
