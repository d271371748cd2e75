#include "link/engine/reader.hpp"

#include <algorithm>

namespace weir::link {

DatagramReader::DatagramReader(const Flow& flow, std::uint32_t tag, DelayGauge* delays)
    : size_(flow.size), tag_(tag), delays_(delays) {
  if (flow.verify) pattern_.emplace();
}

void DatagramReader::verify(std::span<const Bytes> pieces) {
  if (!pattern_) return;
  for (Bytes piece : pieces) {
    for (; !piece.empty(); piece = piece.subspan(size_)) {
      const MessageHeader header = MessageHeader::at(piece.data());
      if (header.tag != tag_ || (header.sequence & warmup_bit) != 0) continue;
      corrupt_bytes_ +=
          pattern_->wrong_bytes(header.sequence, piece.first(size_).subspan(sizeof header));
    }
  }
}

Arrivals DatagramReader::arrivals() const {
  return {.messages = ledger_.received(),
          .bytes = window_bytes(),
          .duplicates = ledger_.duplicates(),
          .reordered = ledger_.reordered(),
          .too_late = ledger_.too_late(),
          .next_sequence = ledger_.next(),
          .corrupt_bytes = corrupt_bytes_,
          .warmup_messages = warmup_messages_,
          .mean_jitter = jitter_.mean(),
          .last_jitter = jitter_.last()};
}

StreamReader::StreamReader(const Flow& flow, bool framed)
    : size_(flow.size), discard_(flow.discard), in_window_(!framed) {
  if (flow.verify) pattern_.emplace();
}

void StreamReader::read(std::span<const Bytes> pieces, Instant /*now*/) {
  pieces_ += pieces.size();
  for (const Bytes piece : pieces) {
    if (!in_window_ && block_left_ == 0) {
      read_length(piece);
      continue;
    }
    if (in_window_ && pattern_) corrupt_bytes_ += pattern_->wrong_bytes(offset_, piece);
    offset_ += piece.size();
    if (!in_window_) {
      block_left_ -= piece.size();
      warmup_bytes_ = offset_;
    }
  }
}

void StreamReader::read_length(Bytes piece) {
  std::ranges::copy(piece, std::span{length_}.last(length_missing_).begin());
  length_missing_ -= piece.size();
  if (length_missing_ > 0) return;
  length_missing_ = length_.size();
  block_left_ = std::bit_cast<std::uint64_t>(length_);
  in_window_ = block_left_ == 0;
}

Arrivals StreamReader::arrivals() const {
  const std::uint64_t messages = window_bytes() / size_;
  return {.messages = messages,
          .bytes = window_bytes(),
          .next_sequence = messages,
          .corrupt_bytes = corrupt_bytes_,
          .warmup_messages = warmup_bytes_ / size_};
}

}  // namespace weir::link
