/// A flame graph as plain data: a tree of calls, each as wide as the time spent in it.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/model/quantity.hpp"

namespace weir::report {

class Flame {
 public:
  struct Frame {
    /// It comes earlier in the list.
    std::size_t parent = 0;
    std::string name;
    /// With all that it calls.
    double weight = 0;
    /// What that was before, in a graph of a change.
    double earlier = 0;
  };

  /// `names` has the outermost call first. With an earlier weight, colours show the change.
  void add_stack(std::span<const std::string> names, double weight,
                 std::optional<double> earlier = std::nullopt);

  /// The first is the whole.
  [[nodiscard]] const std::vector<Frame>& frames() const { return frames_; }
  [[nodiscard]] bool shows_change() const { return shows_change_; }

  std::string title;
  std::string caption;
  /// Of the weights. With none, only their shares are shown.
  std::optional<Unit> unit;

 private:
  std::vector<Frame> frames_{{.name = "all"}};
  std::map<std::pair<std::size_t, std::string>, std::size_t> places_;
  bool shows_change_ = false;
};

}  // namespace weir::report
