// The packet engine on a transport that does nothing: the real sender, and then the real receiver,
// each for the same 64 B messages on one core. The rate is over the sum of their times.
//
// The receiver's channel has to number its messages too, so that work is counted twice.

#include <algorithm>
#include <cstdio>
#include <vector>

#include <fmt/format.h>

#include "link/engine/lane_loop.hpp"
#include "link/engine/writer.hpp"

namespace {

using namespace weir;
using namespace weir::link;

constexpr std::uint64_t message_count = 20'000'000;
constexpr std::uint32_t tag = 0x57e12;

/// Takes everything, and remembers where the last batch lay.
class Sink : public DataChannel {
 public:
  std::size_t send(Bytes messages) override { return (last_ = messages).size(); }
  std::span<const Bytes> receive(ReadLimit /*limit*/) override { return {}; }
  void wait(Await /*what*/, Seconds /*timeout*/) override {}
  [[nodiscard]] ChannelCounters counters() const override { return {}; }

 protected:
  Bytes last_;
};

/// Delivers the flow's messages in pieces of `in_piece`, and then ends.
class Source final : public Sink {
 public:
  Source(const Flow& flow, std::size_t in_piece)
      : batch_(flow.batch), writer_(make_datagram_writer(*this, flow, tag)) {
    writer_->send(batch_, {});
    for (std::size_t at = 0; at < last_.size(); at += in_piece * flow.size) {
      pieces_.push_back(last_.subspan(at, in_piece * flow.size));
    }
    writer_->begin_window();
  }

  std::span<const Bytes> receive(ReadLimit /*limit*/) override {
    if (ended()) return {};
    sent_ += writer_->send(batch_, Instant{static_cast<std::int64_t>(sent_)}).messages;
    return pieces_;
  }
  [[nodiscard]] bool ended() const override { return sent_ >= message_count; }

 private:
  std::uint64_t batch_;
  std::unique_ptr<MessageWriter> writer_;
  std::vector<Bytes> pieces_;
  std::uint64_t sent_ = 0;
};

double packets_per_second(std::uint64_t batch, std::size_t in_piece) {
  const Plan plan{"udp", {{.size = 64, .batch = batch, .count = message_count}}};
  const Orders orders;
  Gauges gauges;
  const auto assign = [&](DataChannel& channel) {
    return Assignment{plan, plan.lanes().front(), {}, true, tag, channel, orders, gauges, 0};
  };
  Sink sink;
  Source source(plan.flows.front(), in_piece);
  const auto sender = make_sender(assign(sink));
  const auto receiver = make_receiver(assign(source));

  const Clock& clock = Clock::get();
  const Instant start = clock.now();
  sender->run(start);
  receiver->run(start);
  const Seconds time = clock.seconds(clock.now() - start);
  const std::uint64_t sent = sender->take_log().sent.messages;
  const Arrivals received = receiver->take_log().received;
  if (sent != message_count || received.messages != sent || received.reordered > 0) {
    throw MeasureError("the books do not balance");
  }
  return static_cast<double>(sent) / time.count();
}

}  // namespace

int main() try {
  fmt::print("| The engine alone | Median of 9 | Range |\n|---|--:|--:|\n");
  for (const auto& [batch, in_piece] : {std::pair{64U, 64U}, {64U, 1U}, {32U, 1U}, {256U, 1U}}) {
    std::vector<double> rates(9);
    for (double& rate : rates) rate = packets_per_second(batch, in_piece) / 1e6;
    std::ranges::sort(rates);
    fmt::print("| Batches of {}, in pieces of {} | {:.0f} Mpps | {:.0f}–{:.0f} |\n", batch,
               in_piece, rates[4], rates.front(), rates.back());
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "engine: %s\n", error.what());
  return 1;
}
