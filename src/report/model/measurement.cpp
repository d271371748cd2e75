#include "report/model/measurement.hpp"
#include "fleet/kind/pairs.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <unordered_map>
#include <utility>

#include <fmt/core.h>

#include "core/node.hpp"
#include "report/json.hpp"
#include "report/lookup.hpp"

namespace weir::report {
namespace {

Measurement measurement_of(Repeats repeats) {
  const Run* best = *std::ranges::min_element(repeats.runs, {}, &Run::status);
  return {.name = best->name,
          .repeats = std::move(repeats),
          .status = best->status,
          .run = best,
          .settings = settings_of(*best)};
}

/// Outside a sweep a name does not tell everything, such as the host or the batch. A cell's name
/// does, but for the direction of one that has both.
std::string distinction_of(const Run& run) {
  if (run.details.find("cell") == nullptr) return json::write(run.parameters);
  return std::string{is_true(run.parameters, "bidirectional") ? text_at(run.parameters, "direction")
                                                              : ""};
}

/// Runs of one name that differ in anything else are not repeats.
std::vector<Measurement> split_unlike(const Repeats& repeats) {
  std::vector<Repeats> parts;
  std::unordered_map<std::string, std::size_t> positions;
  for (const Run* run : repeats.runs) {
    const auto [position, is_new] =
        positions.try_emplace(repeats.runs.size() > 1 ? distinction_of(*run) : "", parts.size());
    if (is_new) parts.emplace_back();
    parts[position->second].runs.push_back(run);
  }
  std::vector<Measurement> found;
  found.reserve(parts.size());
  for (Repeats& part : parts) found.push_back(measurement_of(std::move(part)));
  if (found.size() == 1) return found;

  std::vector<Settings> settings(found.size());
  std::ranges::transform(found, settings.begin(), &Measurement::settings);
  const std::vector<std::string> labels = contrast(settings).labels;
  for (std::size_t index = 0; index < found.size(); ++index) {
    if (!labels[index].empty()) found[index].name += fmt::format(" ({})", labels[index]);
  }
  return found;
}

/// "received_bits_per_second" has "received_low_bits_per_second" and "received_high_...", and
/// "real_time_ns" has "real_time_low_ns".
std::optional<Interval> own_interval(const Run& run, std::string_view metric) {
  const std::size_t split = metric.ends_with("_ns") ? metric.rfind('_') : metric.find('_');
  if (split == std::string_view::npos) return std::nullopt;
  const auto end = [&](std::string_view which) {
    std::string key{metric};
    return run.metrics.number(key.insert(split, which));
  };
  const auto low = end("_low");
  const auto high = low ? end("_high") : std::nullopt;
  return low && high ? std::optional{Interval{*low, *high}} : std::nullopt;
}

void bound(Estimate& estimate, const Repeats& repeats, std::string_view metric) {
  const Unit unit = unit_of(metric);
  if (!estimate.interval || unit == Unit::plain) return;
  double least = estimate.mean;
  double most = estimate.mean;
  for (const Run* run : repeats.runs) {
    const double value = run->metrics.number(metric).value_or(estimate.mean);
    least = std::min(least, value);
    most = std::max(most, value);
  }
  auto& [low, high] = *estimate.interval;
  if (least >= 0) low = std::max(low, 0.0);
  if (unit == Unit::percent && most <= 100) high = std::min(high, 100.0);
}

}  // namespace

std::optional<Estimate> bounded_estimate(const Repeats& repeats, std::string_view metric) {
  std::optional<Estimate> found = repeats.estimate(metric);
  if (found) bound(*found, repeats, metric);
  return found;
}

std::string spread_of(const Estimate& estimate, const Repeats& repeats, Unit unit) {
  const auto valid = std::ranges::count(repeats.runs, Status::valid, &Run::status);
  const bool is_partial = std::cmp_less(estimate.count, valid);
  return join_known({format_spread(estimate, unit),
                     is_partial ? fmt::format("({} of {} runs)", estimate.count, valid) : ""},
                    " ");
}

bool counts_packets(const Run& run) {
  // RDMA's write and read have no receiver to count duplicates.
  return run.metrics.number("duplicate_packets") || text_at(run.parameters, "transport") == "rdma";
}

bool has_unreal_packets(const Repeats& repeats) {
  return std::ranges::any_of(repeats.runs, [](const Run* run) {
    const auto* real = find_as<bool>(run->details, "packets_are_real");
    return real != nullptr && !*real;
  });
}

std::string Measurement::label() const {
  return input_label.empty() ? name : fmt::format("{}: {}", input_label, name);
}

std::optional<Estimate> Measurement::estimate(std::string_view metric) const {
  std::optional<Estimate> found = repeats.estimate(metric);
  if (!found || !std::isfinite(found->mean)) return std::nullopt;
  if (found->count == 1) found->interval = own_interval(*run, metric);
  bound(*found, repeats, metric);
  return found;
}

std::optional<double> Measurement::mean(
    const std::function<std::optional<double>(const Run&)>& figure) const {
  std::vector<double> values;
  for (const Run* one : repeats.runs) {
    if (one->status != status || status == Status::failed) continue;
    if (const std::optional<double> value = figure(*one)) values.push_back(*value);
  }
  if (values.empty() || !std::isfinite(weir::mean(values))) return std::nullopt;
  return weir::mean(values);
}

std::optional<double> Measurement::parameter(std::string_view key) const {
  return mean([&](const Run& one) { return number_at(one.parameters, key); });
}

Cell Measurement::cell(std::string_view metric) const {
  const Unit unit = unit_of(metric);
  if (const auto found = estimate(metric)) {
    return {format(found->mean, unit), spread_of(*found, repeats, unit)};
  }
  if (const auto doubtful = mean([&](const Run& one) { return one.metrics.number(metric); })) {
    return {format(*doubtful, unit)};
  }
  const std::string* reason = run->metrics.absent().find(metric);
  return {.why_absent = reason != nullptr ? *reason : ""};
}

std::size_t Measurement::count(Status of) const {
  return static_cast<std::size_t>(std::ranges::count(repeats.runs, of, &Run::status));
}

std::vector<Measurement> measurements_of(std::span<const NamedResult> inputs) {
  std::vector<std::vector<Measurement>> namesakes;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> positions;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    for (const Repeats& repeats : group_repeats(inputs[input].result.runs)) {
      const Run& first = *repeats.runs.front();
      if (is_pair(first)) continue;
      const auto [position, is_new] =
          positions.try_emplace({first.kind, first.name}, namesakes.size());
      if (is_new) namesakes.emplace_back();
      for (Measurement& one : split_unlike(repeats)) {
        one.input = input;
        if (inputs.size() > 1) one.input_label = inputs[input].label;
        namesakes[position->second].push_back(std::move(one));
      }
    }
  }
  std::vector<Measurement> all;
  for (auto& group : namesakes) std::ranges::move(group, std::back_inserter(all));
  return all;
}

Measurements select(const Measurements& all,
                    const std::function<bool(const Measurement&)>& wanted) {
  Measurements found;
  for (const Measurement* one : all) {
    if (wanted(*one)) found.push_back(one);
  }
  return found;
}

std::vector<std::pair<std::string, Measurements>> group_by(
    const Measurements& all, const std::function<std::string(const Measurement&)>& key) {
  std::vector<std::pair<std::string, Measurements>> groups;
  std::unordered_map<std::string, std::size_t> positions;
  for (const Measurement* one : all) {
    const auto [position, is_new] = positions.try_emplace(key(*one), groups.size());
    if (is_new) groups.emplace_back(position->first, Measurements{});
    groups[position->second].second.push_back(one);
  }
  return groups;
}

}  // namespace weir::report
