#include "report/model/measurement.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "core/node.hpp"
#include "core/repeat_figures.hpp"
#include "report/kinds.hpp"
#include "report/planned_runs.hpp"

namespace weir::report {
namespace {

/// Items and bytes a second are told by their keys, since no chart or limit needs a Unit for them.
std::string format_metric(double value, std::string_view metric) {
  if (metric.ends_with("items_per_second")) return format_rate(value, "items");
  if (metric.ends_with("bytes_per_second")) return format_rate(value, "B");
  return format(value, unit_of(metric));
}

Measurement measurement_of(Repeats repeats) {
  const Run* best = *std::ranges::min_element(repeats.runs, {}, &Run::status);
  return {.name = best->name,
          .repeats = std::move(repeats),
          .status = best->status,
          .run = best,
          .settings = settings_of(*best)};
}

/// A plan's repeats may differ in anything, such as a seed or a rate that it works out as it goes.
/// There only what differs within one repeat, such as the direction, sets runs apart.
std::set<std::string> keys_within_a_repeat(const Repeats& repeats,
                                           const std::vector<RunSettings>& settings) {
  std::set<std::string> keys;
  std::map<std::pair<std::int64_t, std::string_view>, std::string_view> first_values;
  for (std::size_t at = 0; at < settings.size(); ++at) {
    for (const Setting& setting : settings[at]) {
      const auto first =
          first_values.try_emplace({repeats.runs[at]->repeat, setting.key}, setting.identity).first;
      if (first->second != setting.identity) keys.insert(setting.key);
    }
  }
  return keys;
}

/// Runs of one name that differ in a setting that identifies them are not repeats.
std::vector<Measurement> split_unlike(const Repeats& repeats) {
  if (repeats.runs.size() == 1) return {measurement_of(repeats)};
  std::vector<RunSettings> settings;
  for (const Run* run : repeats.runs) settings.push_back(settings_of(*run));
  const std::set<std::string> within = keys_within_a_repeat(repeats, settings);
  std::vector<Repeats> parts;
  std::map<std::map<std::string_view, std::string_view>, std::size_t> positions;
  for (std::size_t at = 0; at < settings.size(); ++at) {
    const bool by_name = is_planned(*repeats.runs[at]);
    std::map<std::string_view, std::string_view> identity;
    for (const Setting& setting : settings[at]) {
      if (setting.identity.empty() || (by_name && !within.contains(setting.key))) continue;
      identity[setting.key] = setting.identity;
    }
    const auto [position, is_new] = positions.try_emplace(std::move(identity), parts.size());
    if (is_new) parts.emplace_back();
    parts[position->second].runs.push_back(repeats.runs[at]);
  }
  std::vector<Measurement> found;
  found.reserve(parts.size());
  for (Repeats& part : parts) found.push_back(measurement_of(std::move(part)));
  if (found.size() == 1) return found;

  settings.clear();
  for (const Measurement& one : found) {
    std::ranges::copy_if(one.settings, std::back_inserter(settings.emplace_back()),
                         [](const Setting& setting) { return !setting.identity.empty(); });
  }
  const std::vector<std::string> labels = contrast(settings).labels;
  for (std::size_t index = 0; index < found.size(); ++index) {
    if (!labels[index].empty()) found[index].name += fmt::format(" ({})", labels[index]);
  }
  return found;
}

const MetricKey* declaration_of(const Run& run, std::string_view metric) {
  const KnownKind* kind = find_kind(run.kind);
  return kind != nullptr ? kind->keys.metrics.find(metric) : nullptr;
}

/// An undeclared "load_ns" may have "load_low_ns" and "load_high_ns", and "tx_gbps" "tx_low_gbps".
std::optional<Interval> own_interval(const Run& run, std::string_view metric) {
  const MetricKey* declared = declaration_of(run, metric);
  const std::size_t split = metric.ends_with("_ns") ? metric.rfind('_') : metric.find('_');
  const auto end = [&](const MetricKey* MetricKey::Traits::*which, std::string_view word) {
    if (declared != nullptr && declared->traits.*which != nullptr) {
      return (declared->traits.*which)->of(run);
    }
    if (declared != nullptr || split == std::string_view::npos) return std::optional<double>{};
    return run.metrics.number(std::string{metric}.insert(split, word));
  };
  const auto low = end(&MetricKey::Traits::low, "_low");
  const auto high = end(&MetricKey::Traits::high, "_high");
  return low && high ? std::optional{Interval{*low, *high}} : std::nullopt;
}

void bound(Estimate& estimate, const Repeats& repeats, std::string_view metric) {
  if (!estimate.interval) return;
  double least = estimate.mean;
  double most = estimate.mean;
  for (const Run* run : repeats.runs) {
    const double value = run->metrics.number(metric).value_or(estimate.mean);
    least = std::min(least, value);
    most = std::max(most, value);
  }
  const Unit unit = unit_of(metric);
  auto& [low, high] = *estimate.interval;
  // A count that never moves, such as of iterations, was set and not measured.
  if (least == most && estimate.count > 1 && (unit == Unit::plain || unit == Unit::count)) {
    low = high = estimate.mean;
  }
  if (unit != Unit::plain && least >= 0) low = std::max(low, 0.0);
  if (unit == Unit::percent && most <= 100) high = std::min(high, 100.0);
}

/// Empty if each run had its own.
std::string in_processes(std::size_t runs, std::size_t processes) {
  if (processes == runs) return "";
  return fmt::format(" in {} process{}", processes, processes == 1 ? "" : "es");
}

}  // namespace

std::string basis_of(const Estimate& estimate) {
  return (estimate.count > 1 ? "mean of " : "") + counted(estimate.count, "run") +
         in_processes(estimate.count, estimate.processes);
}

std::string Measurement::label() const {
  return input_label.empty() ? name : fmt::format("{}: {}", input_label, name);
}

std::optional<Estimate> Measurement::estimate(std::string_view metric) const {
  if (const auto* known = known_estimates.find(metric)) return *known;
  std::optional<Estimate> found = repeats.estimate(metric);
  if (found && !std::isfinite(found->mean)) found.reset();
  if (found && found->count == 1) found->interval = own_interval(*run, metric);
  if (found) bound(*found, repeats, metric);
  return known_estimates[metric] = found;
}

RepeatFigures Measurement::figures(std::string_view metric) const {
  RepeatFigures found = figures_of(repeats, metric);
  const KnownKind* kind = find_kind(run->kind);
  const std::vector<double>* samples = run->samples.find(metric);
  const bool has_repetitions = kind != nullptr && kind->samples_repeat && samples != nullptr;
  if (found.runs != 1 || !has_repetitions || samples->empty()) return found;
  return {*samples, 1, samples->size()};
}

std::optional<double> Measurement::mean(
    const std::function<std::optional<double>(const Run&)>& figure) const {
  if (status == Status::failed) return std::nullopt;
  const std::vector<double> values = figures_of(repeats, status, figure).values;
  if (values.empty() || !std::isfinite(weir::mean(values))) return std::nullopt;
  return weir::mean(values);
}

std::optional<double> Measurement::parameter(std::string_view key) const {
  return mean([&](const Run& one) { return Node{one.parameters}[key].number(); });
}

Cell Measurement::cell(std::string_view metric) const {
  if (const auto found = estimate(metric)) {
    const std::size_t valid = count(Status::valid);
    const std::string share =
        found->count < valid ? fmt::format("({} of {} runs)", found->count, valid) : "";
    return {format_metric(found->mean, metric),
            join_known({format_spread(*found, unit_of(metric)), share}, " ")};
  }
  if (const auto doubtful = mean([&](const Run& one) { return one.metrics.number(metric); })) {
    return {format_metric(*doubtful, metric)};
  }
  const std::string* reason = run->metrics.absent().find(metric);
  return {.why_absent = reason != nullptr ? *reason : ""};
}

std::size_t Measurement::count(Status of) const {
  return static_cast<std::size_t>(std::ranges::count(repeats.runs, of, &Run::status));
}

std::string Measurement::tally() const {
  if (status == Status::failed) return "";
  const RepeatFigures all = figures_of(repeats, status, [](const Run&) { return 0.0; });
  return std::to_string(all.runs) + in_processes(all.runs, all.processes);
}

Better Measurement::better_way(std::string_view metric) const {
  for (const Run* one : repeats.runs) {
    if (const Better* way = one->metrics.better().find(metric)) return *way;
  }
  const MetricKey* declared = declaration_of(*run, metric);
  if (declared != nullptr && declared->traits.better != Better::neither) {
    return declared->traits.better;
  }
  if (metric.ends_with("_per_second")) return Better::higher;
  const Unit unit = unit_of(metric);
  const bool is_cost =
      unit == Unit::nanoseconds || unit == Unit::seconds || metric.ends_with("_per_iteration");
  return is_cost ? Better::lower : Better::neither;
}

std::vector<std::string> Measurement::leading_metrics() const {
  std::vector<std::string> keys;
  if (const KnownKind* kind = find_kind(run->kind)) {
    for (const MetricKey* key : kind->keys.metrics.all()) {
      if (!key->traits.leads) continue;
      const MetricKey* otherwise = key->traits.otherwise;
      const std::string& leader =
          otherwise != nullptr && !estimate(*key) ? otherwise->name : key->name;
      if (std::ranges::count(keys, leader) == 0) keys.push_back(leader);
    }
  }
  if (!keys.empty()) return keys;
  for (const auto& [key, value] : run->metrics.values()) {
    if (better_way(key) != Better::neither) keys.push_back(key);
  }
  return keys;
}

std::vector<Measurement> measurements_of(std::span<const Run> runs) {
  std::vector<Measurement> all;
  for (const Repeats& repeats : group_repeats(runs)) {
    if (is_part_of_another(*repeats.runs.front())) continue;
    std::ranges::move(split_unlike(repeats), std::back_inserter(all));
  }
  return all;
}

std::vector<Measurement> measurements_of(std::span<const NamedResult> inputs) {
  std::vector<std::vector<Measurement>> namesakes;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> positions;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    for (Measurement& one : measurements_of(inputs[input].result.runs)) {
      const auto [position, is_new] =
          positions.try_emplace({one.run->kind, one.run->name}, namesakes.size());
      if (is_new) namesakes.emplace_back();
      one.input = input;
      if (inputs.size() > 1) one.input_label = inputs[input].label;
      namesakes[position->second].push_back(std::move(one));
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
