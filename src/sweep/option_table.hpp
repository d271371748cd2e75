/// A command's options, as a plan names and sets them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/arguments.hpp"
#include "sweep/toml.hpp"

namespace weir::sweep {

class OptionTable final : public Arguments {
 public:
  void group(std::string /*heading*/) override {}
  void option(const std::string& names, const std::string& placeholder, const std::string& help,
              Setter set) override;
  void flag(const std::string& names, const std::string& help, std::function<void()> set) override;
  void exclusive(const std::string& one, const std::string& other) override;

  /// The long names, without their dashes.
  [[nodiscard]] std::vector<std::string> keys() const;

  /// Sets an option, and returns the arguments that would do the same. `false` leaves it out or,
  /// if it has an opposite ("--no-offload"), sets that. Throws InputError.
  std::vector<std::string> set(const PlanValue& setting);

 private:
  struct Option {
    std::string key;
    /// "--size"; empty for a positional argument.
    std::string argument;
    bool is_flag = false;
    Setter set;
    std::vector<std::string> excludes;
    bool is_set = false;
  };

  Option* find(const std::string& key);

  std::vector<Option> options_;
};

}  // namespace weir::sweep
