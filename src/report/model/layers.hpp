/// Arranges a graph in layers, so that edges lead from each layer to the next and seldom cross.
#pragma once

#include "report/model/flow_chart.hpp"

namespace weir::report {

struct Layers {
  struct Spot {
    std::size_t layer = 0;
    /// Absent where an edge only passes through the layer.
    std::optional<std::size_t> node;
  };

  struct Route {
    /// In consecutive layers, the lowest first; a single one for an edge from a node to itself.
    std::vector<std::size_t> spots;
    /// The edge closes a cycle, and so runs from the last spot to the first.
    bool is_backward = false;
  };

  /// The nodes come first, in their own order.
  std::vector<Spot> spots;
  /// The spots of each layer, from the top.
  std::vector<std::vector<std::size_t>> layers;
  /// One for each edge.
  std::vector<Route> routes;
};

/// Nothing if that would take more spots than anyone could read.
std::optional<Layers> layers_of(const FlowChart& chart);

}  // namespace weir::report
