/// The measuring commands that a plan can name. A command joins sweeps with an entry in
/// commands.cpp; it must also take --json.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <weir/clock.hpp>

#include "core/arguments.hpp"
#include "core/kind.hpp"

namespace weir::sweep {

struct MeasuringCommand {
  /// Refuses bad options with InputError, or tells about how long the measurement will take.
  using Check = std::function<Seconds()>;

  /// Also the kind of its runs.
  std::string name;
  /// Declares a fresh set of options. They live as long as the check that is returned.
  std::function<Check(Arguments&)> declare;
  /// Every metric that its runs can have.
  const MetricSet* metrics = nullptr;

  /// Its options, as a plan names them.
  [[nodiscard]] std::vector<std::string> keys() const;
};

const std::vector<MeasuringCommand>& measuring_commands();

}  // namespace weir::sweep
