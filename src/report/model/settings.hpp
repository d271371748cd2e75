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
  /// Weir chose it, so a chart may join runs that differ in it.
  bool derived = false;
  /// The exact value, if runs that differ in it are not repeats of one another.
  std::string identity;
};

using RunSettings = std::vector<Setting>;

/// From the parameters, as their kind declares them, and from a plan's values.
RunSettings settings_of(const Run& run);

const Setting* find_setting(const RunSettings& settings, std::string_view key);

/// The notable ones: "udp, 64 B, on lo, 2 streams".
std::string describe(const RunSettings& settings);

struct Contrast {
  /// The notable settings that all have.
  std::string shared;
  /// For each, what sets it apart. They are all empty if nothing does.
  std::vector<std::string> labels;
};

Contrast contrast(std::span<const RunSettings> all);

}  // namespace weir::report
