/// The shell that runs the text. Unlike the programs of host/process.hpp, it shares everything with
/// the caller: streams, descriptors, process group, terminal, signal mask and ignored signals.
#pragma once

#include <optional>
#include <string>

#include <weir/clock.hpp>

#include "pipeline/blocked_signals.hpp"
#include "pipeline/shell/helper_process.hpp"

namespace weir::pipeline::shell {

class ShellProcess {
 public:
  /// Throws InputError if there is no such shell, and MeasureError if it cannot be started.
  ShellProcess(const std::string& shell, const std::string& script, bool relay_signals);
  ShellProcess(const ShellProcess&) = delete;
  ShellProcess& operator=(const ShellProcess&) = delete;
  /// Waits for the shell to end.
  ~ShellProcess();

  /// `resumed`: this process was stopped meanwhile, as by Ctrl-Z.
  enum class Event { none, report_asked, resumed, ended };
  /// Sleeps for up to `time`, and relays the signals that come meanwhile.
  Event wait(Seconds time);

  [[nodiscard]] int id() const { return id_; }
  /// Waits for the shell to end, and gives its status as waitpid() does.
  int finish();

 private:
  Event relay();

  std::optional<BlockedSignals> blocked_;
  int id_ = -1;
  std::optional<int> status_;
  std::optional<HelperProcess> guard_;
  Descriptor signals_;
  std::optional<HelperProcess> witness_;
};

}  // namespace weir::pipeline::shell
