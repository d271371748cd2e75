// Runs of any kind, with whatever metrics they have.

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "report/model/charts.hpp"
#include "report/model/tables.hpp"
#include "report/planned_runs.hpp"
#include "report/views/views.hpp"

namespace weir::report {
namespace {

/// With more metrics than this, each gets a row in place of a column.
constexpr std::size_t max_columns = 6;
constexpr std::size_t max_charted_metrics = 4;
/// Past this many, further kinds and sections share one.
constexpr std::size_t max_sections = 32;

/// In the order first seen, the absent ones too.
std::vector<std::string> metrics_of(const Measurements& measurements) {
  std::vector<std::string> keys;
  std::set<std::string_view> seen;
  const auto notice = [&](const auto& keyed) {
    for (const auto& entry : keyed) {
      if (seen.insert(entry.first).second) keys.push_back(entry.first);
    }
  };
  for (const Measurement* one : measurements) {
    for (const Run* run : one->repeats.runs) {
      notice(run->metrics.values());
      notice(run->metrics.absent());
    }
  }
  return keys;
}

Table long_table(const Measurements& measurements) {
  Table table = tabulate(measurements, {runs_column()});
  std::vector<Table::Row> heads = std::exchange(table.rows, {});
  table.columns.push_back({"Metric"});
  table.columns.push_back({"Value", Table::Content::figure});
  for (std::size_t index = 0; index < heads.size(); ++index) {
    std::vector<std::string> metrics = metrics_of({measurements[index]});
    if (metrics.empty()) metrics.emplace_back();
    for (const std::string& metric : metrics) {
      Table::Row& row = table.rows.emplace_back(heads[index]);
      row.cells.push_back({metric});
      row.cells.push_back(measurements[index]->cell(metric));
      heads[index].notes.clear();
    }
  }
  return table;
}

/// The first numeric setting that varies.
std::optional<std::string> axis_of(const Measurements& measurements) {
  for (const Setting& setting : measurements.front()->settings) {
    const auto differs = [&](const Measurement* one) {
      const Setting* other = find_setting(one->settings, setting.key);
      return other != nullptr && other->number && other->number != setting.number;
    };
    if (setting.number && std::ranges::any_of(measurements, differs)) return setting.key;
  }
  return std::nullopt;
}

Section section_of(const std::string& title, const Measurements& measurements) {
  Section section{Place::other, title};
  const std::vector<std::string> metrics = metrics_of(measurements);
  const std::optional<std::string> axis = axis_of(measurements);
  for (const std::string& metric :
       std::span{metrics}.first(std::min(metrics.size(), max_charted_metrics))) {
    const std::size_t charts = section.line_charts.size();
    if (axis) {
      add_plot(section, measurements,
               {fmt::format("{} against {}", metric, *axis), *axis, {*axis}, metric, metric});
    }
    if (section.line_charts.size() == charts) add_bars(section, measurements, metric, metric);
  }
  std::vector<FigureColumn> columns;
  for (const std::string& metric : metrics) columns.emplace_back(metric, metric);
  columns.push_back(runs_column());
  section.tables.push_back(metrics.size() <= max_columns ? tabulate(measurements, columns)
                                                         : long_table(measurements));
  return section;
}

}  // namespace

void view_any(Report& report, const Measurements& all) {
  std::set<std::string> titles;
  const auto title_of = [&](const Measurement& one) {
    const std::string_view section = planned_section(*one.run);
    const std::string title =
        section.empty() ? one.run->kind : fmt::format("{}: {}", one.run->kind, section);
    if (titles.size() < max_sections) titles.insert(title);
    return titles.contains(title) && !title.empty() ? title : "Other runs";
  };
  for (const auto& [title, measurements] : group_by(all, title_of)) {
    report.sections.push_back(section_of(title, measurements));
  }
}

}  // namespace weir::report
