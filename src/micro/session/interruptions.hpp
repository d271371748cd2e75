/// The signals that a supervisor waits for: requests to end, and the end of a child.
#pragma once

#include <array>
#include <chrono>
#include <csignal>

#include "core/descriptor.hpp"

namespace weir::micro {

/// It uses handlers, not a mask, since the program may have started threads. One at a time.
class Interruptions {
 public:
  static constexpr std::array signals{SIGINT, SIGTERM, SIGHUP};

  Interruptions();
  Interruptions(const Interruptions&) = delete;
  Interruptions& operator=(const Interruptions&) = delete;
  /// Gives the program its own handlers back.
  ~Interruptions();

  /// Returns early when a signal comes.
  void wait(std::chrono::milliseconds most) const;
  /// The last request to end since the last call, or 0.
  static int take();
  /// For a worker that is only to write what there is.
  static void ignore();

 private:
  Descriptor event_;
  std::array<struct sigaction, signals.size()> before_{};
  struct sigaction before_child_ {};
};

}  // namespace weir::micro
