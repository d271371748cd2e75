/// Plays a pipeline's items through its queues, workers, pools, locks and cores, in simulated time.
///
/// A worker takes what its next item needs from each input, works, and gives to each output,
/// waiting where a queue is empty or full. Crowded cores are shared evenly.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

namespace weir::pipeline {

/// What a stage does, item by item. Past the end it starts again.
struct StageWork {
  struct Port {
    std::size_t channel = 0;
    std::vector<double> amounts;
  };

  /// A share of each item's time, at its end, for which a lock is held.
  struct Hold {
    std::size_t lock = 0;
    double share = 0;
  };

  std::vector<double> seconds;
  /// Their shares add up to 1 at most.
  std::vector<Hold> holds;
  /// For a source that waits for the outside world: when each item comes.
  std::vector<double> arrivals;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// The share of `seconds` that needs a core, and how many it then uses.
  double cpu_share = 0;
  double cpu_width = 1;
  /// Time for each item that is not the stage's own work, and that no speed-up shortens.
  double overhead = 0;
  /// It stops after the last item, where otherwise it starts again.
  bool ends = false;
};

struct ReplayModel {
  struct Stage {
    /// None if it takes no part.
    std::shared_ptr<const StageWork> work;
    double speed = 1;
    int workers = 1;
    std::optional<std::size_t> pool;
    std::optional<std::size_t> goal;
  };
  struct Channel {
    double capacity = 1;
    bool drops = false;
    /// What it holds at the start.
    double fill = 0;
  };
  /// The stages that have this goal are timed from their `from`th item to their `to`th.
  struct Goal {
    std::uint64_t from = 0;
    std::uint64_t to = 0;
  };

  std::vector<Stage> stages;
  std::vector<Channel> channels;
  std::vector<int> pool_threads;
  /// By lock: how many can hold it at once.
  std::vector<int> lock_holders;
  std::vector<Goal> goals;
  double cores = std::numeric_limits<double>::infinity();
  /// How long a worker that waited takes to wake.
  double wake_seconds = 0;
};

/// The seconds that each goal took. Nothing if they cannot be reached in a bounded number of steps.
std::optional<std::vector<double>> replay(const ReplayModel& model);

}  // namespace weir::pipeline
