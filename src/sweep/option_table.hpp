/// A command's options, as a plan names and sets them.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/arguments.hpp"
#include "sweep/toml.hpp"

namespace weir::sweep {

class OptionTable final : public Arguments {
 public:
  /// The long names, without their dashes.
  [[nodiscard]] std::vector<std::string> keys() const;

  /// Sets an option, and returns the arguments that would do the same. `false` leaves it out or,
  /// if it has an opposite ("--no-offload"), sets that. Throws InputError.
  std::vector<std::string> set(const PlanValue& setting);

 private:
  std::set<std::string> given_;
};

}  // namespace weir::sweep
