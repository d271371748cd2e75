/// What a run was measured under, as short phrases that tell it from other runs.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weir/run.hpp>

namespace weir::report {

struct Setting {
  std::string key;
  /// "2 streams". Runs are alike in a setting exactly if this is the same.
  std::string text;
  std::optional<double> number;
  /// Worth saying even where all runs agree.
  bool notable = false;
  /// Weir chose it from the other settings, so it does not make two runs unlike.
  bool derived = false;
};

using Settings = std::vector<Setting>;

/// From the parameters, and from the cell of a sweep.
Settings settings_of(const Run& run);

const Setting* find_setting(const Settings& settings, std::string_view key);

/// The notable ones: "udp, 64 B, on lo, 2 streams".
std::string describe(const Settings& settings);

struct Contrast {
  /// The notable settings that all have.
  std::string shared;
  /// For each, what sets it apart. They are all empty if nothing does.
  std::vector<std::string> labels;
};

Contrast contrast(std::span<const Settings> all);

}  // namespace weir::report
