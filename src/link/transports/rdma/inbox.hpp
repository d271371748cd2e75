/// The messages that have reached a lane, as the engine takes them: a header for each.
#pragma once

#include <endian.h>

#include <optional>
#include <vector>

#include "link/engine/message_header.hpp"
#include "link/engine/pattern.hpp"
#include "link/transports/rdma/connection.hpp"

namespace weir::link::rdma {

class Inbox {
 public:
  Inbox(const LaneConnection& connection, std::uint32_t tag)
      : landing_(connection.landing().buffer()), size_(connection.layout().size), tag_(tag) {
    const Layout& layout = connection.layout();
    headers_.reserve(layout.has_landing() ? layout.pairs * layout.receives() : 0);
    lent_.reserve(headers_.capacity());
    if (!layout.verify) return;
    pattern_.emplace();
    copy_ = Buffer{landing_.gpu() != nullptr ? size_ : 0, {}};
  }

  /// With --verify, checks the message that lies at `offset` of the landing buffer.
  void check(std::uint64_t sequence, std::size_t offset) {
    if (!pattern_ || (sequence & warmup_bit) != 0) return;
    Bytes message{landing_.data() + offset, size_};
    if (landing_.gpu() != nullptr) {
      landing_.read(offset, {copy_.data(), size_});
      message = {copy_.data(), size_};
    }
    corrupt_bytes_ += pattern_->wrong_bytes(sequence, message);
  }
  /// The same for what an atomic found. Some devices leave that in the wire's byte order.
  void check_count(std::uint64_t sequence, std::size_t offset, std::uint64_t expected) {
    if (!pattern_ || (sequence & warmup_bit) != 0) return;
    std::uint64_t found = 0;
    landing_.read(offset, std::as_writable_bytes(std::span{&found, 1}));
    if (found != expected && be64toh(found) != expected) corrupt_bytes_ += sizeof found;
  }
  [[nodiscard]] std::uint64_t corrupt_bytes() const { return corrupt_bytes_; }

  void add(std::uint64_t sequence) { headers_.push_back({tag_, 0, sequence}); }
  [[nodiscard]] bool has_news() const { return !headers_.empty(); }

  /// What has been added since the last call. It stays valid until the next, whatever is added.
  std::span<const Bytes> take() {
    if (!has_news()) return {};
    std::swap(headers_, lent_);
    headers_.clear();
    piece_ = std::as_bytes(std::span{lent_});
    return {&piece_, 1};
  }

 private:
  const Buffer& landing_;
  std::size_t size_;
  std::uint32_t tag_;
  std::optional<PayloadPattern> pattern_;
  Buffer copy_;
  std::uint64_t corrupt_bytes_ = 0;
  std::vector<MessageHeader> headers_;
  std::vector<MessageHeader> lent_;
  Bytes piece_;
};

}  // namespace weir::link::rdma
