/// The counts of a pipeline's parts, in the form that the analysis takes.
#pragma once

#include "pipeline/recording.hpp"
#include "topology.hpp"

namespace weir::gstreamer {

/// Replaces `graph`, and takes the latest item times out of the stages.
pipeline::Reading read(const Topology::View& view, pipeline::Graph& graph);

}  // namespace weir::gstreamer
