/// Whether the times of a command's runs are those of its work. It reads no clock.
#pragma once

#include "compare/source.hpp"
#include "host/process.hpp"

namespace weir::compare {

class CommandHistory {
 public:
  void add(const host::Usage& run);

  /// Whether work goes on when it has ended. Once is forgiven, as for a program's housekeeping.
  [[nodiscard]] bool leaves_work() const { return leaving_in_a_row_ > 1; }
  /// If all later runs did almost nothing of what the first did, the time of that and the least of
  /// theirs.
  [[nodiscard]] std::optional<Both<Seconds>> lost_work() const;

 private:
  std::optional<Seconds> first_;
  Seconds least_later_ = Seconds::max();
  Seconds most_later_{};
  int leaving_in_a_row_ = 0;
};

}  // namespace weir::compare
