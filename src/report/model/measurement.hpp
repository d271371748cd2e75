/// The unit that a report shows: the repeats of one thing, within one input.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <weir/summary.hpp>

#include "report/model/report.hpp"
#include "report/model/settings.hpp"

namespace weir::report {

/// As Repeats::estimate(), with an interval that stops at 0 and at 100% if no value is past them.
/// Nothing is assumed of a metric whose unit is not known.
std::optional<Estimate> bounded_estimate(const Repeats& repeats, std::string_view metric);
/// The interval, and how many of the valid runs the figure is from, unless it is from all.
std::string spread_of(const Estimate& estimate, const Repeats& repeats, Unit unit);
/// False for the messages of a stream, which are not packets, and of which none can be lost.
bool counts_packets(const Run& run);
/// Offload carried batches whole, so that the packets counted never existed.
bool has_unreal_packets(const Repeats& repeats);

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
  Settings settings;

  [[nodiscard]] bool is_valid() const { return status == Status::valid; }
  /// The name, and the input if there are several.
  [[nodiscard]] std::string label() const;
  /// Over the valid runs. A lone run gives its own interval, if it has one.
  [[nodiscard]] std::optional<Estimate> estimate(std::string_view metric) const;
  /// The mean over the runs of this status, so that an invalid measurement's figures can be shown.
  [[nodiscard]] std::optional<double> mean(
      const std::function<std::optional<double>(const Run&)>& figure) const;
  /// The same of a parameter, which differs among repeats where a sweep works it out as it goes.
  [[nodiscard]] std::optional<double> parameter(std::string_view key) const;
  [[nodiscard]] Cell cell(std::string_view metric) const;
  [[nodiscard]] std::size_t count(Status of) const;
};

using Measurements = std::vector<const Measurement*>;

/// Those of one kind and name are next to each other, whichever input they are from. They point
/// into `inputs`. A fleet is one measurement, whatever its pairs.
std::vector<Measurement> measurements_of(std::span<const NamedResult> inputs);

Measurements select(const Measurements& all, const std::function<bool(const Measurement&)>& wanted);

/// Split by `key`, in the order in which each first appears.
std::vector<std::pair<std::string, Measurements>> group_by(
    const Measurements& all, const std::function<std::string(const Measurement&)>& key);

}  // namespace weir::report
