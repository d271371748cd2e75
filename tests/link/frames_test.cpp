// The framing that DPDK and AF_XDP share. tests/system/test_frames.py shows it to the kernel too.

#include <deque>
#include <random>

#include "link/engine/reader.hpp"
#include "link/frames/discovery.hpp"
#include "link/frames/frame_sorter.hpp"
#include "properties.hpp"

namespace weir::link::frames {
namespace {

template <class T>
T within(T least, T most) {
  return *rc::gen::resize(100, rc::gen::inRange<T>(least, most + 1));
}

/// Often all zeros or all ones, where a checksum's carries go wrong.
Frame any_bytes(std::size_t count) {
  const int kind = within(0, 5);
  std::minstd_rand random(within(1U, 1U << 30));
  Frame bytes(count);
  for (std::byte& byte : bytes) {
    byte = static_cast<std::byte>(kind == 0 ? 0 : kind == 1 ? 255 : random() >> 8);
  }
  return bytes;
}

Station any_station(bool ipv6) {
  return {host::mac_at(any_bytes(6)), host::Address::of_bytes(any_bytes(ipv6 ? 16 : 4))
                                          .with_port(static_cast<std::uint16_t>(within(1, 65535)))};
}

/// RFC 1071 to the letter: with a right checksum among them, the words add up to all ones.
bool adds_up(Bytes bytes, std::size_t sum = 0) {
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    sum += std::to_integer<std::size_t>(bytes[at]) << (at % 2 == 0 ? 8 : 0);
  }
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return sum == 0xffff;
}

void assert_well_formed(Bytes frame, bool ipv6, std::size_t size) {
  const std::size_t udp = ipv6 ? 54 : 34;
  RC_ASSERT(frame.size() == std::max<std::size_t>(udp + 8 + size, 60));
  RC_ASSERT(number_at(frame, 12) == (ipv6 ? 0x86dd : 0x0800));
  RC_ASSERT(number_at(frame, ipv6 ? 18 : 16) == size + (ipv6 ? 8 : 28));
  RC_ASSERT(ipv6 || adds_up(frame.subspan(14, 20)));
  RC_ASSERT(number_at(frame, udp + 4) == size + 8);
  RC_ASSERT(number_at(frame, udp + 6) != 0);
  // The addresses lie just before the datagram; the rest of the pseudo-header is two numbers.
  const std::size_t addresses = ipv6 ? 32 : 8;
  RC_ASSERT(adds_up(frame.subspan(udp - addresses, addresses + 8 + size), 17 + 8 + size));
}

TEST(Frames, SizesAreThoseOfRfc2544) {
  EXPECT_EQ(frame_size(18, false), 64);
  EXPECT_EQ(frame_size(16, false), 64);
  EXPECT_EQ(frame_size(1472, false), 1518);
  EXPECT_EQ(frame_size(1452, true), 1518);
  EXPECT_EQ(10'000'000'000 / (8 * wire_size(64)), 14'880'952);
}

TEST(Framer, WritesRightFramesWhateverTheBufferHeldBefore) {
  expect_property([] {
    const bool ipv6 = within(0, 1) == 1;
    const Station from = any_station(ipv6);
    const Station to = any_station(ipv6);
    std::vector<std::tuple<Framer, std::size_t, bool>> lanes;
    for (int lane = 0; lane < 3; ++lane) {
      const auto size = within<std::size_t>(16, within(0, 1) == 1 ? 100 : 1500);
      const bool whole = within(0, 2) == 0;
      lanes.emplace_back(Framer{from, to, size, whole}, size, whole);
    }
    Frame memory = any_bytes(2048);
    std::byte* const buffer = memory.data() + headroom;
    for (int turn = 0; turn < 12; ++turn) {
      if (within(0, 3) == 0) write_once(ask_for(from, to.address), buffer);
      const auto& [framer, size, whole] = lanes[within<std::size_t>(0, 2)];
      const Frame message = any_bytes(size);
      framer.write({&buffer, 1}, message.data());

      const Bytes frame{buffer, framer.frame_length()};
      assert_well_formed(frame, ipv6, size);
      const Packet packet = parse_udp(frame).value_or(Packet{});
      RC_ASSERT(packet.from.mac == from.mac && packet.to.mac == to.mac);
      RC_ASSERT(packet.from.address.port() == from.address.port());
      RC_ASSERT(packet.to.address.same_host_as(to.address));
      const std::size_t kept = whole ? size : sizeof(MessageHeader);
      RC_ASSERT(std::ranges::equal(packet.payload.first(kept), Bytes{message}.first(kept)));
    }
  });
}

TEST(LaneFilter, PassesJustWhatTheParserFindsToBeTheLanes) {
  expect_property([] {
    const bool ipv6 = within(0, 1) == 1;
    const Station to = any_station(ipv6);
    const Frame message = any_bytes(within<std::size_t>(16, 80));
    const std::uint32_t tag = MessageHeader::at(message.data()).tag;
    const LaneFilter filter(to.address, message.size(), tag);
    const Frame whole = udp_frame(any_station(ipv6), to, message);
    RC_ASSERT(filter.passes(whole));

    const auto agree = [&](const Frame& frame) {
      const auto packet = parse_udp(frame);
      return filter.passes(frame) == (packet && packet->to.address.same_host_as(to.address) &&
                                      packet->to.address.port() == to.address.port() &&
                                      packet->payload.size() == message.size() &&
                                      MessageHeader::at(packet->payload.data()).tag == tag);
    };
    const int bit = within(0, 7);
    for (std::size_t at = 0; at < whole.size(); ++at) {
      Frame changed = whole;
      changed[at] ^= std::byte{1} << bit;
      RC_ASSERT(agree(changed));
      RC_ASSERT(agree({whole.begin(), whole.begin() + static_cast<std::ptrdiff_t>(at)}));
    }
  });
}

TEST(Discovery, OnlyTheOwnerAnswersAndAFrameCutShortIsIgnored) {
  for (const std::string network : {"198.18.0.", "2001:2::"}) {
    const auto station = [&](int number) {
      return Station{{std::byte{2}, static_cast<std::byte>(number)},
                     host::Address::resolve(network + std::to_string(number), AF_UNSPEC).front()};
    };
    const Frame question = ask_for(station(1), station(2).address);
    EXPECT_FALSE(answer_to(question, station(3)));
    EXPECT_FALSE(answer_in(question));
    const Frame answer = answer_to(question, station(2)).value_or(Frame{});
    EXPECT_EQ(answer_in(answer).value_or(Station{}).mac, station(2).mac);
    EXPECT_FALSE(answer_to(answer, station(2)));
    for (std::size_t length = 0; length < 42; ++length) {
      EXPECT_FALSE(answer_to(Bytes{question}.first(length), station(2)));
    }
  }
}

/// Queues that the test fills as it likes.
class ScriptedPort final : public FramePort {
 public:
  explicit ScriptedPort(std::size_t count) : queues(count) {}

  std::span<const Bytes> receive(std::size_t queue, std::size_t most) override {
    lent_.clear();
    for (auto& from = queues[queue]; !from.empty() && lent_.size() < most; from.pop_front()) {
      lent_.push_back(std::move(from.front()));
    }
    return views_ = {lent_.begin(), lent_.end()};
  }
  [[nodiscard]] std::size_t receive_queues() const override { return queues.size(); }
  [[nodiscard]] std::size_t transmit_queues() const override { return 1; }
  [[nodiscard]] PortFacts facts() const override { return {}; }
  void start(std::span<const host::Address> /*lanes*/) override {}
  [[nodiscard]] bool has_link() const override { return true; }
  std::span<std::byte* const> reserve(std::size_t, std::size_t) override { return {}; }
  std::size_t transmit(std::size_t, std::size_t, std::size_t) override { return 0; }
  [[nodiscard]] NamedCounts drops() const override { return {}; }
  [[nodiscard]] std::optional<PortTraffic> traffic() const override { return {}; }
  void add_parameters(Fields& /*parameters*/) const override {}

  std::vector<std::deque<Frame>> queues;

 private:
  std::vector<Frame> lent_;
  std::vector<Bytes> views_;
};

struct Exchange {
  Exchange(std::size_t lane_count, std::size_t queues, std::size_t message_size, bool verify)
      : size(message_size), port(queues), sent(lane_count) {
    std::vector<ChannelSetup> setups;
    for (std::uint16_t lane = 0; setups.size() < lane_count; ++lane) {
      setups.push_back({.key = {.tag = lane}, .size = size, .receives = true, .verify = verify});
      addresses.push_back(self.address.with_port(lane + 1));
      readers.emplace_back(Flow{.size = size}, lane);
    }
    sorter.emplace(port, setups, addresses, self, false);
  }
  void send(std::size_t lane, std::size_t queue) {
    Frame message(size);
    MessageHeader{static_cast<std::uint32_t>(lane), 0, sent[lane]++}.write_to(message.data());
    port.queues[queue].push_back(udp_frame(self, {.address = addresses[lane]}, message));
  }
  void receive(std::size_t lane) {
    const Bytes piece = sorter->receive(lane);
    if (!piece.empty()) readers[lane].read({&piece, 1}, {});
  }

  std::size_t size;
  Station self{.address = host::Address::resolve("198.18.0.2", AF_INET).front()};
  ScriptedPort port;
  std::vector<std::uint64_t> sent;
  std::vector<host::Address> addresses;
  std::deque<DatagramReader> readers;
  std::optional<FrameSorter> sorter;
};

TEST(FrameSorter, EachLaneGetsItsOwnOnceWhateverTheQueuesAndWhoeverHasStopped) {
  expect_property([] {
    const auto lanes = within<std::size_t>(1, 3);
    const auto queues = within<std::size_t>(1, 4);
    const bool hashed = within(0, 1) == 1;
    const auto salt = within<std::size_t>(0, 7);
    Exchange exchange(lanes, queues, 20, within(0, 1) == 1);
    std::minstd_rand random(within(1U, 1U << 30));
    for (int step = 0; step < 150; ++step) {
      const std::size_t lane = random() % lanes;
      if (random() % 8 == 0) exchange.receive(lane);
      exchange.send(lane, (hashed ? lane * salt : random()) % queues);
    }
    // One after the other, so that each drains with no help from the rest.
    for (std::size_t lane = 0; lane < lanes; ++lane) {
      const DatagramReader& reader = exchange.readers[lane];
      for (int call = 0; call < 9999 && reader.arrivals().messages < exchange.sent[lane]; ++call) {
        exchange.receive(lane);
      }
      RC_ASSERT(reader.arrivals().messages == exchange.sent[lane]);
      RC_ASSERT(reader.arrivals().duplicates == 0U);
      RC_ASSERT(!hashed || reader.arrivals().reordered == 0U);
    }
  });
}

TEST(FrameSorter, CountsWhatAStalledLanesInboxCannotHold) {
  Exchange exchange(2, 1, 8000, true);
  for (int count = 0; count < 200; ++count) exchange.send(1, 0);
  for (const std::size_t lane : {0U, 1U}) {
    for (int call = 0; call < 20; ++call) exchange.receive(lane);
  }
  EXPECT_GT(exchange.sorter->overflows(1), 0);
  EXPECT_EQ(exchange.readers[1].arrivals().messages + exchange.sorter->overflows(1), 200);
}

TEST(DatagramReader, CountsAlikeHoweverTheDatagramsAreCutIntoPieces) {
  expect_property([] {
    constexpr std::size_t size = 24;
    Frame all(40 * size);
    Ledger expected;
    std::vector<Bytes> pieces;
    std::uint64_t sequence = 5;
    for (std::size_t at = 0, begin = 0; at < all.size(); at += size) {
      sequence = within(0, 4) == 0 ? within<std::uint64_t>(0, 50) : sequence + 1;
      const std::uint32_t tag = within(0, 9) == 0 ? 8 : 7;
      MessageHeader{tag, within(0U, 9U) / 9, sequence}.write_to(&all[at]);
      if (tag == 7) expected.record(sequence);
      if (at + size < all.size() && within(0, 1) == 0) continue;
      pieces.push_back(Bytes{all}.first(at + size).subspan(std::exchange(begin, at + size)));
    }
    DatagramReader reader({.size = size}, 7);
    reader.read(pieces, {});
    RC_ASSERT(reader.arrivals().messages == expected.received());
    RC_ASSERT(reader.arrivals().duplicates == expected.duplicates());
    RC_ASSERT(reader.arrivals().reordered == expected.reordered());
  });
}

}  // namespace
}  // namespace weir::link::frames
