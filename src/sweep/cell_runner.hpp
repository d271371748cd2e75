/// Runs one repeat of a cell in a child process, and labels what comes back.
#pragma once

#include <filesystem>
#include <optional>

#include <weir/run.hpp>

#include "host/process.hpp"
#include "sweep/schedule.hpp"

namespace weir::sweep {

struct CellRunner {
  const SweepPlan& plan;
  std::filesystem::path executable;
  bool anonymous = false;
  /// The interrupt, and what to call while waiting.
  host::ProcessOptions process;

  /// `whole` is what rates in percent are shares of. Gives at least one run, failed if need be, and
  /// the environment of a server if the cell names one. Gives nothing if it was interrupted.
  [[nodiscard]] std::optional<Result> run(const CellRepeat& job, std::optional<double> whole) const;
};

/// The `weir` command that was built or installed with this library. Throws MeasureError.
std::filesystem::path own_executable();

}  // namespace weir::sweep
