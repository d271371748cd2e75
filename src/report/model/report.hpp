/// A report as plain data. Views fill it in, and the page and the Markdown both show it. All text
/// in it is raw: escaping is for those who render it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weir/report.hpp>
#include <weir/statistics.hpp>

#include "report/model/flame.hpp"
#include "report/model/flow_chart.hpp"
#include "report/model/host_map.hpp"
#include "report/model/quantity.hpp"

namespace weir::report {

struct Cell {
  /// Empty for a figure that is absent.
  std::string text;
  /// A figure's interval: "±1.2%".
  std::string spread;
  std::string why_absent;
};

struct Headline {
  struct Figure {
    /// Empty in a report of one input.
    std::string input;
    Cell value;
    /// Other figures of the same measurement.
    std::string beside;
    /// What it was measured on.
    std::string conditions;
    /// "mean of 3 runs, best of 4 settings".
    std::string basis;
    /// What would mislead one who read only the figure: "Paced, so not the link's best."
    std::vector<std::string> cautions;
    /// It links to the first row with this subject, or else to such a section.
    const Run* subject = nullptr;
    /// The metric of the value, if it is one as it stands.
    std::string metric;
    /// Against the first input's figure: "×1.12 of old, more than noise".
    std::string ratio;
  };

  std::string title;
  /// One for each input that tried to measure it.
  std::vector<Figure> figures;
};

struct Table {
  enum class Content { text, figure, command };

  struct Column {
    std::string name;
    Content content = Content::text;
  };

  struct Row {
    /// If there are fewer than columns, the last one holds for the rest.
    std::vector<Cell> cells;
    /// Of the figures shown.
    Status status = Status::valid;
    /// "invalid", "1 of 3 failed".
    std::string mark;
    std::vector<std::string> notes;
    /// The run that speaks for what it shows. Only the address is used.
    const Run* subject = nullptr;
  };

  std::string title;
  std::vector<Column> columns;
  std::vector<Row> rows;
  /// Markdown shows only its title, until that is clicked.
  bool folded = false;
};

struct LineChart {
  struct Tick {
    double value = 0;
    std::string text;
  };

  struct Axis {
    std::string title;
    Unit unit = Unit::plain;
    bool logarithmic = false;
    /// If empty, round values are chosen.
    std::vector<Tick> ticks;
  };

  struct Point {
    double x = 0;
    double y = 0;
    std::optional<Interval> interval;
    std::string text;
  };

  struct Series {
    std::string label;
    std::size_t input = 0;
    std::vector<Point> points;
    bool on_right = false;
    /// Points that are further apart are not joined.
    std::optional<double> longest_gap;
  };

  std::string title;
  std::string caption;
  Axis x;
  Axis y;
  std::vector<Series> series;
  /// A second scale, for the series that are `on_right`.
  std::optional<Axis> right;
};

struct BarChart {
  struct Bar {
    std::string label;
    /// One for each of `parts`.
    std::vector<std::optional<double>> lengths;
    std::string text;
  };

  std::string title;
  std::string caption;
  /// The names of a bar's parts, which lie end to end if `stacked` and side by side if not.
  std::vector<std::string> parts;
  bool stacked = false;
  std::vector<Bar> bars;
};

/// Changes, as shares, on either side of no change.
struct IntervalChart {
  enum class Tone { plain, good, bad, doubtful };

  struct Row {
    std::string label;
    double value = 0;
    std::optional<Interval> interval;
    std::string text;
    Tone tone = Tone::plain;
  };

  std::string title;
  std::string caption;
  /// The scale runs this far to each side, and so far is shaded.
  double reach = 1;
  double band = 0;
  std::vector<Row> rows;
};

/// Sections appear in this order, and within a place in the order of the kinds.
enum class Place {
  verdict,  ///< What passed or failed, or is to blame.
  system,
  rate,     ///< How much can be done.
  quality,  ///< How well it is done: loss and delay.
  cause,    ///< What explains those figures.
  other,
  commands,
};

/// A conclusion in words, under a label of Weir's own.
struct Statement {
  std::string label;
  std::string text;
};

struct Section {
  Place place = Place::other;
  std::string title;
  std::string introduction;
  std::vector<LineChart> line_charts;
  std::vector<BarChart> bar_charts;
  std::vector<Table> tables;
  std::vector<IntervalChart> interval_charts;
  /// As a table's.
  bool folded = false;
  /// These come first.
  std::vector<Statement> statements;
  std::vector<FlowChart> flow_charts;
  std::vector<HeatMap> heat_maps;
  std::vector<HostMap> host_maps;
  /// After the other charts.
  std::vector<Flame> flames;
  /// As a row's, where the whole section is of one thing.
  const Run* subject = nullptr;
};

struct Report {
  std::string title;
  /// How many runs there are, and how many are not valid.
  std::string summary;
  /// What a reader must know before any figure. It begins with words of Weir's own.
  std::string warning;
  std::vector<Headline> headlines;
  std::vector<Section> sections;
  /// How to read the figures.
  std::string key;
  /// For views, while it is built.
  std::span<const NamedResult> inputs;
};

/// Takes runs and environments of any shape.
Report build_report(std::span<const NamedResult> inputs);

}  // namespace weir::report
