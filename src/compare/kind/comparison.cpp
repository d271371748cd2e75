#include "compare/kind/comparison.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include <weir/units.hpp>

#include "core/node.hpp"
#include "report/lookup.hpp"

namespace weir::report {
namespace {

constexpr std::array<std::string_view, 8> finding_names{
    "failed", "slower", "inconclusive", "faster", "same", "added", "removed", "skipped"};

std::string basis_of(const Compared& one) {
  return std::string{text_at(one.run->details, "basis")};
}

std::string figure_of(const Compared& one, const std::string& side) {
  const std::string basis = basis_of(one);
  const auto value = one.run->metrics.number(side + basis);
  if (!value) return "";
  if (basis == "peak_memory_bytes") return fmt::format("{:.2f} MiB", *value / 0x1p20);
  return format(*value, unit_of(basis));
}

std::string change_of(const Compared& one) { return one.ratio ? format_change(*one.ratio) : ""; }

std::string interval_of(const Compared& one) {
  if (!one.interval) return "";
  return format_change(one.interval->low) + " to " + format_change(one.interval->high);
}

std::string verdict_of(const Compared& one) {
  // Memory is not slow or fast.
  if (basis_of(one).ends_with("_bytes")) {
    if (one.finding == Finding::slower) return "larger";
    if (one.finding == Finding::faster) return "smaller";
  }
  return std::string{name_of(one.finding)};
}

std::string instructions_of(const Compared& one) {
  const double before = one.run->metrics.number("old_instructions").value_or(0);
  const double after = one.run->metrics.number("new_instructions").value_or(0);
  return before > 0 && after > 0 ? format_change(after / before) : "";
}

std::string allocations_of(const Compared& one) {
  const auto before = one.run->metrics.number("old_allocations");
  const auto after = one.run->metrics.number("new_allocations");
  if (!before || !after || (*before == 0 && *after == 0)) return "";
  return format(*before, Unit::count) + " → " + format(*after, Unit::count);
}

std::string measure_of(const Compared& one) {
  const std::string basis = basis_of(one);
  if (basis == "cpu_time_ns") return "CPU time";
  if (basis == "real_time_ns") {
    return one.run->name.find("/manual_time") == std::string::npos ? "real time" : "manual time";
  }
  return basis == "peak_memory_bytes" ? "memory" : basis;
}

std::string samples_of(const Compared& one) {
  const Metrics& metrics = one.run->metrics;
  if (const auto pairs = metrics.number("pairs")) return format(*pairs, Unit::count);
  const auto before = metrics.number("old_processes");
  const auto after = metrics.number("new_processes");
  return before && after ? format(*before, Unit::count) + " + " + format(*after, Unit::count) : "";
}

bool is_unpaired(const Compared& one) {
  const auto* paired = find_as<bool>(one.run->details, "paired");
  return paired != nullptr && !*paired;
}

}  // namespace

std::string_view name_of(Finding finding) {
  return finding_names.at(static_cast<std::size_t>(finding));
}

Finding finding_of(const Run& run) {
  if (run.status != Status::valid) return Finding::failed;
  if (is_true(run.details, "skipped")) return Finding::skipped;
  for (const char* key : {"presence", "verdict"}) {
    const auto* name = std::ranges::find(finding_names, text_at(run.details, key));
    if (name != finding_names.end()) return static_cast<Finding>(name - finding_names.begin());
  }
  return Finding::inconclusive;
}

Compared read_comparison(const Run& run, std::string name) {
  Compared one{&run, std::move(name), finding_of(run)};
  if (one.finding == Finding::failed) return one;
  one.ratio = run.metrics.number("ratio");
  const auto low = run.metrics.number("ratio_low");
  const auto high = run.metrics.number("ratio_high");
  if (one.ratio && low && high) one.interval = Interval{*low, *high};
  return one;
}

void sort_by_effect(std::vector<Compared>& cases) {
  std::ranges::stable_sort(cases, {}, [](const Compared& one) {
    const bool comes_first = one.finding < Finding::inconclusive && !one.ratio;
    return std::tuple{comes_first ? 0 : one.ratio ? 1 : 2, -one.ratio.value_or(0), one.finding};
  });
}

std::string format_change(double ratio) {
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
    const auto threshold = number_at(one.run->parameters, "threshold");
    if (threshold && shared && threshold != shared) return std::nullopt;
    if (threshold) shared = threshold;
  }
  return shared;
}

std::string tally_of(std::span<const Compared> cases) {
  std::vector<std::string> parts;
  for (std::size_t index = 0; index < finding_names.size(); ++index) {
    const auto finding = static_cast<Finding>(index);
    const auto count = std::ranges::count(cases, finding, &Compared::finding);
    if (count == 0) continue;
    parts.push_back(fmt::format("{} {}", format_count(static_cast<std::uint64_t>(count)),
                                finding == Finding::same ? "the same" : name_of(finding)));
  }
  const auto threshold = threshold_of(cases);
  return join_known(parts) +
         (threshold ? fmt::format(" (threshold {:.4g}%)", *threshold * 100) : "") +
         (std::ranges::any_of(cases, is_unpaired) ? ", unpaired." : ".");
}

std::string method_of(std::span<const Compared> cases) {
  const auto is_rate = [](const Compared& one) {
    const Better* way = one.run->metrics.better().find("old_" + basis_of(one));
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
  for (const Compared& one : cases) table.rows.push_back({{{one.name}}, {}, "", one.run->notes});
  const auto add = [&](std::string heading, Table::Content content, auto text_of) {
    const auto has_text = [&](const Compared& one) { return !text_of(one).empty(); };
    if (std::ranges::none_of(cases, has_text)) return;
    table.columns.push_back({std::move(heading), content});
    for (std::size_t at = 0; at < cases.size(); ++at) {
      table.rows[at].cells.push_back({text_of(cases[at])});
    }
  };
  using enum Table::Content;
  add("Verdict", text, verdict_of);
  add("Change", figure, change_of);
  add("Interval", figure, interval_of);
  add("Old", figure, [](const Compared& one) { return figure_of(one, "old_"); });
  add("New", figure, [](const Compared& one) { return figure_of(one, "new_"); });
  add("Instructions", figure, instructions_of);
  add("Allocations", figure, allocations_of);
  add(std::ranges::any_of(cases, is_unpaired) ? "Processes" : "Pairs", figure, samples_of);
  add("By", text, measure_of);
  return table;
}

std::string sides_of(const Fields& environment) {
  const Node sides = Node{environment}[comparison_key];
  return join_known({sides["old"].text(), sides["new"].text()}, " → ");
}

Table differences_table(const Fields& environment) {
  Table table{"What differed in the environments", {{"Setting"}, {"Old"}, {"New"}}};
  for (const Node& one : Node{environment}[comparison_key]["differences"].items()) {
    table.rows.push_back({{{one["key"].text()}, {one["old"].text()}, {one["new"].text()}}});
  }
  return table;
}

}  // namespace weir::report
