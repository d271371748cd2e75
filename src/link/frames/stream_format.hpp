/// The frames of one lane, which differ in little: how to write them fast, and tell them fast.
#pragma once

#include <array>
#include <cstring>

#include "link/engine/message_header.hpp"
#include "link/frames/packet.hpp"

namespace weir::link::frames {

/// A Framer may use this much before a frame. Whatever else writes to its buffers must stay within
/// the first `head_bytes` of a frame.
inline constexpr std::size_t headroom = 8;
inline constexpr std::size_t head_bytes = 128;

/// Turns messages into frames with right checksums.
class Framer {
 public:
  /// Unless it is to send them `whole`, it takes only each message's header, and sends the same
  /// filler after each. A buffer that comes round again then has the filler already.
  Framer(const Station& from, const Station& to, std::size_t size, bool whole);

  [[nodiscard]] std::size_t frame_length() const { return length_; }
  /// Fills each buffer, of frame_length() and at least head_bytes, from messages end to end.
  void write(std::span<std::byte* const> buffers, const std::byte* messages) const;

 private:
  template <std::size_t head>
  void write_heads(std::span<std::byte* const> buffers, const std::byte* messages) const;
  void write_whole(std::byte* buffer, const std::byte* message) const;

  std::size_t size_;
  bool whole_;
  std::size_t payload_at_;
  Frame model_;
  std::size_t length_;
  /// Of all that the UDP checksum covers and that never changes.
  std::uint64_t fixed_sum_;
  /// Stands before a buffer that holds this framer's filler.
  std::uint64_t mark_;
};

/// Tells the frames that carry a lane's messages from all others, in a few instructions.
class Sieve {
 public:
  /// `to` has the lane's port.
  Sieve(const host::Address& to, std::size_t size, std::uint32_t tag);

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
