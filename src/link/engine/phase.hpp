/// The warm-up or the measured window of one stream: how much to send, and when.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>

#include <weir/pacer.hpp>

#include "link/plan.hpp"

namespace weir::link {

/// What does not divide evenly goes to the first streams.
std::uint64_t share_of(std::uint64_t total, const Lane& lane);

class Phase {
 public:
  static constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

  /// `start` is the run's; paced streams are staggered from it, so that their sum is even too.
  static Phase warmup(const Lane& lane, Instant start, bool smooth);
  /// Follows a warm-up that finished at `now`.
  static Phase window(const Lane& lane, const Phase& warmup, Instant now, bool smooth);
  /// The most messages that a warm-up of this flow sends on one stream.
  static std::uint64_t warmup_limit(const Flow& flow);

  [[nodiscard]] Instant start() const { return start_; }
  [[nodiscard]] std::uint64_t sent() const { return sent_; }
  [[nodiscard]] std::uint64_t limit() const { return limit_; }
  [[nodiscard]] const std::optional<Pacer>& pacer() const { return pacer_; }

  [[nodiscard]] bool all_sent() const { return sent_ == limit_; }
  [[nodiscard]] bool out_of_time(Instant now) const { return now >= deadline_; }
  /// How many messages may leave now; at most a batch.
  [[nodiscard]] std::uint64_t due(Instant now) const {
    const std::uint64_t most = std::min(batch_, limit_ - sent_);
    return pacer_ ? std::min(most, pacer_->due(now)) : most;
  }
  [[nodiscard]] Instant next_departure() const {
    return pacer_ ? pacer_->next_departure() : start_;
  }
  void record_sent(std::uint64_t count, Instant now, Instant finished) {
    sent_ += count;
    if (!pacer_) return;
    if (limit_ - sent_ <= last_stretch_) pacer_->stop_smoothing();
    pacer_->record_sent(count, now, finished);
  }
  /// After a pause: what fell due in it is not made up for.
  void resume(Instant now);
  /// When the phase is over, if its last send finished at `finished`. N paced messages take N gaps.
  [[nodiscard]] Instant end(Instant finished) const {
    return pacer_ ? std::max(finished, pacer_->end_of(pacer_->sent())) : finished;
  }

 private:
  Phase(const Flow& flow, Instant start, std::uint64_t limit, std::optional<Seconds> time,
        bool smooth);

  Instant start_;
  Instant deadline_ = Instant::never();
  std::uint64_t limit_;
  std::uint64_t batch_;
  std::uint64_t sent_ = 0;
  Pace pace_;
  std::optional<Pacer> pacer_;
  /// The messages of 20 ms.
  std::uint64_t last_stretch_ = 0;
};

}  // namespace weir::link
