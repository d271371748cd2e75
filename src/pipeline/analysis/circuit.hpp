/// A fixed number of buffers or tokens that goes round a pipeline: one stage takes one for each
/// item, and a later stage gives it back. However fast the stages are, no more items can be in
/// flight.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "pipeline/kind/keys.hpp"

namespace weir::pipeline {

struct Study;

struct Circuit {
  /// Resource::pool or Resource::tokens.
  Resource kind = Resource::tokens;
  std::size_t taker = 0;
  std::vector<std::size_t> givers;
  /// The list of free ones. Without it, the circuit was told from the items in flight.
  std::optional<std::size_t> channel;
  double count = 0;
  /// The givers return one for each of their items.
  bool is_one_to_one = true;
  /// Where the taker's waits for one are, other than on the channel: between its items, or in them.
  bool waits_between_items = false;
  bool waits_in_items = false;
};

/// The study needs its shape and its steady part.
std::vector<Circuit> find_circuits(const Study& study);

/// How many of its buffers or tokens are in the hands of a stage at work, on average, given that
/// for each stage. Branches that work on an item side by side count once.
double in_hand(const Study& study, const Circuit& circuit,
               const std::function<double(std::size_t stage)>& busy);

}  // namespace weir::pipeline
