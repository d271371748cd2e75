/// A suite that a comparison has started. In place of its own schedule and outputs, it measures
/// what the orders on the board say, and answers there.
#pragma once

#include <optional>
#include <unordered_map>

#include "core/namesakes.hpp"
#include "micro/engine/measurement.hpp"
#include "micro/paired/orders.hpp"
#include "micro/paired/pair_board.hpp"
#include "micro/session/round.hpp"

namespace weir::micro {

class ComparedSuite {
 public:
  /// Null unless a comparison started this program. It lasts as long as the process. Throws
  /// MeasureError if that was of a release with another board.
  static ComparedSuite* attach();

  /// For each round of the program. With no orders, it only tells the names of the chosen cases.
  void begin(const Round& round, const Options& options);
  /// Null if the next order is for no case of this round.
  CaseMeasurement* next();
  [[nodiscard]] std::size_t case_index() const { return index_; }
  void record(Run run);

 private:
  explicit ComparedSuite(std::size_t side);

  std::unique_ptr<Meter> prepare(const SideOrder& order);
  void describe_case(const Run& run);

  PairBoard board_;
  std::size_t side_;
  SideState& state_ = board_.state_of(side_);
  std::vector<SideOrder> orders_;

  const Round* round_ = nullptr;
  const Options* options_ = nullptr;
  Namesakes namesakes_;
  std::unordered_map<std::string, std::size_t> indices_;

  std::size_t index_ = 0;
  Goal goal_;
  SideAnswer answer_;
  std::optional<CaseMeasurement> measurement_;
  Instant began_;
  Seconds helpers_before_{};
};

}  // namespace weir::micro
