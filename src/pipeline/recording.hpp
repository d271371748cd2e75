/// Readings of a pipeline folded into a bounded number of time windows, and what else its analysis
/// needs.
///
///     Recorder recorder;
///     while (running) recorder.add(graph, read_everything());   // the first is the baseline
///     Recording recording = recorder.recording(graph);          // at any time; it goes on
///     recording.name = "transcode";
///     recording.cores = 8;
///     Run run = analyse(recording);
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weir/run.hpp>

#include "pipeline/observation.hpp"

namespace weir::pipeline {

inline constexpr std::size_t max_stages = 1024;
inline constexpr std::size_t max_channels = 4096;
inline constexpr std::size_t max_windows = 128;
/// For each stage, in each window.
inline constexpr std::size_t max_item_times = 64;

/// A channel's fill over some time. All but `peak` add up.
struct FillTally {
  Seconds seen{};
  Seconds full{};
  Seconds empty{};
  double fill_seconds = 0;
  double peak = 0;
  /// How often it went from full to empty, having stood still at one or the other.
  int swings = 0;

  FillTally& operator+=(const FillTally& other);
};

struct Window {
  /// The totals at its end. Each stage's `item_times` are stretches from the whole window.
  Reading end;
  /// By channel.
  std::vector<FillTally> fills;
};

/// A stage's working time for one item, over the whole run.
struct ItemTimes {
  /// Weighted towards the latest. The recorder fills this, and the source the rest if it can.
  std::optional<Seconds> recent;
  /// Its scale leads to nanoseconds.
  Distribution distribution;
  /// Only some items were timed.
  bool sampled = false;
};

struct Recording {
  /// The recorder fills these. Every reading in them is as long as the graph.
  Graph graph;
  Reading start;
  std::vector<Window> windows;
  /// By stage.
  std::vector<ItemTimes> item_times;
  std::uint64_t sample_count = 0;

  /// The source fills these, as far as it can.
  std::string name = "pipeline";
  /// The caller's configuration, stored as the run's parameters.
  Fields parameters;
  /// The interval asked for.
  std::optional<Seconds> sampling_interval;
  /// How many cores the pipeline may use.
  std::optional<double> cores;
  /// From end to end. Its scale leads to nanoseconds.
  Distribution latency;
  /// The stage that reports the media time, if that may be ahead of what comes out.
  std::optional<std::size_t> media_stage;
  /// It is one job, whose whole length matters: a long start-up is a phase like any other.
  bool start_up_counts = false;
  std::vector<std::string> notes;
};

/// Puts each stage after those that feed it. Stages keep their order where that allows, and a cycle
/// begins with the stage that items reach first.
void sort_by_flow(Recording& recording);

/// Makes it as long as the graph.
void fit(Reading& reading, const Graph& graph);

/// Memory depends on the graph alone: when the windows run out, neighbours merge. Not thread-safe.
class Recorder {
 public:
  /// Throws InputError if time goes back, or the graph is past the limits or shorter than the
  /// reading. A total that is absent or lower than before keeps its earlier value.
  void add(const Graph& graph, Reading reading);

  /// Throws InputError if the graph refers to a stage or pool that it lacks.
  [[nodiscard]] Recording recording(Graph graph) const;

 private:
  /// A running mean in which each new item outweighs those before.
  struct Recent {
    Seconds working{};
    double items = 0;
    Seconds working_at_last_item{};
  };

  /// Where a channel is on its way between full and empty.
  struct Swing {
    bool was_full = false;
    bool stood_still = false;

    /// Returns whether this completes one.
    bool follow(const FillTally& fill, bool moved);
  };

  void note_recent(const Reading& reading);
  void make_room();

  Reading start_;
  std::vector<Window> windows_;
  std::vector<Recent> recent_;
  std::vector<Swing> swings_;
  Seconds window_length_{};
  std::uint64_t sample_count_ = 0;
};

}  // namespace weir::pipeline
