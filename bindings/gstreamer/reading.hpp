/// The counts of a pipeline's parts, in the form that the analysis takes.
#pragma once

#include "element_graph.hpp"
#include "pipeline/recording.hpp"

namespace weir::gstreamer {

/// Replaces `graph`, and takes the latest item times out of the stages.
pipeline::Reading read(const ElementGraph::View& view, pipeline::Graph& graph);

}  // namespace weir::gstreamer
