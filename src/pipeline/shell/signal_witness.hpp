/// Tells a signal that was sent to this process alone from one that its whole group got.
///
/// The kernel delivers both alike. So an idle process stands by in the group, and is asked whether
/// it has had the signal too. If the system has no room for it, nothing is witnessed.
#pragma once

#include <csignal>

#include "pipeline/shell/helper_process.hpp"

namespace weir::pipeline::shell {

class SignalWitness {
 public:
  /// Ask once for each signal that comes. A "no" takes a moment.
  [[nodiscard]] bool has_had(int signal) const {
    while (process_.receive(0)) continue;  // Late answers.
    process_.send(signal);
    return process_.receive(patience_ms) == signal;
  }

 private:
  /// A service manager signals a group's processes one by one.
  static constexpr timespec straggling{.tv_nsec = 20'000'000};
  /// It does not answer while it is stopped.
  static constexpr int patience_ms = 1000;

  /// Answers each signal's number with the same, or with -1 if that has not come.
  static void stand_by(int socket) {
    become_helper("signal-witness", socket);
    while (const std::optional<int> asked = hear_parent()) {
      sigset_t one;
      sigemptyset(&one);
      sigaddset(&one, *asked);
      tell_parent(sigtimedwait(&one, nullptr, &straggling));
    }
  }

  HelperProcess process_{stand_by};
};

}  // namespace weir::pipeline::shell
