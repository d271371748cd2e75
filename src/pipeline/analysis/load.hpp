/// What each stage asks of its workers, its pool, its locks, its tokens and the cores over some
/// time, by the best evidence there is, and which of these is nearest its limit.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "pipeline/analysis/study.hpp"

namespace weir::pipeline {

/// A source that waits for less than this share of its time is not short of input.
inline constexpr double least_input_wait = 0.1;

/// From this load, something is taken to be at its limit.
inline constexpr double near_limit = 0.85;

/// Times are in threads: seconds for each second.
struct StageLoad {
  /// At its own work, without its waits for tokens and for locks that show their holder, and with
  /// the waits for a core taken out where the cores are crowded.
  double busy = 0;
  /// By lock: the part of `busy` in which it held that.
  std::vector<double> held;
  /// The part of `busy` that was a wait for room outside the pipeline.
  double output_wait = 0;
  /// Its workers' and helpers' CPU.
  double cpu = 0;
  /// A source's wait for the outside world, and its wait for room.
  double input_wait = 0;
  double blocked = 0;
  /// The share of its work that the results needed; the rest piled up in queues or was dropped.
  double needed = 1;
  int workers = 1;
  std::optional<std::size_t> pool;
  /// Least input fill minus greatest output fill.
  Amount pressure;
  /// `busy` is a guess from the fills and from CPU time.
  bool guessed = false;
  /// Nothing but the fills is known, or not even they.
  bool untimed = false;

  /// From 0 to 1.
  [[nodiscard]] double load() const { return busy * needed / workers; }
  /// It waits for its input more than it is held back.
  [[nodiscard]] bool waits_for_input() const {
    return input_wait > least_input_wait * workers && input_wait > blocked;
  }
};

struct Loads {
  std::vector<StageLoad> stages;
  /// By pool.
  std::vector<int> threads;
  /// By circuit.
  std::vector<double> tokens;
  /// Of all stages.
  double cpu = 0;
};

Loads loads(const Study& study, const PipelineUsage& used);

/// The stages use so much of the cores that their waits for one are their own doing.
bool crowded(const Study& study);

/// In seconds: the part of a stage's working time in which it waited for others to let it work.
double held_up(const Study& study, const PipelineUsage& used, std::size_t stage);

/// It runs on a pool of threads, and has all that it can do on one of them while others are free.
bool is_serial(const Loads& loads, std::size_t stage);

/// The share of a stage's steady working time in which it waited for a core that no stage had.
double lost_to_neighbours(const Study& study, std::size_t stage);
/// Its threads wait for cores for half as long as they run, so it has more of them than it can use.
bool has_surplus_threads(const Study& study, std::size_t stage);

/// A stage's working time, split. The parts add up to 1.
struct WorkSplit {
  double on_cpu = 0;
  double core_wait = 0;
  double off_cpu = 0;
  /// Part of `off_cpu`.
  double spinning = 0;
};
std::optional<WorkSplit> split_of_work(const StageUsage& stage, double working);

struct Tightest {
  Resource limit = Resource::stage;
  /// The stage at its limit; for the input, its source; of anything else, the heaviest user.
  std::size_t stage = 0;
  double load = 0;
  /// It is the stage's pool that is at its limit.
  bool pool = false;
};

/// The study must have an active stage.
Tightest tightest(const Study& study, const Loads& loads);

}  // namespace weir::pipeline
