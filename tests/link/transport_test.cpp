// What every transport must do, on real sockets, together with the writers and readers on top.

#include "link/transports/transport.hpp"

#include <gtest/gtest.h>

#include "link/control/secrets.hpp"
#include "link/engine/reader.hpp"
#include "link/engine/writer.hpp"

namespace weir::link {
namespace {

class AnyTransport : public testing::TestWithParam<const Transport*> {
 protected:
  static constexpr std::size_t size = 1000;

  void SetUp() override {
    const host::Address loopback = host::Address::resolve("127.0.0.1", AF_INET).front();
    ChannelSetup lane{key, size, flow.batch, true, true, true, false, plan.socket_buffer};
    lane.greets = true;
    const auto far = GetParam()->open({plan, Side::server, {lane}, {loopback, loopback}, device});
    const auto near = GetParam()->open({plan, Side::client, {lane}, {loopback, loopback}, device});
    const std::vector<std::string> answer = near->addresses();
    client = std::move(near->connect(far->addresses(), [] {}).at(0));
    client->greet();
    server = std::move(far->connect(answer, [] {}).at(0));
  }

  /// Receives until `done()`, or for 5 s.
  template <class Reader, class Done>
  static void read_until(DataChannel& channel, Reader& reader, Done done) {
    for (int idle = 0; idle < 500 && !done();) {
      const std::span<const Bytes> pieces = channel.receive(reader.limit());
      reader.read(pieces, Clock::get().now());
      if (!pieces.empty()) continue;
      channel.wait(Await::data, Seconds{0.01});
      ++idle;
    }
  }

  template <class Reader>
  void carry(DataChannel& to, MessageWriter& writer, Reader reader) {
    const auto send = [&](std::uint64_t count) {
      for (std::uint64_t sent = 0; sent < count;) {
        sent += writer.send(std::min(count - sent, flow.batch), Clock::get().now()).messages;
      }
    };
    send(5);
    writer.begin_window();
    send(30);
    read_until(to, reader, [&] { return reader.window_bytes() == 30 * size; });
    EXPECT_EQ(reader.arrivals().warmup_messages, 5);
    EXPECT_EQ(reader.arrivals().messages, 30);
    EXPECT_EQ(reader.arrivals().corrupt_bytes, 0);
  }

  void carry(DataChannel& from, DataChannel& to) {
    if (GetParam()->traits().datagrams) {
      carry(to, *make_datagram_writer(from, flow, key.tag), DatagramReader{flow, key.tag});
    } else {
      carry(to, *make_stream_writer(from, flow, 5), StreamReader{flow, true});
    }
  }

  const Flow flow{.size = size, .batch = 8, .verify = true};
  const Plan plan{.socket_buffer = 100'000};
  const DeviceOptions device{};
  const LaneKey key = control::lane_keys("cookie", 1).front();
  std::unique_ptr<DataChannel> client;
  std::unique_ptr<DataChannel> server;
};

TEST_P(AnyTransport, KeepsTheWarmUpApartFromTheWindowBothWays) {
  carry(*client, *server);
  carry(*server, *client);
}

TEST_P(AnyTransport, ReceivesNothingWhenNothingWasSent) {
  EXPECT_TRUE(server->receive({}).empty());
  EXPECT_FALSE(server->ended());
}

TEST_P(AnyTransport, ReportsTheBuffersThatTheKernelGranted) {
  EXPECT_EQ(client->counters().send_buffer, 200'000);
  EXPECT_EQ(server->counters().receive_buffer, 200'000);
}

TEST_P(AnyTransport, AccountsForEverythingSentToAnEndThatDoesNotRead) {
  const std::vector<std::byte> batch(size * flow.batch);
  std::uint64_t sent = 0;
  for (int call = 0; call < 500; ++call) sent += client->send(batch);
  client->finish_sending();

  std::uint64_t received = 0;
  const auto dropped = [&] {
    return GetParam()->traits().datagrams ? server->counters().overflows.value_or(0) * size : 0;
  };
  for (int idle = 0; idle < 500 && received + dropped() < sent;) {
    const std::span<const Bytes> pieces = server->receive({});
    for (const Bytes piece : pieces) received += piece.size();
    idle += pieces.empty() ? 1 : 0;
    server->wait(Await::data, Seconds{0.01});
  }
  EXPECT_LT(received, 500 * batch.size());
  EXPECT_EQ(received + dropped(), sent);
}

INSTANTIATE_TEST_SUITE_P(All, AnyTransport,
                         testing::ValuesIn(socket_transports().begin(), socket_transports().end()),
                         [](const auto& test) { return std::string{test.param->name()}; });

TEST(PayloadPattern, CountsChangedBytesAndNoticesAShift) {
  const PayloadPattern pattern;
  std::vector<std::byte> copy(200'000);
  PayloadPattern::placed(copy.size(), {}).read(65'000, copy);
  EXPECT_EQ(pattern.wrong_bytes(65'000, copy), 0);
  EXPECT_GT(pattern.wrong_bytes(65'000 + 65'536, copy), 190'000);
  copy.front() ^= std::byte{1};
  copy.back() ^= std::byte{128};
  EXPECT_EQ(pattern.wrong_bytes(65'000, copy), 2);
}

}  // namespace
}  // namespace weir::link
