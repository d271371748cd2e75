#include "micro/kind/counters.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "report/lookup.hpp"
#include "report/model/quantity.hpp"

namespace weir::report {
namespace {

constexpr std::string_view count_ending = "_per_iteration";

struct Noun {
  std::string_view key;
  std::string_view one;
  std::string_view many;
  /// Whether it is news that there were none.
  bool shows_zero = true;
};

constexpr auto nouns = std::to_array<Noun>({
    {"cycles", "cycle", "cycles"},
    {"instructions", "instruction", "instructions"},
    {"branch_misses", "branch miss", "branch misses"},
    {"cache_misses", "cache miss", "cache misses"},
    {"allocations", "allocation", "allocations"},
    {"allocated_bytes", "B allocated", "B allocated", false},
    {"page_faults", "page fault", "page faults", false},
    {"major_faults", "major fault", "major faults", false},
    {"context_switches", "context switch", "context switches", false},
});

std::string spread_of(const Run& run, std::string_view name) {
  const auto percent = run.metrics.number(fmt::format("{}_spread_percent", name));
  if (!percent) return "";
  if (*percent == 0) return " ±0%";
  return fmt::format(" ±{:.{}f}%", std::max(*percent, 0.1), *percent < 9.95 ? 1 : 0);
}

std::string phrase(const Run& run, const Noun& noun, double count) {
  const auto words = [&](double amount) {
    const std::string number = format(amount, Unit::plain);
    return fmt::format("{} {}", number, number == "1" ? noun.one : noun.many);
  };
  if (count == 0) return words(0);
  // A share of an event that is rare would only be noise.
  const double total = std::round(count * run.metrics.number("iterations").value_or(0));
  if (total >= 1 && count < (total < 10 ? 0.1 : 0.001)) return words(total) + " in the whole run";
  return words(count) + spread_of(run, noun.key);
}

}  // namespace

bool is_count(std::string_view key) {
  return key.ends_with(count_ending) || key == "instructions_per_cycle";
}

bool is_other_counter(std::string_view key) {
  constexpr std::array<std::string_view, 10> keys{"seconds",
                                                  "iterations",
                                                  "real_time_ns",
                                                  "real_time_low_ns",
                                                  "real_time_high_ns",
                                                  "cpu_time_ns",
                                                  "real_time_with_outliers_ns",
                                                  "empty_loop_ns",
                                                  "items_per_second",
                                                  "bytes_per_second"};
  return std::ranges::count(keys, key) == 0 && !is_count(key) && !key.ends_with("_spread_percent");
}

std::vector<std::string> counts_of(const Run& run) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : run.metrics.values()) {
    const double count = value.number();
    if (key == "instructions_per_cycle") parts.push_back(fmt::format("IPC {:.2f}", count));
    if (!key.ends_with(count_ending)) continue;
    const auto name = std::string_view{key}.substr(0, key.size() - count_ending.size());
    const auto known = std::ranges::find(nouns, name, &Noun::key);
    const Noun noun = known != nouns.end() ? *known : Noun{name, name, name};
    if (count == 0 && !noun.shows_zero) continue;
    parts.push_back(phrase(run, noun, count));
  }
  return parts;
}

std::vector<std::string> other_counters_of(const Run& run) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : run.metrics.values()) {
    if (is_other_counter(key)) parts.push_back(key + ' ' + format(value.number(), unit_of(key)));
  }
  for (const auto& [key, reason] : run.metrics.absent()) {
    if (is_other_counter(key)) parts.push_back(key + " –");
  }
  return parts;
}

std::string_view label_of(const Run& run) {
  const std::string_view imported = text_at(run.details, "label");
  return !imported.empty() ? imported
                           : text_at(fields_at(run.details, "google_benchmark"), "label");
}

}  // namespace weir::report
