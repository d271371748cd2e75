/// Checks and counts what a lane's channel delivers: the other half of writer.hpp.
#pragma once

#include <optional>

#include "link/engine/jitter.hpp"
#include "link/engine/ledger.hpp"
#include "link/engine/message_header.hpp"
#include "link/engine/pattern.hpp"
#include "link/plan.hpp"

namespace weir::link {

class DatagramReader {
 public:
  DatagramReader(const Flow& flow, std::uint32_t tag);

  /// Calls `on_run(first, count)` for each run of consecutive numbers that carries the lane's tag,
  /// and ignores all other datagrams. `on_run` passes the run to record(), whole or one by one.
  template <class OnRun>
  void scan(std::span<const Bytes> pieces, Instant now, OnRun on_run) {
    const std::size_t size = size_;
    for (const Bytes piece : pieces) {
      const std::byte* const end = piece.data() + piece.size();
      for (const std::byte* at = piece.data(); at != end;) {
        const MessageHeader first = MessageHeader::at(at);
        const std::byte* const begin = at;
        std::uint64_t count = 1;
        for (at += size; at != end && follows(MessageHeader::at(at), first, count); at += size) {
          ++count;
        }
        if (first.tag != tag_) continue;
        if ((first.sequence & warmup_bit) == 0) inspect(first, {begin, at}, now);
        on_run(first.sequence, count);
      }
    }
  }

  /// Returns how many were new.
  std::uint64_t record(std::uint64_t first, std::uint64_t count) {
    if ((first & warmup_bit) == 0) return ledger_.record(first, count);
    warmup_messages_ += count;
    return count;
  }

  void read(std::span<const Bytes> pieces, Instant now) {
    scan(pieces, now, [this](std::uint64_t first, std::uint64_t count) { record(first, count); });
  }

  [[nodiscard]] static ReadLimit limit() { return {}; }
  [[nodiscard]] bool in_window() const { return ledger_.next() > 0; }
  [[nodiscard]] std::uint64_t window_bytes() const { return ledger_.received() * size_; }
  [[nodiscard]] std::uint64_t total_bytes() const {
    return window_bytes() + warmup_messages_ * size_;
  }
  [[nodiscard]] Arrivals arrivals() const;

 private:
  static bool follows(MessageHeader next, MessageHeader first, std::uint64_t distance) {
    return next.tag == first.tag && next.stamp == first.stamp &&
           next.sequence == first.sequence + distance;
  }
  void inspect(MessageHeader first, Bytes run, Instant now);

  const Clock& clock_ = Clock::get();
  Instant origin_ = clock_.now();
  std::size_t size_;
  std::uint32_t tag_;
  std::optional<Pattern> pattern_;
  Ledger ledger_;
  Jitter jitter_;
  std::uint64_t warmup_messages_ = 0;
  std::uint64_t corrupt_bytes_ = 0;
};

class StreamReader {
 public:
  /// `framed` is whether the stream opens with a warm-up in blocks.
  StreamReader(const Flow& flow, bool framed);

  /// To be passed to the next receive().
  [[nodiscard]] ReadLimit limit() const {
    if (in_window_) return {.discard = discard_};
    return block_left_ > 0 ? ReadLimit{block_left_, discard_} : ReadLimit{length_missing_, false};
  }
  void read(std::span<const Bytes> pieces, Instant now);

  [[nodiscard]] bool in_window() const { return in_window_; }
  [[nodiscard]] std::uint64_t window_bytes() const { return offset_ - warmup_bytes_; }
  [[nodiscard]] std::uint64_t total_bytes() const { return offset_; }
  [[nodiscard]] Arrivals arrivals() const;

 private:
  void read_length(Bytes piece);

  std::size_t size_;
  bool discard_;
  std::optional<Pattern> pattern_;
  std::uint64_t offset_ = 0;
  std::uint64_t corrupt_bytes_ = 0;

  bool in_window_;
  std::uint64_t warmup_bytes_ = 0;
  std::uint64_t block_left_ = 0;
  std::array<std::byte, sizeof(std::uint64_t)> length_{};
  std::size_t length_missing_ = length_.size();
};

}  // namespace weir::link
