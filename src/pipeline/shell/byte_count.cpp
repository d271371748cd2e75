#include "pipeline/shell/byte_count.hpp"

#include <cmath>

namespace weir::pipeline::shell {
namespace {

/// More than a program reads to load itself, or writes as messages.
constexpr double incidental_bytes = 128 << 10;

}  // namespace

void ByteCount::add(const Count& written, const Count& read, const PipeLevel& level) {
  const auto arrived = static_cast<double>(read.bytes) - static_cast<double>(read_) + level.fill -
                       std::exchange(fill_, level.fill);
  const std::uint64_t written_before = written_;
  read_ = std::max(read_, read.bytes);
  written_ = std::max(written_, written.bytes);
  // What a stage wrote after it was last seen shows only at the other end.
  if (!std::exchange(writer_has_ended_, written.has_ended) && written.has_ended && read.is_sole) {
    written_ =
        std::max(written_, written_before + static_cast<std::uint64_t>(std::max(arrived, 0.0)));
  }
  const auto lesser = static_cast<double>(bytes());
  const auto greater = static_cast<double>(std::max(written_, read_));
  const bool agree = greater - lesser <= level.capacity + incidental_bytes + 0.02 * greater;
  const bool lesser_is_sole = written_ <= read_ ? written.is_sole : read.is_sole;
  // Once one end has gone, the other may go on with its other files.
  const bool both_live = !written.has_ended && !read.has_ended;
  is_trusted_ = (agree || (lesser_is_sole && lesser > incidental_bytes)) ||
                (is_trusted_ && !both_live && lesser > incidental_bytes);
}

}  // namespace weir::pipeline::shell
