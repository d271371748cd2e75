#include "compare/kind/comparison.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "core/printable.hpp"
#include "report/model/tables.hpp"

namespace weir::compare {
namespace {

using report::Table;

std::string_view name_of(CaseOutcome outcome) {
  constexpr std::array<std::string_view, 9> names{"failed", "slower",  "inconclusive",
                                                  "faster", "layout",  "same",
                                                  "added",  "removed", "skipped"};
  return names.at(static_cast<std::size_t>(outcome));
}

std::string_view basis_of(const Compared& one) { return comparison_kind().basis.of(*one.run); }

std::string figure_of(const Compared& one, std::size_t side) {
  const std::string_view basis = basis_of(one);
  const auto value = one.run->metrics.number(side_key(side, basis));
  if (!value) return "";
  if (basis == comparison_kind().peak_memory.name)
    return fmt::format("{:.2f} MiB", *value / 0x1p20);
  return report::format(*value, unit_of(basis));
}

/// "3 → 4"; empty unless both sides have the count.
template <class T>
std::string counts_of(const Compared& one, const Both<Metric<T>>& sides, const char* between) {
  const auto before = sides[0].of(*one.run);
  const auto after = sides[1].of(*one.run);
  if (!before || !after || (*before == 0 && *after == 0)) return "";
  return report::format(*before, Unit::count) + between + report::format(*after, Unit::count);
}

std::string change_of(const Compared& one) { return one.ratio ? format_change(*one.ratio) : ""; }

std::string interval_of(const Compared& one) {
  if (!one.interval) return "";
  return format_change(one.interval->low) + " to " + format_change(one.interval->high);
}

std::string verdict_text_of(const Compared& one) {
  // Memory and counts are not slow or fast.
  if (basis_of(one).ends_with("_bytes") || micro::stem_of(basis_of(one))) {
    if (one.outcome == CaseOutcome::slower) return "larger";
    if (one.outcome == CaseOutcome::faster) return "smaller";
  }
  return std::string{name_of(one.outcome)};
}

std::string instructions_of(const Compared& one) {
  const double before = comparison_kind().instructions.sides[0].of(*one.run).value_or(0);
  const double after = comparison_kind().instructions.sides[1].of(*one.run).value_or(0);
  return before > 0 && after > 0 ? format_change(after / before) : "";
}

std::string measure_of(const Compared& one) {
  const ComparisonKind& keys = comparison_kind();
  const std::string_view basis = basis_of(one);
  if (basis == keys.cpu_time.name) return "CPU time";
  if (basis == keys.real_time.name) {
    return one.run->name.find("/manual_time") == std::string::npos ? "real time" : "manual time";
  }
  return std::string{basis == keys.peak_memory.name ? "memory" : basis};
}

std::string samples_of(const Compared& one) {
  const auto pairs = comparison_kind().pairs.of(*one.run);
  return pairs ? report::format(*pairs, Unit::count)
               : counts_of(one, comparison_kind().processes, " + ");
}

bool is_unpaired(const Compared& one) {
  return !comparison_kind().paired.node(*one.run).boolean().value_or(true);
}

/// "CPU time (+18.2%)" of commands; otherwise "CPU time (sort +18.2%, and 2 more)".
std::string worst_of(const std::string& figure, std::span<const Compared* const> cases) {
  const Compared& worst = *cases.front();
  const std::string change = worst.ratio
                                 ? change_of(worst)
                                 : join_known({figure_of(worst, 0), figure_of(worst, 1)}, " → ");
  const std::string_view name = case_of(*worst.run);
  const std::string about = join_known(
      {join_known({name == figure ? "" : printable(name), change}, " "),
       worst.outcome == CaseOutcome::slower ? "" : "not settled",
       cases.size() > 1 ? fmt::format("and {} more", format_count(cases.size() - 1)) : ""});
  return about.empty() ? figure : fmt::format("{} ({})", figure, about);
}

/// A sentence that names the figures which fail the gate, with the worst case of each; or nothing.
std::string regressions_of(std::span<const Compared> cases) {
  Keyed<std::vector<const Compared*>> by_figure;
  for (const Compared& one : cases) {
    if (one.outcome != CaseOutcome::slower && !comparison_kind().far_past.of(*one.run)) continue;
    const bool is_of_commands = std::ranges::count(command_cases, one.run->name) > 0;
    const std::string figure = is_of_commands ? one.run->name : measure_of(one);
    by_figure[figure.empty() ? "cost" : printable(figure)].push_back(&one);
  }
  std::vector<std::string> parts;
  for (const auto& [figure, worse] : by_figure) parts.push_back(worst_of(figure, worse));
  return parts.empty() ? "" : fmt::format("Worse in {}. ", join_known(parts, " and "));
}

}  // namespace

std::string_view case_of(const Run& run) {
  std::string_view name = run.name;
  const std::string ending = ": " + std::string{comparison_kind().basis.of(run)};
  if (name.ends_with(ending)) name.remove_suffix(ending.size());
  return name;
}

CaseOutcome outcome_of(const Run& run) {
  using enum CaseOutcome;
  const ComparisonKind& keys = comparison_kind();
  if (run.status != Status::valid) return failed;
  if (keys.skipped.of(run)) return skipped;
  if (const auto presence = keys.presence.of(run))
    return presence == Presence::added ? added : removed;
  const std::optional<CostVerdict> verdict = keys.verdict.of(run);
  if (verdict == CostVerdict::slower) return slower;
  if (verdict == CostVerdict::faster) return faster;
  if (verdict == CostVerdict::layout) return layout;
  return verdict == CostVerdict::same ? same : inconclusive;
}

Compared read_comparison(const Run& run, std::string name) {
  Compared one{&run, std::move(name), outcome_of(run)};
  if (one.outcome == CaseOutcome::failed) return one;
  one.ratio = comparison_kind().ratio.of(run);
  const auto low = comparison_kind().ratio_low.of(run);
  const auto high = comparison_kind().ratio_high.of(run);
  if (one.ratio && low && high) one.interval = Interval{*low, *high};
  return one;
}

void sort_by_effect(std::vector<Compared>& cases) {
  std::ranges::stable_sort(cases, {}, [](const Compared& one) {
    const bool comes_first = one.outcome < CaseOutcome::inconclusive && !one.ratio;
    return std::tuple{comes_first ? 0 : one.ratio ? 1 : 2, -one.ratio.value_or(0), one.outcome};
  });
}

std::string format_change(double ratio) {
  // Three digits. The bounds are where rounding would give a fourth.
  const double percent = 100 * (ratio - 1);
  const double size = std::abs(percent);
  if (ratio >= 999.5 && ratio < 1e6)
    return "×" + format_count(static_cast<std::uint64_t>(std::llround(ratio)));
  if (ratio >= 10) return fmt::format("×{:.3g}", ratio);
  const int decimals = size < 9.995 ? 2 : size < 99.95 ? 1 : 0;
  if (percent <= -99.95) return fmt::format("×{:.3g}", ratio);
  return size < 0.005 ? "0.00%" : fmt::format("{:+.{}f}%", percent, decimals);
}

std::optional<double> threshold_of(std::span<const Compared> cases) {
  std::optional<double> shared;
  for (const Compared& one : cases) {
    const auto threshold = comparison_kind().threshold.of(*one.run);
    if (threshold && shared && threshold != shared) return std::nullopt;
    if (threshold) shared = threshold;
  }
  return shared;
}

std::string tally_of(std::span<const Compared> cases) {
  std::vector<std::string> parts;
  for (std::size_t index = 0; index <= static_cast<std::size_t>(CaseOutcome::skipped); ++index) {
    const auto outcome = static_cast<CaseOutcome>(index);
    const auto count = std::ranges::count(cases, outcome, &Compared::outcome);
    if (count == 0) continue;
    const std::string_view words = outcome == CaseOutcome::same     ? "the same"
                                   : outcome == CaseOutcome::layout ? "shifted by layout"
                                                                    : name_of(outcome);
    parts.push_back(fmt::format("{} {}", format_count(static_cast<std::uint64_t>(count)), words));
  }
  const auto threshold = threshold_of(cases);
  return regressions_of(cases) + join_known(parts) +
         (threshold ? fmt::format(" (threshold {:.4g}%)", *threshold * 100) : "") +
         (std::ranges::any_of(cases, is_unpaired) ? ", unpaired." : ".");
}

std::string method_of(std::span<const Compared> cases) {
  const auto is_rate = [](const Compared& one) {
    const Better* way = one.run->metrics.better().find(side_key(0, basis_of(one)));
    return way != nullptr && *way == Better::higher;
  };
  std::string text = "The intervals hold for all cases together, with 95% confidence.";
  if (std::ranges::any_of(cases, is_rate)) text += " A change is in cost: + means a lower rate.";
  if (std::ranges::any_of(cases, is_unpaired)) {
    text +=
        " Unpaired: the sides were measured at different times, so a change in the machine's "
        "load or settings looks like a change in the code.";
  }
  return text;
}

Table comparison_table(std::span<const Compared> cases) {
  Table table{.columns = {{"Case"}}};
  for (const Compared& one : cases)
    table.rows.push_back({.cells = {{one.name}}, .notes = one.run->notes});
  const auto add = [&](std::string heading, Table::Content content, auto text_of) {
    report::add_column(table, {std::move(heading), content},
                       [&](std::size_t row) { return report::Cell{text_of(cases[row])}; });
  };
  using enum Table::Content;
  add("Verdict", text, verdict_text_of);
  add("Change", figure, change_of);
  add("Interval", figure, interval_of);
  add("Old", figure, [](const Compared& one) { return figure_of(one, 0); });
  add("New", figure, [](const Compared& one) { return figure_of(one, 1); });
  add("Instructions", figure, instructions_of);
  add("Allocations", figure, [](const Compared& one) {
    return counts_of(one, comparison_kind().allocations.sides, " → ");
  });
  add(std::ranges::any_of(cases, is_unpaired) ? "Processes" : "Pairs", figure, samples_of);
  add("By", text, measure_of);
  return table;
}

std::string sides_of(const Fields& environment) {
  const ComparisonKind& keys = comparison_kind();
  const Node sides = keys.sides.in(environment);
  return join_known({sides[keys.side.labels[0]].text(), sides[keys.side.labels[1]].text()}, " → ");
}

Table differences_table(const Fields& environment) {
  const ComparisonKind& keys = comparison_kind();
  Table table{"What differed in the environments", {{"Setting"}, {"Old"}, {"New"}}};
  for (const Node& one : keys.side.differences.in(keys.sides.in(environment))) {
    table.rows.push_back({{{one[keys.side.setting].text()},
                           {keys.side.values[0].in(one).text()},
                           {keys.side.values[1].in(one).text()}}});
  }
  return table;
}

}  // namespace weir::compare
