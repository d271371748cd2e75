/// A recorded run as a model that replays in the time that the run really took.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "pipeline/analysis/load.hpp"
#include "pipeline/analysis/replay.hpp"

namespace weir::pipeline {

/// How a stage's items become those of a replay.
struct ReplayScale {
  /// The replay stands for this share of the run; 1 if the run is short enough to be played whole.
  double share = 1;
  /// How many items it has. If they are fewer than that share, each stands for several.
  std::size_t count = 1;
};

/// The stage's items and working time, and its channels' pushes and pops, must be known.
StageWork work_of(const Study& study, const Loads& steady, std::size_t stage, ReplayScale scale);

/// In a model, the lists of free buffers and tokens follow the graph's channels.
inline std::size_t channel_of_circuit(const Study& study, std::size_t circuit) {
  return study.graph.channels.size() + circuit;
}

class FittedReplay {
 public:
  /// Nothing if too little was observed, or if the replay does not explain the run.
  static std::optional<FittedReplay> of(const Study& study, const Loads& steady);

  [[nodiscard]] const ReplayModel& model() const { return model_; }
  /// What a channel of this capacity holds in the model.
  [[nodiscard]] double scaled_capacity(std::size_t channel, double capacity) const;
  /// By what share the throughput rises with a changed model: 0.1 for 10%.
  [[nodiscard]] Amount gain(const ReplayModel& changed) const;

 private:
  /// Sinks that move in step: the slowest of their goals sets their time.
  struct Group {
    std::vector<std::size_t> goals;
    double items = 0;
  };
  struct Room {
    double least = 1;
    double always_kept = 1;
  };

  void lay_out(const Study& study, const Loads& steady);
  void set_goals(const Study& study, const std::vector<double>& counts, bool competing);
  bool calibrate(const Study& study, const Loads& steady);
  /// For one item.
  [[nodiscard]] Amount seconds(const ReplayModel& model) const;

  ReplayModel model_;
  std::vector<Group> groups_;
  std::vector<Room> rooms_;
  double share_ = 1;
  /// For one item: as replayed, and what the run took beyond that.
  double replayed_ = 0;
  double unexplained_ = 0;
};

}  // namespace weir::pipeline
