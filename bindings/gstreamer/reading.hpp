/// The counts of a pipeline's parts, in the form that the analysis takes.
#pragma once

#include "pipeline/recording.hpp"
#include "topology.hpp"

namespace weir::gstreamer {

/// Replaces `graph`, and takes the latest item times out of the stages.
pipeline::Reading read(const Topology::View& view, pipeline::Graph& graph);

/// Stages are found in whatever order their threads start. This puts each after those that feed it.
void put_upstream_first(pipeline::Recording& recording);

}  // namespace weir::gstreamer
