// The server's end of a latency lane. It answers a message only once all of it has come, so half
// the round trip is the time one way.

#include "link/engine/idler.hpp"
#include "link/engine/reader.hpp"
#include "link/engine/request_stamps.hpp"
#include "link/engine/writer.hpp"

namespace weir::link {
namespace {

/// Always, in effect: a wake-up at this end would be part of every figure.
constexpr Seconds echo_spin_time{3600};

class DatagramEchoer final : public LaneLoop {
 public:
  explicit DatagramEchoer(const Assignment& assignment)
      : job_(assignment),
        reader_(job_.flow(), job_.tag, job_.one_way_gauge()),
        idler_(job_, echo_spin_time) {}

  void run(Instant /*start*/) override {
    while (job_.orders.expected.load(std::memory_order_relaxed) == Orders::unknown) {
      job_.check_abort();
      const std::span<const Bytes> pieces = idler_.poll();
      for (const Bytes piece : pieces) answer(piece);
      const Instant now = Clock::get().now();
      if (pieces.empty()) {
        idler_.pause(now);
      } else {
        reader_.read(pieces, now);
        job_.gauges.received_bytes.set(reader_.total_bytes());
        idler_.note_arrival(now);
      }
    }
  }

  LaneLog take_log() override { return {.received = reader_.arrivals()}; }

 private:
  /// Sends back the datagrams that carry the lane's tag.
  void answer(Bytes piece) {
    const std::size_t size = job_.flow().size;
    while (!piece.empty()) {
      std::size_t ours = 0;
      while (ours < piece.size() && MessageHeader::at(&piece[ours]).tag == job_.tag) ours += size;
      const std::size_t done = ours == 0 ? size : job_.channel.send(piece.first(ours));
      if (done == 0) {
        job_.check_abort();
        job_.channel.wait(Await::room, longest_wait);
      }
      piece = piece.subspan(done);
    }
  }

  Assignment job_;
  DatagramReader reader_;
  Idler idler_;
};

/// Answers with its own copy of the pattern, which saves copying a request that came in parts.
class StreamEchoer final : public LaneLoop {
 public:
  explicit StreamEchoer(const Assignment& assignment)
      : job_(assignment),
        reader_(job_.flow(), false),
        writer_(make_stream_writer(job_.channel, job_.flow(), std::nullopt, job_.place)),
        idler_(job_, echo_spin_time) {}

  void run(Instant start) override {
    std::uint64_t answered = 0;
    while (!job_.channel.ended() &&
           job_.orders.expected.load(std::memory_order_relaxed) == Orders::unknown) {
      job_.check_abort();
      const std::span<const Bytes> pieces = idler_.poll();
      reader_.read(pieces, start);
      const std::uint64_t owed = reader_.total_bytes() / job_.flow().size - answered;
      const MessageWriter::Outcome outcome =
          owed > 0 ? writer_->send(owed, start) : MessageWriter::Outcome{};
      answered += outcome.messages;
      const Instant now = Clock::get().now();
      if (pieces.empty()) {
        idler_.pause(now, outcome.blocked ? Await::either : Await::data);
      } else {
        note(pieces.front(), now);
      }
    }
  }

  LaneLog take_log() override { return {.received = reader_.arrivals()}; }

 private:
  /// After the answer, so that this is in no round trip.
  void note(Bytes piece, Instant now) {
    idler_.note_arrival(now);
    const std::uint64_t bytes = reader_.total_bytes();
    job_.gauges.received_bytes.set(bytes);
    if (DelayGauge* gauge = job_.one_way_gauge(); gauge && RequestStamps::are_in(job_.flow())) {
      RequestStamps::read(piece, bytes - piece.size(), job_.flow().size, now, *gauge);
    }
  }

  Assignment job_;
  StreamReader reader_;
  std::unique_ptr<MessageWriter> writer_;
  Idler idler_;
};

}  // namespace

std::unique_ptr<LaneLoop> make_echoer(const Assignment& assignment) {
  if (assignment.datagrams) return std::make_unique<DatagramEchoer>(assignment);
  return std::make_unique<StreamEchoer>(assignment);
}

}  // namespace weir::link
