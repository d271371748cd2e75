#pragma once

#include <csignal>

namespace weir::host {

/// While it lives, this thread takes none of these signals, nor does a thread or process it starts.
class BlockedSignals {
 public:
  explicit BlockedSignals(const sigset_t& signals = all()) {
    pthread_sigmask(SIG_BLOCK, &signals, &before_);
  }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  [[nodiscard]] const sigset_t& before() const { return before_; }
  static sigset_t all() {
    sigset_t signals;
    sigfillset(&signals);
    return signals;
  }

 private:
  sigset_t before_{};
};

}  // namespace weir::host
