/// From a loop to the coordinating thread, which looks ten times a second. Only the loop adds to
/// them, so it needs no locked instruction.
#pragma once

#include <atomic>
#include <limits>

#include "link/moment.hpp"

namespace weir::link {

template <class T>
class LiveValue {
 public:
  LiveValue(T value = {}) : value_(value) {}

  [[nodiscard]] T get() const { return value_.load(std::memory_order_relaxed); }
  void set(T value) { value_.store(value, std::memory_order_relaxed); }
  T replace(T value) { return value_.exchange(value, std::memory_order_relaxed); }

 private:
  std::atomic<T> value_;
};

class DelayGauge {
 public:
  void record(double nanoseconds) {
    sum_.set(sum_.get() + nanoseconds);
    count_.set(count_.get() + 1);
    if (nanoseconds < least_.get()) least_.set(nanoseconds);
    if (nanoseconds > most_.get()) most_.set(nanoseconds);
  }

  /// Both are in units of `unit_ns` modulo 2^32, each on its own end's clock. Messages that left
  /// together count once. Times count from that of the first message.
  void record_transit(std::uint32_t sent, std::uint32_t arrived, double unit_ns) {
    const bool is_first = count_.get() == 0;
    if (!is_first && sent == last_sent_) return;
    if (!is_first) transit_ += static_cast<std::int32_t>(arrived - sent - last_transit_);
    last_sent_ = sent;
    last_transit_ = arrived - sent;
    record(static_cast<double>(transit_) * unit_ns);
  }

  /// For the coordinating thread. It starts the extremes afresh.
  Delays take() {
    Delays delays{Seconds{sum_.get() * 1e-9}, count_.get()};
    const double least = least_.replace(endless);
    const double most = most_.replace(-endless);
    if (least != endless) delays.least = Seconds{least * 1e-9};
    if (most != -endless) delays.most = Seconds{most * 1e-9};
    return delays;
  }

 private:
  static constexpr double endless = std::numeric_limits<double>::infinity();

  LiveValue<double> sum_;
  LiveValue<std::uint64_t> count_;
  LiveValue<double> least_{endless};
  LiveValue<double> most_{-endless};
  std::uint32_t last_sent_ = 0;
  std::uint32_t last_transit_ = 0;
  std::int64_t transit_ = 0;
};

/// As in a FlowReading.
struct alignas(64) Gauges {
  LiveValue<std::uint64_t> received_bytes;
  LiveValue<std::uint64_t> sent_bytes;
  LiveValue<std::uint64_t> missing;
  DelayGauge delays;
  /// Of datagrams, as in Arrivals. The jitter is negative until there is one.
  LiveValue<std::uint64_t> reordered;
  LiveValue<Seconds> last_jitter{Seconds{-1}};
};

}  // namespace weir::link
