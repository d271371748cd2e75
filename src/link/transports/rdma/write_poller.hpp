/// Takes the writes of a ping-pong by polling their last bytes, with no verbs call.
#pragma once

#include <atomic>

#include "link/transports/rdma/inbox.hpp"
#include "link/transports/rdma/numbering.hpp"

namespace weir::link::rdma {

/// Writes land in order, so their numbers follow from counting.
class WritePoller {
 public:
  WritePoller(const LaneConnection& connection, Inbox& inbox)
      : first_(reinterpret_cast<std::uint8_t*>(connection.landing().buffer().data()) +
               connection.layout().size - 1),
        stride_(connection.layout().stride),
        slots_(connection.layout().slots()),
        inbox_(inbox) {}

  /// Moves what has landed to the inbox.
  void poll() {
    for (std::size_t looks = 0; looks < slots_; ++looks) {
      const std::uint8_t seen =
          std::atomic_ref{first_[slot_ * stride_]}.load(std::memory_order_acquire);
      if ((seen & 0x7f) != awaited_) return;
      inbox_.add(seen == awaited_ ? in_window_++ : warmup_bit | in_warmup_++);
      if (++slot_ < slots_) continue;
      slot_ = 0;
      awaited_ = marker(++lap_, false);
    }
  }

  [[nodiscard]] std::uint64_t received() const { return in_warmup_ + in_window_; }

 private:
  std::uint8_t* first_;
  std::size_t stride_;
  std::size_t slots_;
  Inbox& inbox_;
  std::size_t slot_ = 0;
  std::uint64_t lap_ = 0;
  std::uint8_t awaited_ = marker(0, false);
  std::uint64_t in_warmup_ = 0;
  std::uint64_t in_window_ = 0;
};

}  // namespace weir::link::rdma
