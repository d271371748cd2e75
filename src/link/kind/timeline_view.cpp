// The time lines of link runs. A line is one run, so of repeats only the first is drawn.

#include <algorithm>

#include <fmt/format.h>

#include "link/kind/columns.hpp"

namespace weir::link {
namespace {

/// A sweep has more runs than can be told apart, and each adds to the size of the page.
constexpr std::size_t max_timelines = 8;
/// A shorter run has no course to speak of.
constexpr std::size_t least_slices_to_draw = 5;

struct Course {
  const Key& key;
  std::string title;
  std::string axis;
  Unit unit;
  /// A line that is zero throughout says no more than the tables do.
  bool is_mostly_zero = false;
};

std::vector<report::LineChart::Point> points_of(const Run& run, const Course& course) {
  const SliceKeys& keys = link_keys().slice;
  std::vector<report::LineChart::Point> points;
  for (const Node& slice : link_keys().timeline.of(run)) {
    const std::optional<double> start = keys.start.in(slice);
    const std::optional<double> value = slice[course.key].number();
    if (!start || !value) continue;
    const double end = *start + keys.seconds.in(slice).value_or(0);
    points.push_back(
        {.x = end,
         .y = *value,
         .text = fmt::format("{:.1f} s: {}", end, report::format(*value, course.unit))});
  }
  return points;
}

void add_course_chart(Section& section, const Measurements& drawn, const Course& course) {
  std::vector<report::Line> lines;
  for (const Measurement* one : drawn) {
    report::Line line{one, one->settings, points_of(*one->run, course)};
    const auto is_zero = [](const report::LineChart::Point& point) { return point.y == 0; };
    if (line.points.empty() ||
        (course.is_mostly_zero && std::ranges::all_of(line.points, is_zero))) {
      continue;
    }
    lines.push_back(std::move(line));
  }
  if (lines.empty()) return;
  add_lines(section,
            {.title = course.title, .x = {"Time", Unit::seconds}, .y = {course.axis, course.unit}},
            std::move(lines));
  section.line_charts.back().x = {"Time", Unit::seconds};
}

void add_outage_table(Section& section, const Measurements& all) {
  const TrafficKind& keys = throughput_kind();
  constexpr auto figure = report::Table::Content::figure;
  report::Table table{"Outages", {{"Measurement"}, {"From", figure}, {"For", figure}}};
  for (const Measurement* one : all) {
    for (const Run* run : one->repeats.runs) {
      for (const Node& outage : keys.outages.of(*run)) {
        const auto shown = [&](const Field<double>& key) {
          return Cell{report::format(key.in(outage).value_or(0), Unit::seconds)};
        };
        table.rows.push_back(
            {{{one->label()}, shown(keys.outage.start), shown(keys.outage.seconds)}});
      }
    }
  }
  if (!table.rows.empty()) section.tables.push_back(std::move(table));
}

}  // namespace

void add_timelines(report::Report& report, const Measurements& all, std::string title) {
  const SliceKeys& keys = link_keys().slice;
  Measurements drawn = select(all, [](const Measurement& one) {
    return link_keys().timeline.of(*one.run).size() >= least_slices_to_draw;
  });
  if (drawn.empty()) return;
  Section section{Place::cause, std::move(title),
                  "From the end of the warm-up. Of repeats, the first is drawn."};
  // Those that had outages are the ones to look at.
  std::ranges::stable_partition(drawn, [](const Measurement* one) {
    return !throughput_kind().outages.of(*one->run).empty();
  });
  if (drawn.size() > max_timelines) {
    section.introduction += fmt::format(" These are {} of {}.", max_timelines,
                                        report::counted(drawn.size(), "measurement"));
    drawn.resize(max_timelines);
  }
  if (!latency_kind().has(*drawn.front()->run)) {
    add_course_chart(section, drawn, {keys.received, "Rate over time", "Received", Unit::bit_rate});
  }
  add_course_chart(section, select(drawn, has_pool),
                   {keys.received_packets, "Requests over time", "Requests a second", Unit::count});
  for (const Course& course : std::initializer_list<Course>{
           {keys.round_trip, "Round trip over time", "Round trip", Unit::nanoseconds},
           {keys.load_received, "Load over time", "Received", Unit::bit_rate},
           {keys.reverse_load_received, "Reverse load over time", "Received", Unit::bit_rate},
           {keys.lost_percent, "Loss over time", "Lost", Unit::percent, true},
           {keys.one_way_delay, "Delay one way", "Over its minimum", Unit::nanoseconds},
           {keys.return_delay, "Delay on the way back", "Over its minimum", Unit::nanoseconds},
           {keys.window, "Congestion window", "All streams", Unit::size},
           {keys.retransmits, "Retransmits", "Segments in a slice", Unit::count, true}}) {
    add_course_chart(section, drawn, course);
  }
  add_outage_table(section, all);
  report.sections.push_back(std::move(section));
}

}  // namespace weir::link
