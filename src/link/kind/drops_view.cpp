// Where the lost packets of throughput runs died.

#include <algorithm>
#include <map>

#include "link/kind/columns.hpp"

namespace weir::link {
namespace {

/// More than Weir knows; only an edited file has as many.
constexpr std::size_t max_causes = 16;

/// Those that dropped anything, the greatest first.
std::vector<std::string_view> causes_of(const Measurements& lossy) {
  std::map<std::string_view, double> totals;
  for (const Measurement* one : lossy) {
    for (const Run* run : one->repeats.runs) {
      if (run->status != one->status) continue;
      // These are no part of the loss.
      const std::vector<std::string> made_good = link_keys().recovered_drop_counters.of(*run);
      for (const auto& [cause, count] : link_keys().drops.of(*run).entries()) {
        if (std::ranges::count(made_good, cause) == 0) totals[cause] += count.number().value_or(0);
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
    const auto count = link_keys().drops.of(run)[cause].number();
    const double sent = throughput_kind().sent.packets.of(run).value_or(0);
    return count && sent > 0 ? std::optional{100 * *count / sent} : std::nullopt;
  });
}

std::optional<double> mean_of(const Measurement& one, const MetricKey& metric) {
  return one.mean([&](const Run& run) { return metric.of(run); });
}

void add_causes(Section& section, const Measurements& lossy) {
  const ThroughputKind& keys = throughput_kind();
  const std::vector<std::string_view> causes = causes_of(lossy);
  report::BarChart chart{
      .title = "Share of sent packets", .caption = "greatest loss first", .stacked = true};
  std::vector<FigureColumn> columns{{"Lost packets", keys.lost_packets.name}};
  for (const std::string_view cause : causes) {
    std::string& name = chart.parts.emplace_back(cause);
    std::ranges::replace(name, '_', ' ');
    columns.emplace_back(name, [cause](const Measurement& one) {
      const auto percent = percent_dropped(one, cause);
      return Cell{percent ? report::format(*percent, Unit::percent) : ""};
    });
  }
  Measurements worst_first = select(lossy, &Measurement::is_valid);
  std::ranges::stable_sort(worst_first, std::greater{}, [&](const Measurement* one) {
    return mean_of(*one, keys.lost_percent);
  });
  for (const Measurement* one : worst_first) {
    report::BarChart::Bar& bar = chart.bars.emplace_back();
    bar = {.label = one->label(), .text = one->cell(keys.lost_percent).text};
    for (const std::string_view cause : causes) bar.lengths.push_back(percent_dropped(*one, cause));
  }
  add_bars(section, std::move(chart));
  section.tables.push_back(tabulate(lossy, columns, report::Notes::left_out));
}

}  // namespace

report::CsvForm drops_csv_form() {
  return {{{"drops.", [](const Run& run) { return link_keys().drops.of(run); }, true}}};
}

void view_drops(report::Report& report, const Measurements& all) {
  const auto lost = [](const Measurement& one) {
    return has_datagrams(one) ? mean_of(one, throughput_kind().lost_packets) : std::nullopt;
  };
  if (select(all, [&](const Measurement& one) { return lost(one).has_value(); }).empty()) return;
  const Measurements lossy = select(all, [&](const Measurement& one) { return lost(one) > 0; });

  Section section{Place::cause, "Drops by cause", "None of the throughput figures had any loss."};
  if (!lossy.empty()) {
    section.introduction =
        "Where the lost packets died, as a share of those sent. The counters of a queue, an "
        "interface or a protocol see other traffic too.";
    add_causes(section, lossy);
  }
  report.sections.push_back(std::move(section));
}

}  // namespace weir::link
