// What a function run has counted besides time, in words.

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "micro/kind/keys.hpp"
#include "micro/kind/view.hpp"

namespace weir::report {
namespace {

using micro::micro_kind;
using micro::UsualCount;

std::string spread_of(const Run& run, std::string_view stem) {
  const auto percent = run.metrics.number(micro::spread_key(stem));
  if (!percent) return "";
  if (*percent == 0) return " ±0%";
  return fmt::format(" ±{:.{}f}%", std::max(*percent, 0.1), *percent < 9.95 ? 1 : 0);
}

std::string phrase(const Run& run, std::string_view stem, UsualCount::Noun noun, double count) {
  const auto words = [&](double amount) {
    const std::string number = format(amount, Unit::plain);
    return fmt::format("{} {}", number, number == "1" ? noun.one : noun.many);
  };
  if (count == 0) return words(0);
  // A share of an event that is rare would only be noise.
  const double total = std::round(count * micro_kind().iterations.of(run).value_or(0));
  if (total >= 1 && count < (total < 10 ? 0.1 : 0.001)) return words(total) + " in the whole run";
  return words(count) + spread_of(run, stem);
}

}  // namespace

std::vector<std::string> counts_of(const Run& run) {
  const micro::MicroKind& keys = micro_kind();
  std::vector<std::string> parts;
  for (const auto& [key, value] : run.metrics.values()) {
    const double count = value.number();
    if (key == keys.instructions_per_cycle.name) parts.push_back(fmt::format("IPC {:.2f}", count));
    const std::optional<std::string_view> stem = micro::stem_of(key);
    if (!stem) continue;
    const auto usual = std::ranges::find(keys.counts, *stem, &UsualCount::stem);
    const auto noun = usual != keys.counts.end() ? (*usual)->noun : UsualCount::Noun{*stem, *stem};
    if (count != 0 || noun.shows_zero) parts.push_back(phrase(run, *stem, noun, count));
  }
  return parts;
}

std::vector<std::string> own_counters_of(
    const Run& run, const std::function<std::optional<double>(const std::string&)>& value_of) {
  std::vector<std::string> parts;
  const auto add = [&](const std::string& key) {
    if (!micro::is_own_counter(key)) return;
    const std::optional<double> value = value_of(key);
    parts.push_back(key + ' ' + (value ? format(*value, unit_of(key)) : "–"));
  };
  for (const auto& [key, value] : run.metrics.values()) add(key);
  for (const auto& [key, reason] : run.metrics.absent()) add(key);
  return parts;
}

std::string_view label_of(const Run& run) {
  const micro::MicroKind& keys = micro_kind();
  const std::string_view imported = keys.label.of(run);
  return !imported.empty() ? imported : keys.google.label.in(keys.google_benchmark.of(run));
}

}  // namespace weir::report
