/// Interarrival jitter, as RFC 3550 defines it in section 6.4.1.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include <weir/clock.hpp>

namespace weir::link {

/// Datagrams that left in one system call share a stamp, and count once: their true spacing is
/// unknown, and counting each would drag the estimate to zero.
class Jitter {
 public:
  /// Both are nanoseconds modulo 2^32, each on its own end's clock.
  void record(std::uint32_t sent, std::uint32_t arrived) {
    if (started_ && sent == last_sent_) return;
    const std::uint32_t transit = arrived - sent;
    if (started_) {
      const double change = static_cast<std::int32_t>(transit - last_transit_);
      estimate_ += (std::abs(change) - estimate_) / 16;
      sum_ += estimate_;
      ++count_;
    }
    started_ = true;
    last_sent_ = sent;
    last_transit_ = transit;
  }

  /// The RFC's running estimate, which remembers about 16 datagrams.
  [[nodiscard]] std::optional<Seconds> last() const {
    if (count_ == 0) return std::nullopt;
    return Seconds{estimate_ * 1e-9};
  }
  /// That estimate averaged over the run.
  [[nodiscard]] std::optional<Seconds> mean() const {
    if (count_ == 0) return std::nullopt;
    return Seconds{sum_ / static_cast<double>(count_) * 1e-9};
  }

 private:
  bool started_ = false;
  std::uint32_t last_sent_ = 0;
  std::uint32_t last_transit_ = 0;
  double estimate_ = 0;
  double sum_ = 0;
  std::uint64_t count_ = 0;
};

}  // namespace weir::link
