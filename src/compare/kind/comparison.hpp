/// Runs of kind `comparison`, read once for all their views. They may have any keys missing.
#pragma once

#include "compare/kind/keys.hpp"
#include "report/kinds.hpp"

namespace weir::compare {

/// What became of a case: its verdict, or why it has none.
enum class CaseOutcome {
  failed,
  slower,
  inconclusive,
  faster,
  layout,
  same,
  added,
  removed,
  skipped
};
CaseOutcome outcome_of(const Run& run);
/// Without the metric that the name ends in, if a case has a run for each.
std::string_view case_of(const Run& run);

struct Compared {
  const Run* run = nullptr;
  std::string name;
  CaseOutcome outcome = CaseOutcome::failed;
  /// New cost ÷ old cost.
  std::optional<double> ratio;
  std::optional<Interval> interval;
};

Compared read_comparison(const Run& run, std::string name);
/// Failures first, then from the most slowed to the most sped up, then those with no ratio.
void sort_by_effect(std::vector<Compared>& cases);

/// "+18.2%" for 1.182.
std::string format_change(double ratio);
/// The one that all cases were judged by, if there is one.
std::optional<double> threshold_of(std::span<const Compared> cases);

/// "Worse in CPU time (sort +18.2%, and 1 more). 2 slower, 9 the same, 1 added (threshold 2%)." The
/// cases are in the order of sort_by_effect().
std::string tally_of(std::span<const Compared> cases);
/// How the cases were measured and what the figures are, in whole sentences.
std::string method_of(std::span<const Compared> cases);
/// A row for each case. A column that no case fills is left out.
report::Table comparison_table(std::span<const Compared> cases);

/// The first three causes of each case that has any, and its counts that changed.
report::Table causes_table(std::span<const Compared> cases);
/// For the first few cases that have stacks.
std::vector<report::Flame> flames_of(std::span<const Compared> cases);

/// "old → new"; empty if the labels were not recorded.
std::string sides_of(const Fields& environment);
/// What differed between the environments of two stored results.
report::Table differences_table(const Fields& environment);

// The hooks of report/kinds.hpp.
void view_comparison(report::Report& report, const report::Measurements& all);
void lead_with_comparison(report::Report& report, const report::Measurements& all);
std::string comparison_console(const report::ConsoleBlock& block);
/// A comparison's answer is beside its metrics, so all its details are columns.
report::CsvForm comparison_csv_form();

}  // namespace weir::compare
