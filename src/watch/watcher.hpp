/// Records what a program's threads and child processes do, by the best means that it is allowed.
///
///     Watcher watcher;                      // Before the program starts.
///     LaunchedProgram program{arguments, Relay::all};
///     watcher.follow(program.id());
///     while (program.wait(watcher.interval()) != Event::ended) watcher.take_in();
///     const Recording recording = watcher.finish();
#pragma once

#include <memory>
#include <span>

#include <weir/clock.hpp>

#include "watch/recording.hpp"

namespace weir::watch {

enum class Gather {
  /// Only samples of running threads, four times less often; nothing where perf is forbidden.
  samples,
  everything,
};

enum class Sampling {
  light,
  /// For a run that nobody else needs: it is sampled at 10 kHz, and slowed. Where perf is
  /// forbidden, the threads under the followed process are stopped for a sample at each take_in().
  close,
};

class Watcher {
 public:
  /// For the program that this thread starts next. It uses no more than `most`.
  explicit Watcher(Gather gather = Gather::everything, Sight most = Sight::wakeups,
                   Sampling sampling = Sampling::light);
  /// For a process that runs, and its descendants. Throws InputError if there is none, and
  /// MeasureError if it may not be watched.
  explicit Watcher(int process, Sight most = Sight::wakeups);
  /// To take a tracepoint away takes the kernel some tens of milliseconds.
  ~Watcher();

  /// Once the program has started. It raises this process's own limit on open files.
  void follow(int process);
  /// Call it at least every interval().
  void take_in();
  [[nodiscard]] Seconds interval();
  /// Of an attached process: whether none of its threads is left.
  [[nodiscard]] bool has_ended() const;

  /// Call it once.
  Recording finish();

 private:
  class Sources;
  std::unique_ptr<Sources> sources_;
};

struct BusyFunction {
  std::string name;
  /// Of those processes' samples.
  double share = 0;
};

/// The busiest first. Time in the C library or the kernel goes to the function that called them.
std::vector<BusyFunction> busiest_functions(const Recording& recording,
                                            std::span<const int> processes);

}  // namespace weir::watch
