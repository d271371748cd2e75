/// Gives a measuring thread a descriptor table of its own.
#pragma once

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

namespace weir::host {

/// While threads share a table, every system call takes and drops a reference to its file, which
/// was 1.7% of a UDP round trip. The thread's table holds the standard streams and `kept` only, so
/// it delays no other close. Before Linux 5.9 this does nothing. It is for the rest of a thread's
/// life.
class OwnDescriptors {
 public:
  explicit OwnDescriptors(std::vector<int> kept) {
    // ThreadSanitizer knows of one table only, and takes every number used twice for a race.
    if (has_thread_sanitiser()) return;
    kept.push_back(STDERR_FILENO);
    std::ranges::sort(kept);
    const auto after = [](int descriptor) {
      return static_cast<unsigned>(std::max(descriptor, STDERR_FILENO)) + 1;
    };
    is_own_ = close_range(after(kept.back()), ~0U, CLOSE_RANGE_UNSHARE) == 0;
    for (std::size_t index = 1; is_own_ && index < kept.size(); ++index) {
      const unsigned first = after(kept[index - 1]);
      const auto next = static_cast<unsigned>(kept[index]);
      if (first < next) close_range(first, next - 1, 0);
    }
  }
  OwnDescriptors(const OwnDescriptors&) = delete;
  OwnDescriptors& operator=(const OwnDescriptors&) = delete;
  /// Now, since the kernel would close them only after the thread has been joined.
  ~OwnDescriptors() {
    if (is_own_) close_range(0, ~0U, 0);
  }

 private:
  static bool has_thread_sanitiser() {
    static const bool has = dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr;
    return has;
  }

  bool is_own_ = false;
};

}  // namespace weir::host
