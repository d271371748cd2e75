/// Checks and counts what a lane's channel delivers: the other half of writer.hpp.
#pragma once

#include <optional>

#include "link/engine/gauges.hpp"
#include "link/engine/jitter.hpp"
#include "link/engine/ledger.hpp"
#include "link/engine/message_header.hpp"
#include "link/engine/pattern.hpp"
#include "link/plan.hpp"

namespace weir::link {

class DatagramReader {
 public:
  /// `delays` gets the times one way, of the warm-up too.
  DatagramReader(const Flow& flow, std::uint32_t tag, DelayGauge* delays = nullptr);

  /// Calls `on_run(first, count)` for each run of consecutive numbers that carries the lane's tag,
  /// and ignores all other datagrams. `on_run` passes the run to record(), whole or one by one.
  /// No piece is empty.
  template <class OnRun>
  void scan(std::span<const Bytes> pieces, Instant now, OnRun on_run) {
    if (pieces.empty()) return;
    if (pattern_) verify(pieces);
    const auto end_run = [&](MessageHeader first, std::uint64_t count) {
      if (first.tag != tag_) return;
      const std::uint32_t arrived = stamp_of(now - origin_, clock_);
      if ((first.sequence & warmup_bit) == 0) {
        jitter_.record(first.stamp * stamp_unit_ns, arrived * stamp_unit_ns);
      }
      if (delays_ != nullptr) delays_->record_transit(first.stamp, arrived, stamp_unit_ns);
      on_run(first.sequence, count);
    };
    // A run goes on across pieces, so that a piece for each datagram costs the ledger no more.
    const std::size_t size = size_;
    MessageHeader next = MessageHeader::at(pieces.front().data());
    std::uint64_t first = next.sequence;
    for (const Bytes piece : pieces) {
      const std::byte* at = piece.data();
      const std::byte* const end = at + piece.size();
      do {
        if (!next.is_at(at)) [[unlikely]] {
          end_run({next.tag, next.stamp, first}, next.sequence - first);
          next = MessageHeader::at(at);
          first = next.sequence;
        }
        ++next.sequence;
      } while ((at += size) < end);
    }
    end_run({next.tag, next.stamp, first}, next.sequence - first);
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
  void show(Gauges& gauges) const {
    gauges.received_bytes.set(total_bytes());
    gauges.missing.set(ledger_.next() - ledger_.received());
    gauges.reordered.set(ledger_.reordered());
    if (const std::optional<Seconds> jitter = jitter_.last()) gauges.last_jitter.set(*jitter);
  }
  /// What a sleeping thread would have been woken for.
  [[nodiscard]] std::uint64_t packets() const { return ledger_.received() + warmup_messages_; }
  [[nodiscard]] Arrivals arrivals() const;

 private:
  void verify(std::span<const Bytes> pieces);

  const Clock& clock_ = Clock::get();
  Instant origin_ = clock_.now();
  std::size_t size_;
  std::uint32_t tag_;
  DelayGauge* delays_;
  std::optional<PayloadPattern> pattern_;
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
  void show(Gauges& gauges) const { gauges.received_bytes.set(offset_); }
  [[nodiscard]] std::uint64_t packets() const { return pieces_; }
  [[nodiscard]] Arrivals arrivals() const;

 private:
  void read_length(Bytes piece);

  std::size_t size_;
  bool discard_;
  std::optional<PayloadPattern> pattern_;
  std::uint64_t offset_ = 0;
  std::uint64_t pieces_ = 0;
  std::uint64_t corrupt_bytes_ = 0;

  bool in_window_;
  std::uint64_t warmup_bytes_ = 0;
  std::uint64_t block_left_ = 0;
  std::array<std::byte, sizeof(std::uint64_t)> length_{};
  std::size_t length_missing_ = length_.size();
};

}  // namespace weir::link
