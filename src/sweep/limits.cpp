#include "sweep/limits.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "core/text.hpp"
#include "report/model/measurement.hpp"
#include "sweep/kind/keys.hpp"
#include "sweep/spelling.hpp"

namespace weir::sweep {
namespace {

double parse_bound(const std::string& metric, const std::string& text) {
  std::string_view digits = text;
  if (metric.ends_with("_percent") && digits.ends_with('%')) digits.remove_suffix(1);
  if (metric.ends_with("_ns") && digits.ends_with("ns")) digits.remove_suffix(2);
  if (const auto number = parse_number<double>(digits); number && std::isfinite(*number))
    return *number;
  if (metric.ends_with("bits_per_second") || metric.ends_with("packets_per_second")) {
    const bool counts_packets = metric.ends_with("packets_per_second");
    const Rate rate = parse_rate(text);
    const auto* packets = std::get_if<MessageRate>(&rate);
    if (packets != nullptr && counts_packets) return packets->per_second;
    const auto* bits = std::get_if<BitRate>(&rate);
    if (bits != nullptr && !counts_packets) return bits->per_second;
    throw InputError(
        fmt::format("\"{}\" is not a rate like {}", text, counts_packets ? "500kpps" : "10G"));
  }
  if (metric.ends_with("_ns")) return std::round(parse_seconds(text).count() * 1e12) / 1e3;
  if (metric.ends_with("seconds")) return parse_seconds(text).count();
  if (metric.ends_with("_bytes")) return static_cast<double>(parse_size(text));
  try {
    return static_cast<double>(parse_count(text));
  } catch (const InputError&) {
    throw InputError(fmt::format(
        "\"{}\" is not a plain number; a bound takes a unit only if the metric's name ends in one "
        "(_ns, seconds, _bytes, _percent, bits_per_second, packets_per_second)",
        text));
  }
}

std::string why_unknown(const MetricLimit& limit, const Repeats& repeats) {
  std::size_t valid = 0;
  std::vector<const Metrics*> lacking;
  const std::string* reason = nullptr;
  for (const Run* run : repeats.runs) {
    if (run->status != Status::valid) continue;
    ++valid;
    if (run->metrics.number(limit.metric)) continue;
    lacking.push_back(&run->metrics);
    if (reason == nullptr) reason = run->metrics.absent().find(limit.metric);
  }
  if (valid == 0) return "no repeat was valid";
  if (lacking.size() < valid) {
    return fmt::format("it is absent in {} of {} valid repeats{}", lacking.size(), valid,
                       reason != nullptr ? ": " + *reason : "");
  }
  if (reason != nullptr) return *reason;
  std::vector<std::string> known;
  for (const auto& [key, value] : lacking.front()->values()) known.push_back(key);
  for (const auto& [key, why] : lacking.front()->absent()) known.push_back(key);
  return "there is no such metric" + suggest(limit.metric, known);
}

/// Nothing unless every valid repeat has the metric: the one that lacks it may be the bad one.
std::optional<double> complete_mean(const Repeats& repeats, const std::string& metric) {
  const std::optional<Estimate> estimate = repeats.estimate(metric);
  const auto valid = std::ranges::count(repeats.runs, Status::valid, &Run::status);
  if (!estimate || std::cmp_less(estimate->count, valid)) return std::nullopt;
  return estimate->mean;
}

LimitCheck check(const MetricLimit& limit, const report::Measurement& measurement,
                 std::optional<double> mean) {
  const std::string& name = measurement.name;
  const Unit unit = unit_of(limit.metric);
  std::string bound = report::format(limit.bound, unit);
  const char* way = limit.is_least ? "least" : "most";
  if (!mean) {
    return {name, LimitCheck::Outcome::unchecked,
            fmt::format("{} must be at {} {}, but {}", limit.metric, way, bound,
                        why_unknown(limit, measurement.repeats))};
  }
  // The mean of equal values can be a rounding error away from them.
  const double slack = std::abs(limit.bound) * 1e-14;
  const bool met = limit.is_least ? *mean >= limit.bound - slack : *mean <= limit.bound + slack;
  std::string found = report::format(*mean, unit);
  if (!met && found == bound) {
    found = fmt::format("{}", *mean);
    bound = fmt::format("{}", limit.bound);
  }
  return {name, met ? LimitCheck::Outcome::met : LimitCheck::Outcome::missed,
          fmt::format("{} is {}, and must be at {} {}", limit.metric, found, way, bound)};
}

void read_into(std::vector<MetricLimit>& limits, const PlanValue& table, const std::string& prefix,
               bool is_least, const MeasuringCommand* command) {
  for (PlanValue entry : table.children) {
    entry.key.insert(0, prefix);
    // TOML reads a metric with a dot in its name as a table.
    if (entry.type == PlanValue::Type::table) {
      read_into(limits, entry, entry.key + '.', is_least, command);
      continue;
    }
    if (command != nullptr) require_metric(*command, entry.key, entry.place);
    const auto parse = [&](const std::string& text) { return parse_bound(entry.key, text); };
    limits.push_back({entry.key, is_least, entry.parsed(parse)});
  }
}

}  // namespace

std::vector<MetricLimit> read_limits(const PlanValue& table, bool is_least,
                                     const MeasuringCommand* command) {
  if (table.type != PlanValue::Type::table) {
    table.place.refuse(fmt::format("a limit names its metric: {}.lost_percent = 0", table.key));
  }
  std::vector<MetricLimit> limits;
  read_into(limits, table, "", is_least, command);
  constexpr std::size_t most = 64;
  if (limits.size() > most) table.place.refuse(fmt::format("there are over {} limits", most));
  return limits;
}

void require_metric(const MeasuringCommand& command, const std::string& metric,
                    const PlanLine& place) {
  if (command.metrics->find(metric) != nullptr) return;
  std::vector<std::string> known;
  for (const MetricKey* key : command.metrics->all()) known.push_back(key->name);
  place.refuse(fmt::format(
      "a {} run has no metric \"{}\"{}", command.name, metric,
      suggest(metric, known, fmt::format("; weir {} --json shows them", command.name))));
}

std::vector<LimitCheck> check_limits(const std::vector<MetricLimit>& limits, std::span<Run> runs) {
  std::vector<LimitCheck> checks;
  if (limits.empty()) return checks;
  const SweepKeys& keys = sweep_keys();
  for (const report::Measurement& measurement : report::measurements_of(runs)) {
    const Repeats& repeats = measurement.repeats;
    List stored;
    std::vector<std::string> notes;
    for (const MetricLimit& limit : limits) {
      const std::optional<double> mean = complete_mean(repeats, limit.metric);
      const LimitCheck& result = checks.emplace_back(check(limit, measurement, mean));
      Fields fields;
      keys.metric.set(fields, limit.metric);
      (limit.is_least ? keys.at_least : keys.at_most).set(fields, limit.bound);
      if (mean) keys.mean.set(fields, *mean);
      keys.outcome.set(fields, result.outcome);
      keys.text.set(fields, result.text);
      stored.emplace_back(std::move(fields));
      if (result.outcome == LimitCheck::Outcome::met) continue;
      notes.push_back(fmt::format("Limit {}: {}{}", keys.outcome.word(result.outcome), result.text,
                                  result.text.ends_with('?') ? "" : "."));
    }
    for (const Run* member : repeats.runs) {
      Run& run = runs[static_cast<std::size_t>(member - runs.data())];
      keys.limits.set(run, stored);
      run.notes.insert(run.notes.end(), notes.begin(), notes.end());
    }
  }
  return checks;
}

}  // namespace weir::sweep
