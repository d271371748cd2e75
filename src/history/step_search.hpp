/// Finds where a cost rose in a line of commits, from comparisons that may be noisy or wrong. It
/// builds and measures nothing itself.
///
/// It keeps the odds of each commit being the step, and asks about the one that halves them. No
/// answer is trusted fully, so a wrong one only costs a few more questions.
#pragma once

#include <functional>
#include <optional>
#include <vector>

namespace weir::history {

/// Between two commits, as the logarithm of new cost ÷ old cost.
struct CostShift {
  double size = 0;
  /// Half of its interval.
  double margin = 0;
  /// By the user's threshold; of a full comparison.
  bool is_slower = false;
};

struct ShiftQuestion {
  /// Places in the line.
  std::size_t from = 0;
  std::size_t to = 0;
  /// If set, it need only tell no shift from one of this size.
  std::optional<double> expected;
  bool is_brief = false;
};

/// Nothing if `to` does not build, or lacks the case.
using ShiftMeter = std::function<std::optional<CostShift>(const ShiftQuestion&)>;

/// The commits after `from`, up to `to`, hold a part of the rise.
struct RisingStretch {
  enum class Form {
    step,     ///< It is one commit, or those between could not be measured.
    gradual,  ///< It has several, none of which stands out.
    unclear,  ///< The answers did not agree.
  };

  std::size_t from = 0;
  std::size_t to = 0;
  CostShift shift;
  Form form = Form::step;
};

struct SearchTask {
  /// The place of the bad commit. That of the good one is 0.
  std::size_t last = 0;
  CostShift whole;
  /// The least shift that matters.
  double threshold = 0;
  /// Places that are tried first, since they slowed another case.
  std::vector<std::size_t> suspects;
};

/// At least one, in order.
std::vector<RisingStretch> find_rises(const SearchTask& task, const ShiftMeter& measure);

}  // namespace weir::history
