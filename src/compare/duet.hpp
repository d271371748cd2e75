/// Starts suites that are built on Weir, on a stage, and watches over them until they end.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <weir/compare_options.hpp>

#include "compare/slices.hpp"

namespace weir::compare {

/// A program and its arguments.
using Command = std::vector<std::string>;

struct Roll {
  bool is_weir = false;
  std::vector<std::string> names;
  /// If it did not get to tell them all, sentences that say why.
  std::string trouble;
};

/// Has the program list its cases.
Roll call_roll(Command command, const CompareOptions& options);

struct Duet {
  /// For the first orders, as far as both sides have answered.
  std::vector<Both<micro::Answer>> answers;
  /// For a side that crashed or hung in the order after those, sentences that say how. If neither
  /// did, that order is still to do.
  Both<std::string> troubles;
  Seconds wall_time{};
};

/// Unless it is interrupted, the first order gets either answers or a trouble.
Duet run_duet(const Both<Command>& commands, std::span<const micro::Order> orders,
              const CompareOptions& options);

}  // namespace weir::compare
