// Where the lost packets of throughput runs died.

#include <algorithm>
#include <map>

#include "link/kind/columns.hpp"
#include "report/lookup.hpp"
#include "report/views/views.hpp"

namespace weir::report {
namespace {

/// More than Weir knows; only an edited file has as many.
constexpr std::size_t max_causes = 16;

const Fields& drops_of(const Run& run) { return fields_at(run.details, "drops"); }

/// Such a counter is no part of the loss.
bool was_made_good(const Run& run, std::string_view cause) {
  return std::ranges::any_of(list_at(run.details, "recovered_drop_counters"),
                             [&](const Value& name) {
                               const auto* text = std::get_if<std::string>(&name.data());
                               return text != nullptr && *text == cause;
                             });
}

/// Those that dropped anything, the greatest first.
std::vector<std::string_view> causes_of(const Measurements& lossy) {
  std::map<std::string_view, double> totals;
  for (const Measurement* one : lossy) {
    for (const Run* run : one->repeats.runs) {
      if (run->status != one->status) continue;
      for (const auto& [cause, count] : drops_of(*run)) {
        if (was_made_good(*run, cause)) continue;
        totals[cause] += number_at(drops_of(*run), cause).value_or(0);
      }
    }
  }
  std::vector<std::string_view> causes;
  for (const auto& [cause, total] : totals) {
    if (total > 0) causes.push_back(cause);
  }
  std::ranges::stable_sort(causes, std::greater{}, [&](auto cause) { return totals[cause]; });
  causes.resize(std::min(causes.size(), max_causes));
  return causes;
}

std::optional<double> percent_dropped(const Measurement& one, std::string_view cause) {
  return one.mean([&](const Run& run) {
    const auto count = number_at(drops_of(run), cause);
    const double sent = run.metrics.number("sent_packets").value_or(0);
    return count && sent > 0 ? std::optional{100 * *count / sent} : std::nullopt;
  });
}

std::optional<double> mean_of(const Measurement& one, std::string_view metric) {
  return one.mean([&](const Run& run) { return run.metrics.number(metric); });
}

void add_causes(Section& section, const Measurements& lossy) {
  const std::vector<std::string_view> causes = causes_of(lossy);
  BarChart chart{
      .title = "Share of sent packets", .caption = "greatest loss first", .stacked = true};
  std::vector<FigureColumn> columns{{"Lost packets", "lost_packets"}};
  for (const std::string_view cause : causes) {
    std::string& name = chart.parts.emplace_back(cause);
    std::ranges::replace(name, '_', ' ');
    columns.emplace_back(name, [cause](const Measurement& one) {
      const auto percent = percent_dropped(one, cause);
      return Cell{percent ? format(*percent, Unit::percent) : ""};
    });
  }
  Measurements worst_first = select(lossy, &Measurement::is_valid);
  std::ranges::stable_sort(worst_first, std::greater{},
                           [](const Measurement* one) { return mean_of(*one, "lost_percent"); });
  for (const Measurement* one : worst_first) {
    BarChart::Bar& bar = chart.bars.emplace_back();
    bar = {.label = one->label(), .text = one->cell("lost_percent").text};
    for (const std::string_view cause : causes) bar.lengths.push_back(percent_dropped(*one, cause));
  }
  add_bars(section, std::move(chart));
  section.tables.push_back(tabulate(lossy, columns, Notes::left_out));
}

}  // namespace

void view_drops(Report& report, const Measurements& all) {
  const Measurements counted_runs = select(all, [](const Measurement& one) {
    return has_datagrams(one) && mean_of(one, "lost_packets");
  });
  if (counted_runs.empty()) return;
  const Measurements lossy =
      select(counted_runs, [](const Measurement& one) { return mean_of(one, "lost_packets") > 0; });

  Section section{Place::drops, "Drops by cause", "None of the throughput figures had any loss."};
  if (!lossy.empty()) {
    section.introduction =
        "Where the lost packets died, as a share of those sent. The counters of a queue, an "
        "interface or a protocol see other traffic too.";
    add_causes(section, lossy);
  }
  report.sections.push_back(std::move(section));
}

}  // namespace weir::report
