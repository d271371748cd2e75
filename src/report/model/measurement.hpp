/// The unit that a report shows: the repeats of one thing, within one input.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <weir/summary.hpp>

#include "core/repeat_figures.hpp"
#include "report/model/report.hpp"
#include "report/model/settings.hpp"

namespace weir::report {

/// How to read the figures of a report, and what their intervals cover.
inline constexpr std::string_view interval_key =
    "A figure is the mean of its valid runs, in which each process counts once, and ± is half of "
    "its 95% interval over those processes. For several runs of one process it allows 10% each way "
    "for what another could differ by. A lone run's ± covers only that run.";

/// "1 run", "mean of 3 runs", "mean of 5 runs in 1 process".
std::string basis_of(const Estimate& estimate);

struct Measurement {
  /// The runs' name, and what sets them apart from others of that name.
  std::string name;
  std::size_t input = 0;
  /// Empty in a report of one input.
  std::string_view input_label;
  Repeats repeats;
  /// The best of any run.
  Status status = Status::failed;
  /// The first run of that status, which speaks for all.
  const Run* run = nullptr;
  RunSettings settings;
  /// Views ask for the same few many times over.
  mutable Keyed<std::optional<Estimate>> known_estimates;

  [[nodiscard]] bool is_valid() const { return status == Status::valid; }
  /// The name, and the input if there are several.
  [[nodiscard]] std::string label() const;
  /// As Repeats::estimate(), but a lone run gives its own interval, if it has one. In a known unit
  /// an interval stops at 0 and at 100%, unless a run is past them.
  [[nodiscard]] std::optional<Estimate> estimate(std::string_view metric) const;
  /// The independent figures among its valid runs, or the repetitions that a lone one holds.
  [[nodiscard]] RepeatFigures figures(std::string_view metric) const;
  /// The mean over the runs of this status, so that an invalid measurement's figures can be shown.
  [[nodiscard]] std::optional<double> mean(
      const std::function<std::optional<double>(const Run&)>& figure) const;
  /// The same of a parameter, which differs among repeats where a sweep works it out as it goes.
  [[nodiscard]] std::optional<double> parameter(std::string_view key) const;
  [[nodiscard]] Cell cell(std::string_view metric) const;
  [[nodiscard]] std::size_t count(Status of) const;
  /// The runs of this status: "3" or, if they share processes, "6 in 2 processes".
  [[nodiscard]] std::string tally() const;

  /// As the runs or their kind state it, or else by the unit that the key ends in.
  [[nodiscard]] Better better_way(std::string_view metric) const;
  /// What its kind is about. If that does not say, each metric that has a better way.
  [[nodiscard]] std::vector<std::string> leading_metrics() const;
};

using Measurements = std::vector<const Measurement*>;

/// They point into `runs`.
std::vector<Measurement> measurements_of(std::span<const Run> runs);
/// Those of one kind and name are next to each other, whichever input they are from. They point
/// into `inputs`. A fleet is one measurement, whatever its pairs.
std::vector<Measurement> measurements_of(std::span<const NamedResult> inputs);

Measurements select(const Measurements& all, const std::function<bool(const Measurement&)>& wanted);

/// Split by `key`, in the order in which each first appears.
std::vector<std::pair<std::string, Measurements>> group_by(
    const Measurements& all, const std::function<std::string(const Measurement&)>& key);

}  // namespace weir::report
