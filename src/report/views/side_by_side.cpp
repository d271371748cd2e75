// Several inputs: the ratio of each figure to the first input's, and whether it is more than noise.

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "core/repeat_figures.hpp"
#include "report/kinds.hpp"
#include "report/model/large_change.hpp"
#include "report/views/views.hpp"

namespace weir::report {
namespace {

/// The chance that any interval of the table misses its true ratio, as in a comparison.
constexpr double table_risk = 0.05;

/// A metric that two measurements both have.
struct Counterparts {
  const Measurement* first = nullptr;
  const Measurement* other = nullptr;
  std::string metric;
  /// Those that show the other's figure beside the first's.
  std::vector<Headline::Figure*> cards;
};

/// Of a kind that Weir knows nothing of, any metric may be the one that matters.
std::vector<std::string> metrics_to_set_beside(const Measurement& one) {
  const KnownKind* kind = find_kind(one.run->kind);
  std::vector<std::string> keys;
  if (kind == nullptr) {
    for (const auto& [key, value] : one.run->metrics.values()) keys.push_back(key);
  } else if (std::ranges::any_of(kind->keys.metrics.all(),
                                 [](const MetricKey* key) { return key->traits.leads; })) {
    keys = one.leading_metrics();
  }
  return keys;
}

/// Namesakes, and then the figures that share a card, which may be of other settings.
std::vector<Counterparts> counterparts_in(Report& report, const Measurements& all) {
  std::vector<Counterparts> found;
  std::map<std::tuple<const Measurement*, const Measurement*, std::string>, std::size_t> places;
  const auto add = [&](const Measurement* first, const Measurement* other,
                       const std::string& metric, Headline::Figure* card) {
    if (first->input == other->input || !first->estimate(metric) || !other->estimate(metric))
      return;
    const auto [place, is_new] = places.try_emplace({first, other, metric}, found.size());
    if (is_new) found.push_back({first, other, metric});
    if (card != nullptr) found[place->second].cards.push_back(card);
  };
  const auto identity = [](const Measurement& one) { return one.run->kind + '\0' + one.name; };
  for (const auto& [name, namesakes] : group_by(select(all, &Measurement::is_valid), identity)) {
    for (const std::string& metric : metrics_to_set_beside(*namesakes.front())) {
      for (const Measurement* other : namesakes) add(namesakes.front(), other, metric, nullptr);
    }
  }
  for (Headline& headline : report.headlines) {
    const Measurement* first = nullptr;
    for (Headline::Figure& figure : headline.figures) {
      const auto shown = std::ranges::find(all, figure.subject, &Measurement::run);
      if (shown == all.end() || figure.metric.empty()) continue;
      if (first == nullptr) first = *shown;
      add(first, *shown, figure.metric, &figure);
    }
  }
  return found;
}

std::string format_ratio(double ratio) {
  if (ratio < 0.1 || ratio >= 100) return "×" + format(ratio, Unit::plain);
  return fmt::format("×{:.{}f}", ratio, std::abs(ratio - 1) < 0.1 ? 3 : 2);
}

/// `change` is an interval of the other figure less the first.
std::string noise_verdict(const std::optional<Interval>& change, bool has_lone_process,
                          const Counterparts& pair) {
  const auto& [first, other, metric, cards] = pair;
  const bool is_higher = (change && change->low > 0) || is_far_above(*other, *first, metric);
  const bool is_lower = (change && change->high < 0) || is_far_above(*first, *other, metric);
  if (!is_higher && !is_lower) {
    if (!change) return "cannot be told from one run";
    return has_lone_process ? "cannot be told from one process" : "within the noise";
  }
  const Better better = first->better_way(metric);
  if (better == Better::neither)
    return is_higher ? "higher, beyond the noise" : "lower, beyond the noise";
  return is_higher == (better == Better::higher) ? "better, beyond the noise"
                                                 : "worse, beyond the noise";
}

Table::Row ratio_row(const Counterparts& pair, double confidence) {
  const auto& [first, other, metric, cards] = pair;
  const RepeatFigures before = first->figures(metric);
  const RepeatFigures after = other->figures(metric);
  Cell ratio{.why_absent = "a figure is zero or less, so the difference is judged"};
  std::optional<Interval> change;
  if (const std::optional<RatioEstimate> found = ratio_of(before, after, confidence)) {
    ratio = {format_ratio(found->ratio)};
    if (const auto& ends = found->interval) {
      ratio.spread = fmt::format("({} to {})", format_ratio(ends->low), format_ratio(ends->high));
      change = Interval{ends->low - 1, ends->high - 1};
    }
  } else {
    change = difference_of(before, after, confidence);
  }
  const std::string verdict =
      noise_verdict(change, std::min(before.processes, after.processes) == 1, pair);
  const bool are_namesakes = first->name == other->name;
  for (Headline::Figure* card : cards) {
    card->ratio =
        fmt::format("{}against {}{}: {}", ratio.text.empty() ? "" : ratio.text + ' ',
                    first->input_label, are_namesakes ? "" : ", at other settings", verdict);
  }
  return {{{are_namesakes ? first->name : first->name + " → " + other->name},
           std::move(ratio),
           {verdict},
           {fmt::format("{} → {}", first->input_label, other->input_label)},
           {metric},
           {first->cell(metric).text},
           {other->cell(metric).text},
           {fmt::format("{} + {}", before.processes, after.processes)}}};
}

}  // namespace

void view_side_by_side(Report& report, const Measurements& all) {
  if (report.inputs.size() < 2) return;
  const std::vector<Counterparts> pairs = counterparts_in(report, all);
  if (pairs.empty()) return;
  const auto tested = std::ranges::count_if(pairs, [](const Counterparts& pair) {
    return pair.first->figures(pair.metric).runs > 1 && pair.other->figures(pair.metric).runs > 1;
  });
  const double confidence = 1 - table_risk / std::max(static_cast<double>(tested), 1.0);
  using enum Table::Content;
  Table table{.columns = {{"Measurement"},
                          {"Ratio", figure},
                          {"Verdict"},
                          {"Inputs"},
                          {"Metric"},
                          {"From", figure},
                          {"To", figure},
                          {"Processes", figure}}};
  for (const Counterparts& pair : pairs) table.rows.push_back(ratio_row(pair, confidence));
  report.sections.push_back(
      {.place = Place::verdict,
       .title = "Side by side",
       .introduction =
           "A change is beyond the noise if the interval of its ratio excludes 1, or if it is too "
           "large "
           "for any noise. The intervals "
           "hold for all rows together, with 95% confidence. To narrow them, put the results of "
           "several processes in a folder for each input. A change in the machine between the "
           "inputs looks like any other change.",
       .tables = {std::move(table)}});
}

}  // namespace weir::report
