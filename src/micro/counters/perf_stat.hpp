/// The perf program, as this process drives it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/descriptor.hpp"

namespace weir::micro {

/// Switches a running perf on and off, over the channel of its --control option.
class PerfSwitch {
 public:
  /// `commands` must have a reader for as long as this lives, or a write would raise SIGPIPE.
  PerfSwitch(Descriptor commands, Descriptor answers);
  /// "CONTROL,ACK": two FIFOs. Throws InputError.
  static PerfSwitch open(std::string_view fifos);

  /// Returns once perf has done it. Throws MeasureError if perf has ended or does not answer.
  void turn(bool on) const;

 private:
  Descriptor commands_;
  Descriptor answers_;
};

struct PerfCount {
  /// As perf prints it: with ":u" added, if it may not count the kernel.
  std::string event;
  /// Times are in nanoseconds.
  std::optional<double> total;
  /// Why there is no total.
  std::string reason;
  /// It had a counter only part of the time, and perf has scaled it up.
  bool scaled = false;
};

/// From what `perf stat -x ';'` prints. Other lines are passed over.
std::vector<PerfCount> parse_perf_stat(const std::string& output);

/// A `perf stat` that is attached to this process, and counts while it is switched on.
///
/// Its channels are pipes with no name, and it ends when one of them closes, so that nothing is
/// left of it however this process ends.
class PerfStat {
 public:
  /// Returns once perf is ready, and off. Throws MeasureError, with perf's own words.
  explicit PerfStat(const std::string& events);
  PerfStat(const PerfStat&) = delete;
  PerfStat& operator=(const PerfStat&) = delete;
  ~PerfStat() { end(); }

  void turn(bool on) const { switch_.value().turn(on); }
  /// Ends perf. Throws MeasureError.
  std::vector<PerfCount> finish();

 private:
  void end() noexcept;
  [[nodiscard]] std::string output() const;

  pid_t process_ = 0;
  Descriptor lifeline_;
  Descriptor command_reader_;
  Descriptor output_;
  std::optional<PerfSwitch> switch_;
};

}  // namespace weir::micro
