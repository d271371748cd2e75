/// Makes a lane's messages and hands them to its channel.
#pragma once

#include <memory>

#include "link/plan.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {

class MessageWriter {
 public:
  struct Outcome {
    std::uint64_t messages = 0;
    /// The channel took less than it was offered.
    bool blocked = false;
  };

  virtual ~MessageWriter() = default;

  /// Sends up to `count` messages, which is at most the flow's batch, without waiting. Those that
  /// have a stamp get `now`.
  virtual Outcome send(std::uint64_t count, Instant now) = 0;
  /// Ends the warm-up. One in blocks needs at_boundary().
  virtual void begin_window() = 0;
  /// False while the reader has been promised more: a phase cannot end there.
  [[nodiscard]] virtual bool at_boundary() const { return true; }

  /// Payload sent in the present phase.
  [[nodiscard]] std::uint64_t bytes() const { return bytes_ - warmup_bytes_; }
  [[nodiscard]] std::uint64_t total_bytes() const { return bytes_; }

 protected:
  void count_bytes(std::uint64_t bytes) { bytes_ += bytes; }
  void reset_bytes() { warmup_bytes_ = bytes_; }

 private:
  std::uint64_t bytes_ = 0;
  std::uint64_t warmup_bytes_ = 0;
};

/// What the buffers of such a writer take.
std::uint64_t writer_bytes(const Flow& flow, bool datagrams, const Placement& place);

/// Payload that is placed on a GPU is fetched from there for each send.
std::unique_ptr<MessageWriter> make_datagram_writer(DataChannel& channel, const Flow& flow,
                                                    std::uint32_t tag, const Placement& place = {});

/// A stream has no room for sequence numbers, and --discard reads none. So the warm-up, of at most
/// `warmup_limit` messages, goes in blocks that each follow their length as 8 bytes; a length of 0
/// opens the window, which is pure payload up to the end of the stream. Without a `warmup_limit`
/// the stream is pure payload from the start, as round trips and a flow by the clock need.
std::unique_ptr<MessageWriter> make_stream_writer(DataChannel& channel, const Flow& flow,
                                                  std::optional<std::uint64_t> warmup_limit,
                                                  const Placement& place = {});

}  // namespace weir::link
