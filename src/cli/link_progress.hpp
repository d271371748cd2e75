/// What a link command shows while it measures.
#pragma once

#include <optional>

#include <weir/link.hpp>

#include "core/arguments.hpp"
#include "link/session/log_queue.hpp"
#include "saving/destination.hpp"

namespace weir::cli {

/// Lines for each --interval; without that, a line each second if stderr is a terminal.
class LinkProgress {
 public:
  void declare(Arguments& arguments);
  [[nodiscard]] bool has_interval() const { return interval_.has_value(); }

  /// It catches interrupts too. The lines go to stdout unless the result file is that. If nothing
  /// is to be saved, the run ends when their reader leaves.
  Watch watch(const saving::Destination& destination);
  /// Returns once every line has been printed.
  void finish() { lines_.reset(); }

 private:
  std::optional<Seconds> interval_;
  /// A reader that is slow must not hold up the run.
  std::optional<link::LogQueue> lines_;
};

}  // namespace weir::cli
