/// The frames of one lane, which differ in little: how to write them fast, and tell them fast.
#pragma once

#include <array>
#include <cstring>

#include "link/engine/message_header.hpp"
#include "link/frames/packet.hpp"

namespace weir::link::frames {

/// A buffer to be sent has this much room before its frame, and room for a frame of at least this.
inline constexpr std::size_t headroom = 8;
inline constexpr std::size_t least_buffer = 128;

/// Turns messages into frames with right checksums.
///
/// It leaves a mark in a buffer's headroom. When that buffer comes round again, only the message
/// and the checksum are written: a sender's speed goes by how many stores it makes.
class Framer {
 public:
  /// Unless it is to send them `whole`, it takes only each message's header, and sends the same
  /// filler after each.
  Framer(const Station& from, const Station& to, std::size_t size, bool whole);

  [[nodiscard]] std::size_t frame_length() const { return model_.size(); }
  /// Fills each buffer from messages that lie end to end.
  void write(std::span<std::byte* const> buffers, const std::byte* messages) const;

 private:
  std::size_t size_;
  bool whole_;
  std::size_t payload_at_;
  Frame model_;
  /// Of all that the UDP checksum covers and that never changes.
  std::uint64_t fixed_sum_;
  std::uint64_t mark_;
};

/// Puts any other frame in a buffer that framers use too.
void write_once(const Frame& frame, std::byte* buffer);

/// Tells the frames that carry a lane's messages from all others, in a few instructions.
class LaneFilter {
 public:
  /// `to` has the lane's port.
  LaneFilter(const host::Address& to, std::size_t size, std::uint32_t tag);

  [[nodiscard]] std::size_t payload_at() const { return payload_at_; }
  /// It reads no further than the message's header.
  [[nodiscard]] bool passes(Bytes frame) const {
    if (frame.size() < least_length_) return false;
    std::uint64_t wrong = 0;
    for (std::size_t index = 0; index < words; ++index) {
      std::uint64_t word = 0;
      std::memcpy(&word, frame.data() + first_byte + sizeof word * index, sizeof word);
      wrong |= (word & mask_[index]) ^ wanted_[index];
      if (index == ipv4_words - 1 && payload_at_ == headers(false)) break;
    }
    return wrong == 0;
  }

 private:
  /// From just before the Ethernet type to the end of the tag.
  static constexpr std::size_t first_byte = 10;
  static constexpr std::size_t words = 7;
  static constexpr std::size_t ipv4_words = 5;

  std::size_t payload_at_;
  std::size_t least_length_;
  std::array<std::uint64_t, words> mask_{};
  std::array<std::uint64_t, words> wanted_{};
};

}  // namespace weir::link::frames
