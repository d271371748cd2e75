/// Lets a suite that runs in process keep its finished runs when it is asked to end. There is no
/// supervisor then, and a thread to wait for signals would slow every case's allocations.
#pragma once

#include <csignal>
#include <functional>
#include <map>

namespace weir::micro {

/// One at a time. It leaves alone each signal that the program handles or ignores.
class CaughtInterrupts {
 public:
  /// After a signal, `save` is called once, and then the process ends by that signal.
  explicit CaughtInterrupts(std::function<void()> save);
  CaughtInterrupts(const CaughtInterrupts&) = delete;
  CaughtInterrupts& operator=(const CaughtInterrupts&) = delete;
  ~CaughtInterrupts();

  /// From any thread, where it is safe to save: it does so if a signal has come.
  static void check();
  /// A case may never come to a check. Meanwhile `save` has all its data, so if none comes soon it
  /// is called from the handler, as the last thing that the process tries.
  static void set_in_case(bool in_case);

 private:
  std::map<int, struct sigaction> before_;
};

}  // namespace weir::micro
