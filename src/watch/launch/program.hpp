/// A program that is to be watched. Unlike those of host/process.hpp, it shares everything with the
/// caller: streams, descriptors, process group, terminal, signal mask and ignored signals.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <weir/clock.hpp>

#include "host/blocked_signals.hpp"
#include "watch/launch/helper_process.hpp"

namespace weir::watch {

/// What becomes of the signals that would end the caller, which must have only one thread.
enum class Relay { none, all, all_but_usr1 };

class LaunchedProgram {
 public:
  /// Throws InputError if there is no such program, and MeasureError if it cannot be started.
  LaunchedProgram(std::vector<std::string> arguments, Relay relay);
  LaunchedProgram(const LaunchedProgram&) = delete;
  LaunchedProgram& operator=(const LaunchedProgram&) = delete;
  /// Waits for the program to end.
  ~LaunchedProgram();

  /// `resumed`: this process was stopped meanwhile, as by Ctrl-Z.
  enum class Event { none, report_asked, resumed, ended };
  /// Sleeps for up to `time`, and relays the signals that come meanwhile.
  Event wait(Seconds time);

  [[nodiscard]] int id() const { return id_; }
  /// Waits for the program to end, and gives its status as waitpid() does.
  int finish();

 private:
  Event relay();

  Relay relay_;
  std::optional<host::BlockedSignals> blocked_;
  int id_ = -1;
  std::optional<int> status_;
  std::optional<HelperProcess> guard_;
  Descriptor signals_;
  std::optional<HelperProcess> witness_;
};

}  // namespace weir::watch
