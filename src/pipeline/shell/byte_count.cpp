#include "pipeline/shell/byte_count.hpp"

#include <utility>

namespace weir::pipeline::shell {
namespace {

/// More than a program reads to load itself, or writes as messages.
constexpr double incidental_bytes = 128 << 10;
/// The two ends are read a moment apart, and may differ by this share too.
constexpr double reading_skew = 0.02;
/// What passes after the last sample is lost, and with fewer steps that may be most of it.
constexpr int least_steps = 8;

}  // namespace

void ByteCount::add(const Count& written, const Count& read, const host::PipeLevel& level) {
  const std::uint64_t before = bytes();
  const bool writer_had_ended = std::exchange(writer_has_ended_, written.has_ended);
  const double arrived = static_cast<double>(read.bytes) - static_cast<double>(read_) + level.fill -
                         std::exchange(fill_, level.fill);
  const bool ends_now = written.has_ended && !writer_had_ended;
  // What a stage wrote after it was last seen shows only at the other end.
  if (ends_now && read.is_sole) written_ += static_cast<std::uint64_t>(std::max(arrived, 0.0));
  written_ = std::max(written_, written.bytes);
  read_ = std::max(read_, read.bytes);
  if (bytes() > before) ++steps_;
  if (ends_now) misses_much_ = steps_ < least_steps && (read.has_ended || !read.is_sole);

  const auto lesser = static_cast<double>(bytes());
  const auto greater = static_cast<double>(std::max(written_, read_));
  const bool agree = greater - lesser <= level.capacity + incidental_bytes + reading_skew * greater;
  const bool lesser_is_sole = written_ <= read_ ? written.is_sole : read.is_sole;
  // Once one end has gone, the other may go on with its other files.
  const bool one_has_gone = written.has_ended || read.has_ended;
  is_plausible_ =
      agree || (lesser > incidental_bytes && (lesser_is_sole || (is_plausible_ && one_has_gone)));
}

}  // namespace weir::pipeline::shell
