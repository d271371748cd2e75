/// A graph that grows as snapshots name its stages, edges and pools.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include <weir/pipeline_snapshots.hpp>

#include "pipeline/observation.hpp"

namespace weir::pipeline {

/// Its members throw InputError on a bad name or size.
class NamedGraph {
 public:
  /// Adds or updates, and returns the position in the graph.
  std::size_t describe(const StageSnapshot& stage, std::optional<bool> times_include_blocked);
  /// Adds the stages at its ends too, if they are new.
  std::size_t describe(const EdgeSnapshot& edge);

  [[nodiscard]] const Graph& graph() const { return graph_; }

 private:
  std::size_t stage_named(std::string_view name);
  std::size_t stage_at(std::string_view end);

  using Positions = std::map<std::string, std::size_t, std::less<>>;

  Graph graph_;
  Positions stages_;
  Positions edges_;
  Positions pools_;
};

}  // namespace weir::pipeline
