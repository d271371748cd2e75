#include "watch/events/event_ring.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <system_error>

namespace weir::watch {
namespace {

std::size_t with_control_page(std::size_t size) {
  return size + static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

}  // namespace

EventRing::EventRing(int event, std::size_t size)
    : event_(event),
      size_(size),
      control_(static_cast<perf_event_mmap_page*>(
          mmap(nullptr, with_control_page(size), PROT_READ | PROT_WRITE, MAP_SHARED, event, 0))) {
  if (control_ == MAP_FAILED) throw std::system_error(ENOMEM, std::generic_category());
}

EventRing::~EventRing() { munmap(control_, with_control_page(size_)); }

std::span<const std::byte> EventRing::front() {
  if (!front_.empty()) return front_;
  if (tail_ == head_) head_ = __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE);
  if (tail_ == head_) return {};
  const std::span data{reinterpret_cast<const std::byte*>(control_) + control_->data_offset, size_};
  const auto rest = data.subspan(tail_ % size_);
  const std::size_t size = RecordReader{rest}.next<perf_event_header>().size;
  if (size <= rest.size()) return front_ = rest.first(size);
  joined_.resize(size);
  std::memcpy(joined_.data(), rest.data(), rest.size());
  std::memcpy(joined_.data() + rest.size(), data.data(), size - rest.size());
  return front_ = joined_;
}

void EventRing::pop() {
  tail_ += front_.size();
  front_ = {};
  __atomic_store_n(&control_->data_tail, tail_, __ATOMIC_RELEASE);
}

}  // namespace weir::watch
