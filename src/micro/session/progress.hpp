/// Tells on stderr how far a suite is, while its figures wait for the fresh processes.
#pragma once

#include <string_view>

#include <weir/clock.hpp>

namespace weir::micro {

class ProgressLine {
 public:
  ProgressLine();

  /// On a terminal it replaces the last. Elsewhere there is a line a minute, so that a log shows
  /// life.
  void show(std::string_view text);
  /// Before anything else is printed.
  void clear();

 private:
  bool on_terminal_;
  bool is_shown_ = false;
  Seconds last_line_;
};

}  // namespace weir::micro
