/// Lets a write fail with an error where it would have ended the process.
#pragma once

#include <pthread.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <initializer_list>

namespace weir {

/// While it lasts, a pipe with no reader and the limit on a file's size raise no signal in this
/// thread. The program's handlers, and its other threads, stay as they are.
class HeldSignals {
 public:
  /// The `deferred` signals arrive afterwards.
  explicit HeldSignals(std::initializer_list<int> deferred = {}) {
    sigset_t held;
    sigemptyset(&held);
    for (const int number : deferred) sigaddset(&held, number);
    for (const int number : dropped) sigaddset(&held, number);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

  ~HeldSignals() {
    const int error = errno;
    sigset_t raised;
    sigemptyset(&raised);
    for (const int number : dropped) {
      if (sigismember(&before_, number) == 0) sigaddset(&raised, number);
    }
    for (const timespec at_once{}; sigtimedwait(&raised, nullptr, &at_once) > 0;) continue;
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
    errno = error;
  }

 private:
  static constexpr std::array dropped{SIGPIPE, SIGXFSZ};
  sigset_t before_{};
};

}  // namespace weir
