/// Tells on stderr how far a long measurement is.
#pragma once

#include <chrono>
#include <string_view>

namespace weir::host {

class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  /// On a terminal it replaces the last. Elsewhere there is a line now and then, so that a log
  /// shows life.
  void show(std::string_view text);
  /// Before anything else is printed.
  void clear();

 private:
  bool on_terminal_;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point last_line_ = std::chrono::steady_clock::now();
};

}  // namespace weir::host
