/// A recording with what every part of its analysis starts from: its shape, and which of its
/// windows are start-up, steady and drain.
#pragma once

#include <vector>

#include "pipeline/analysis/circuit.hpp"
#include "pipeline/analysis/topology.hpp"
#include "pipeline/analysis/usage.hpp"

namespace weir::pipeline {

struct Study {
  /// The recording must outlive it.
  explicit Study(const Recording& studied);

  const Recording& recording;
  const Graph& graph;
  PipelineUsage whole;
  Topology shape;
  /// By window.
  std::vector<PipelineUsage> windows;
  /// From the first result to the last work.
  Range flowing;
  /// The same, less the first filling of the queues and their final drain.
  Range steady_range;
  PipelineUsage steady;
  /// By stage: a source whose waits inside its working time are waits for the outside world.
  std::vector<bool> live;
  /// By stage: when it last did anything, in seconds from the start.
  std::vector<double> last_at_work;
  std::vector<Circuit> circuits;

  /// The circuit that a stage takes from; null if there is none.
  [[nodiscard]] const Circuit* circuit_of(std::size_t taker) const {
    const auto found = std::ranges::find(circuits, taker, &Circuit::taker);
    return found == circuits.end() ? nullptr : &*found;
  }
  /// The stages that hold a lock or wait for it, in the order of the flow.
  [[nodiscard]] std::vector<std::size_t> users_of(std::size_t lock) const;
  /// "lock of parse, enrich".
  [[nodiscard]] std::string lock_name(std::size_t lock) const;
};

}  // namespace weir::pipeline
