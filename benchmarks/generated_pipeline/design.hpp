/// A pipeline drawn by chance from one of eighteen families.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace bottlenecks {

struct Queue {
  std::size_t capacity = 1;
  /// A push that finds it full loses its item.
  bool drops = false;
};

/// For each piece of work, a stage takes `batch` items from every input, and gives to every output.
struct Stage {
  std::string name;
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
  int workers = 1;
  std::size_t batch = 1;
  /// The share of its time that is CPU work; the rest is a timed wait.
  double cpu_share = 0;
  /// The share of its time, at the end of each piece, for which it holds the pipeline's one lock.
  double locked_share = 0;
  /// For a source: the time between its items' arrivals, or 0.
  double interval = 0;
  /// For each piece of work: its time, and how many items it gives.
  std::vector<double> seconds;
  std::vector<std::size_t> gives;
};

struct Design {
  std::string family;
  std::vector<Stage> stages;
  std::vector<Queue> queues;
  /// If not 0, the source takes one of so many tokens for each item, and this stage gives it back.
  std::size_t tokens = 0;
  std::size_t giver = 0;
  /// The list of free tokens has probes, as a pool of buffers would.
  bool tokens_are_marked = false;
  /// Otherwise each worker has a lock of its own.
  bool shares_lock = true;
  /// The cores that it is kept to, or 0.
  std::size_t cores = 0;
  /// About how many cores it keeps busy.
  double cpu = 0;
};

/// The family is the seed modulo 18. A seed gives the same pipeline with any compiler.
Design design(std::uint64_t seed);

}  // namespace bottlenecks
