/// The buffer through which the kernel hands over the records of one core's events.
#pragma once

#include <linux/perf_event.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace weir::watch {

/// Reads a record's fields in turn. Past its end they are 0, or empty.
class RecordReader {
 public:
  explicit RecordReader(std::span<const std::byte> bytes) : rest_(bytes) {}

  std::span<const std::byte> take(std::size_t size) {
    const auto taken = rest_.first(std::min(size, rest_.size()));
    rest_ = rest_.subspan(taken.size());
    return taken;
  }
  template <class Field>
  Field next() {
    Field field{};
    const auto bytes = take(sizeof field);
    if (bytes.size() == sizeof field) std::memcpy(&field, bytes.data(), sizeof field);
    return field;
  }
  template <class Field>
  [[nodiscard]] Field at(std::size_t offset) const {
    RecordReader copy = *this;
    copy.take(offset);
    return copy.next<Field>();
  }
  /// As far as its NUL.
  [[nodiscard]] std::string_view text() const {
    const std::string_view all{reinterpret_cast<const char*>(rest_.data()), rest_.size()};
    return all.substr(0, all.find('\0'));
  }
  [[nodiscard]] std::size_t left() const { return rest_.size(); }

 private:
  std::span<const std::byte> rest_;
};

class EventRing {
 public:
  /// `size` is a power of two. Throws std::system_error.
  EventRing(int event, std::size_t size);
  EventRing(const EventRing&) = delete;
  EventRing& operator=(const EventRing&) = delete;
  ~EventRing();

  [[nodiscard]] int event() const { return event_; }
  /// The oldest record, with its header, until pop(); empty if there is none.
  std::span<const std::byte> front();
  void pop();

 private:
  int event_;
  std::size_t size_;
  perf_event_mmap_page* control_;
  std::uint64_t head_ = 0;
  std::uint64_t tail_ = 0;
  std::span<const std::byte> front_;
  /// A record that runs over the end.
  std::vector<std::byte> joined_;
};

}  // namespace weir::watch
