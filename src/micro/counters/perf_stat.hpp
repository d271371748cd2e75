/// A `perf stat` that is attached to this process, and counts while it is switched on.
///
/// Its channels are pipes with no name, and it ends when one of them closes, so that nothing is
/// left of it however this process ends.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "micro/counters/perf_switch.hpp"

namespace weir::micro {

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
