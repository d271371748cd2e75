/// The pictures of a pipeline, as plain data.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace weir::report {

/// Stages, and the channels between them. Shares are from 0 to 1.
struct FlowChart {
  struct Node {
    std::string label;
    std::optional<double> load;
    std::string text;
    bool is_blamed = false;
  };

  struct Edge {
    std::size_t from = 0;
    std::size_t to = 0;
    /// A call, with no queue.
    bool is_direct = false;
    std::optional<double> fill;
    std::string text;
  };

  std::string title;
  std::string caption;
  std::vector<Node> nodes;
  std::vector<Edge> edges;
};

/// Shares over time, a row for each thing.
struct HeatMap {
  struct Slice {
    /// Its share of the width.
    double length = 0;
    std::string text;
    bool is_steady = true;
  };

  struct Row {
    std::string label;
    /// One for each slice.
    std::vector<std::optional<double>> shares;
    std::vector<bool> marks;
  };

  std::string title;
  std::string caption;
  std::vector<Slice> slices;
  /// Evenly spread, from the start to the end.
  std::vector<std::string> ticks;
  std::vector<Row> rows;
  /// Its colour is that of a channel's fill, not of a stage's load.
  bool is_of_fill = false;
};

}  // namespace weir::report
