// Comparisons in a report and on the console: what changed, with its interval.

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "compare/kind/comparison.hpp"
#include "report/console/table.hpp"

namespace weir::compare {
namespace {

using report::counted;
using report::IntervalChart;
using report::Measurements;
using report::Report;
using report::Section;

constexpr std::size_t most_charted = 60;
/// On the console.
constexpr std::size_t most_differences = 20;
constexpr std::string_view section_title = "Comparison";

/// A round change that holds the interval of each case that was settled. One case that doubled must
/// not flatten the others, so the scale ends at 50%.
double reach_of(std::span<const Compared> cases, double threshold) {
  double most = 2 * threshold;
  const auto is_settled = [](const Compared& one) {
    return one.outcome != CaseOutcome::inconclusive;
  };
  const bool has_settled = std::ranges::any_of(cases, is_settled);
  for (const Compared& one : cases) {
    if (has_settled && !is_settled(one)) continue;
    const double ratio = one.ratio.value_or(1);
    const auto [low, high] = one.interval.value_or(Interval{ratio, ratio});
    most = std::max({most, high - 1, 1 - low});
  }
  for (const double reach : {0.01, 0.02, 0.04, 0.06, 0.1, 0.2, 0.3}) {
    if (most <= reach) return reach;
  }
  return 0.5;
}

IntervalChart::Tone tone_of(CaseOutcome outcome) {
  using enum IntervalChart::Tone;
  if (outcome == CaseOutcome::slower) return bad;
  if (outcome == CaseOutcome::faster) return good;
  return outcome == CaseOutcome::same || outcome == CaseOutcome::layout ? plain : doubtful;
}

void add_chart(Section& section, std::vector<Compared> cases) {
  std::erase_if(cases, [](const Compared& one) { return !one.ratio; });
  if (cases.empty()) return;
  IntervalChart chart{"Change in cost",
                      "A dot is the estimate, a line its interval, and the band the threshold. "
                      "To the right is worse."};
  if (cases.size() > most_charted) {
    std::ranges::stable_sort(cases, {}, [](const Compared& one) {
      return std::pair{one.outcome != CaseOutcome::slower && one.outcome != CaseOutcome::faster,
                       -std::abs(std::log(std::max(*one.ratio, 1e-9)))};
    });
    chart.caption += fmt::format(" These are the {} of {} that changed most.", most_charted,
                                 counted(cases.size(), "case"));
    cases.resize(most_charted);
    sort_by_effect(cases);
  }
  chart.band = threshold_of(cases).value_or(0);
  chart.reach = reach_of(cases, chart.band);
  for (const Compared& one : cases) {
    IntervalChart::Row& row = chart.rows.emplace_back();
    row = {one.name, *one.ratio - 1, {}, format_change(*one.ratio), tone_of(one.outcome)};
    if (one.interval) row.interval = Interval{one.interval->low - 1, one.interval->high - 1};
  }
  section.interval_charts.push_back(std::move(chart));
}

std::vector<Compared> cases_of(const Measurements& all) {
  std::vector<Compared> cases;
  for (const report::Measurement* one : all) {
    // Each is a verdict of its own, not a repeat to be averaged.
    for (const Run* run : one->repeats.runs) cases.push_back(read_comparison(*run, one->label()));
  }
  sort_by_effect(cases);
  return cases;
}

std::string differences_text(const Fields& environment) {
  report::Table table = differences_table(environment);
  const std::size_t count = table.rows.size();
  table.title += ':';
  table.rows.resize(std::min(count, most_differences));
  std::string text = report::console_table(table);
  if (count <= most_differences) return text;
  return fmt::format("{}and {} more, which --out and --json give.\n", text,
                     count - most_differences);
}

}  // namespace

std::string comparison_console(const report::ConsoleBlock& block) {
  std::vector<Compared> cases;
  for (const Run& run : block.runs) cases.push_back(read_comparison(run, run.name));
  sort_by_effect(cases);
  const bool has_intervals =
      std::ranges::any_of(cases, [](const Compared& one) { return one.ratio.has_value(); });
  return join_known(
      {join_known({sides_of(block.environment), tally_of(cases)}, ": ") + '\n',
       report::console_table(comparison_table(cases)), report::console_table(causes_table(cases)),
       differences_text(block.environment),
       has_intervals ? report::paragraph(method_of(cases)) : ""},
      "\n");
}

void view_comparison(Report& report, const Measurements& all) {
  std::vector<Compared> cases = cases_of(all);
  Section section{report::Place::verdict, std::string{section_title},
                  tally_of(cases) + ' ' + method_of(cases)};
  add_chart(section, cases);
  section.flames = flames_of(cases);
  const auto same = std::ranges::stable_partition(
      cases, [](const Compared& one) { return one.outcome != CaseOutcome::same; });
  section.tables = {comparison_table({cases.begin(), same.begin()}), causes_table(cases),
                    comparison_table(same)};
  section.tables.back().title = counted(same.size(), "case") + " the same";
  section.tables.back().folded = true;
  report.sections.push_back(std::move(section));
}

void lead_with_comparison(Report& report, const Measurements& all) {
  if (report.inputs.size() > 1) return;
  const Fields& environment = report.inputs.front().result.environment;
  const std::vector<Compared> cases = cases_of(all);
  if (const std::string sides = sides_of(environment); !sides.empty()) report.title = sides;
  report.summary = tally_of(cases);
  report.key =
      "Slower or faster: the interval excludes no change, and the estimate is past the threshold. "
      "The same: the interval lies inside the threshold, or the case reaches nothing that differs. "
      "Layout: such a case has shifted. Otherwise inconclusive.";
  for (Section& section : report.sections) {
    section.folded = section.title != section_title;
    if (section.folded) continue;
    section.introduction = method_of(cases);
    section.tables.push_back(differences_table(environment));
  }
}

report::CsvForm comparison_csv_form() {
  const auto details_of = [](const Run& run) {
    return comparison_kind().has(run) ? Node{run.details} : Node{};
  };
  return {{{.prefix = "comparison.", .object = details_of, .left_out = comparison_kind().stacks}}};
}

}  // namespace weir::compare
