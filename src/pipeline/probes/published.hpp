/// Memory that one thread writes and others read, with no lock and no locked instruction.
#pragma once

#include <atomic>
#include <cstdint>

namespace weir::probes {

/// Release and acquire cost nothing on x86-64, and let SequenceLock do without fences, which
/// ThreadSanitizer cannot follow.
template <class T>
class Published {
 public:
  [[nodiscard]] T get() const { return value_.load(std::memory_order_acquire); }
  void set(T value) { value_.store(value, std::memory_order_release); }
  void add(T amount) { set(value_.load(std::memory_order_relaxed) + amount); }

 private:
  std::atomic<T> value_{};
};

/// The same for a field of a C structure.
template <class T>
T peek(const T& field) {
  return __atomic_load_n(&field, __ATOMIC_ACQUIRE);
}
template <class T>
void post(T& field, T value) {
  __atomic_store_n(&field, value, __ATOMIC_RELEASE);
}

/// Tells a reader whether several values belong together.
class SequenceLock {
 public:
  void open() { count_.add(1); }
  void close() { count_.add(1); }

  /// Gives up after a few tries, as the writer may have lost its core halfway.
  template <class Read>
  [[nodiscard]] bool try_read(Read read) const {
    for (int attempt = 0; attempt < 100; ++attempt) {
      const std::uint64_t before = count_.get();
      if (before % 2 != 0) continue;
      read();
      if (count_.get() == before) return true;
    }
    return false;
  }

 private:
  Published<std::uint64_t> count_;
};

}  // namespace weir::probes
