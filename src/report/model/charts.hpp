/// Charts of measurements. Only valid runs are drawn, and a line joins only runs that are alike in
/// everything but the setting on its axis.
#pragma once

#include <string>
#include <vector>

#include "report/model/measurement.hpp"

namespace weir::report {

/// A metric against a setting.
struct Plot {
  std::string title;
  std::string setting;
  LineChart::Axis x;
  std::string metric;
  std::string metric_title;
  /// Where the setting's own number is not what the axis shows, the parameter that is.
  std::string parameter;
  /// Whether a point that joins no other is drawn.
  bool lone_points = false;
};

/// Adds as many charts as it takes, if any. Returns the measurements that are not in one.
Measurements add_plot(Section& section, const Measurements& measurements, const Plot& plot);

/// A line, and the settings that all its points share.
struct Line {
  const Measurement* first = nullptr;
  RunSettings settings;
  std::vector<LineChart::Point> points;
};

/// Labels the lines by what differs among them, and spreads them over copies of `blank`.
void add_lines(Section& section, const LineChart& blank, std::vector<Line> lines);

/// Adds the chart unless it has no bars, cut to as many as can be read.
void add_bars(Section& section, BarChart chart);
/// A bar for each measurement, if at least two have the metric.
void add_bars(Section& section, const Measurements& measurements, std::string title,
              std::string_view metric);

LineChart::Point point_of(double x, std::string_view x_text, const Estimate& y, Unit unit);

}  // namespace weir::report
