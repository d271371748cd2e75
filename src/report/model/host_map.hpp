/// A fleet's pairs as a grid of senders and receivers, as plain data.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weir::report {

/// Its cells are in rows, one for each sender.
struct HostMap {
  enum class State : std::uint8_t { unmeasured, valid, invalid, failed };

  /// A figure as it is printed. A million cells have a few hundred among them.
  struct Level {
    std::string text;
    /// Its place on the colour scale, from 0 for the best to 1.
    double badness = 0;
  };

  struct Layer {
    std::string title;
    /// The ends of the colour scale.
    std::string best;
    std::string worst;
    /// From the best to the worst.
    std::vector<Level> levels;
    /// For each cell, one more than its place among the levels; 0 if it has no figure.
    std::vector<std::uint16_t> cells;
  };

  struct Remark {
    std::size_t cell = 0;
    std::string text;
  };

  std::string title;
  std::string caption;
  std::vector<std::string> hosts;
  std::vector<State> states;
  std::vector<Layer> layers;
  std::size_t first_layer = 0;
  std::vector<Remark> remarks;
  /// What the verdict names: places among the hosts, and among the cells.
  std::vector<std::size_t> marked_senders;
  std::vector<std::size_t> marked_receivers;
  std::vector<std::size_t> marked_cells;
};

}  // namespace weir::report
