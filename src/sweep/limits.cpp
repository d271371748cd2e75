#include "sweep/limits.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include <weir/summary.hpp>
#include <weir/units.hpp>

#include "report/model/quantity.hpp"
#include "sweep/spelling.hpp"

namespace weir::sweep {
namespace {

using Outcome = LimitCheck::Outcome;

double parse_bound(const std::string& metric, const std::string& text) {
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  const std::string_view unit{rest, end};
  if (error == std::errc{} && std::isfinite(number)) {
    if (unit.empty() || (unit == "%" && metric.ends_with("_percent"))) return number;
    if (unit == "ns" && metric.ends_with("_ns")) return number;
  }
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

std::string_view to_string(Outcome outcome) {
  return outcome == Outcome::met ? "met" : outcome == Outcome::missed ? "missed" : "unchecked";
}

std::string why_unknown(const Limit& limit, const Repeats& repeats) {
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

LimitCheck check(const Limit& limit, const Repeats& repeats, std::optional<double> mean) {
  const std::string& name = repeats.runs.front()->name;
  const Unit unit = unit_of(limit.metric);
  std::string bound = report::format(limit.bound, unit);
  const char* way = limit.is_least ? "least" : "most";
  if (!mean) {
    return {name, Outcome::unchecked,
            fmt::format("{} must be at {} {}, but {}", limit.metric, way, bound,
                        why_unknown(limit, repeats))};
  }
  // The mean of equal values can be a rounding error away from them.
  const double slack = std::abs(limit.bound) * 1e-14;
  const bool met = limit.is_least ? *mean >= limit.bound - slack : *mean <= limit.bound + slack;
  std::string found = report::format(*mean, unit);
  if (!met && found == bound) {
    found = fmt::format("{}", *mean);
    bound = fmt::format("{}", limit.bound);
  }
  return {name, met ? Outcome::met : Outcome::missed,
          fmt::format("{} is {}, and must be at {} {}", limit.metric, found, way, bound)};
}

void read_into(std::vector<Limit>& limits, const Node& table, const std::string& prefix,
               bool is_least, const MeasuringCommand* command) {
  for (const Node& entry : table.children) {
    const std::string metric = prefix + entry.key;
    // TOML reads a metric with a dot in its name as a table.
    if (entry.type == Node::Type::table) {
      read_into(limits, entry, metric + '.', is_least, command);
      continue;
    }
    if (command != nullptr) require_metric(*command, metric, entry.place);
    const std::string text = entry.text();
    try {
      limits.push_back({metric, is_least, parse_bound(metric, text)});
    } catch (const InputError& error) {
      entry.place.refuse(fmt::format("{}: {}", metric, error.what()));
    }
  }
}

}  // namespace

std::vector<Limit> read_limits(const Node& table, bool is_least, const MeasuringCommand* command) {
  if (table.type != Node::Type::table) {
    table.place.refuse(fmt::format("a limit names its metric: {}.lost_percent = 0", table.key));
  }
  std::vector<Limit> limits;
  read_into(limits, table, "", is_least, command);
  constexpr std::size_t most = 64;
  if (limits.size() > most) table.place.refuse(fmt::format("there are over {} limits", most));
  return limits;
}

void require_metric(const MeasuringCommand& command, const std::string& metric,
                    const Place& place) {
  if (std::ranges::find(command.metrics, metric) != command.metrics.end()) return;
  place.refuse(fmt::format(
      "a {} run has no metric \"{}\"{}", command.name, metric,
      suggest(metric, command.metrics, fmt::format("; weir {} --json shows them", command.name))));
}

std::vector<LimitCheck> check_limits(const std::vector<Limit>& limits, std::span<Run> runs) {
  std::vector<LimitCheck> checks;
  if (limits.empty()) return checks;
  for (const Repeats& repeats : group_repeats(runs)) {
    List stored;
    std::vector<std::string> notes;
    for (const Limit& limit : limits) {
      const std::optional<double> mean = complete_mean(repeats, limit.metric);
      const LimitCheck& result = checks.emplace_back(check(limit, repeats, mean));
      Fields fields{{"metric", limit.metric},
                    {limit.is_least ? "at_least" : "at_most", limit.bound}};
      if (mean) fields["mean"] = *mean;
      fields["outcome"] = to_string(result.outcome);
      fields["text"] = result.text;
      stored.emplace_back(std::move(fields));
      if (result.outcome == Outcome::met) continue;
      notes.push_back(fmt::format("Limit {}: {}{}", to_string(result.outcome), result.text,
                                  result.text.ends_with('?') ? "" : "."));
    }
    for (const Run* member : repeats.runs) {
      Run& run = runs[static_cast<std::size_t>(member - runs.data())];
      run.details["limits"] = stored;
      run.notes.insert(run.notes.end(), notes.begin(), notes.end());
    }
  }
  return checks;
}

}  // namespace weir::sweep
