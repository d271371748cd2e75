/// A suite that a comparison has started. In place of its own schedule and outputs, it measures
/// what the orders on the stage say, and answers there.
#pragma once

#include <optional>
#include <unordered_map>

#include "core/namesakes.hpp"
#include "micro/engine/measurement.hpp"
#include "micro/paired/orders.hpp"
#include "micro/paired/stage.hpp"
#include "micro/session/round.hpp"

namespace weir::micro {

class Side {
 public:
  /// Null unless a comparison started this program. It lasts as long as the process. Throws
  /// MeasureError if that was of a release with another stage.
  static Side* attach();

  /// For each round of the program. With no orders, it only tells the names of the chosen cases.
  void begin(const Round& round, const Options& options);
  /// Null if the next order is for no case of this round.
  Measurement* next();
  [[nodiscard]] std::size_t case_index() const { return index_; }
  [[nodiscard]] const Goal& goal() const { return goal_; }
  void record(Run run);

 private:
  explicit Side(std::size_t side);

  std::unique_ptr<Meter> prepare(const Order& order);
  void describe_case(const Run& run);

  Stage stage_;
  std::size_t side_;
  Seat& seat_ = stage_.seat(side_);
  std::vector<Order> orders_;

  const Round* round_ = nullptr;
  const Options* options_ = nullptr;
  Namesakes namesakes_;
  std::unordered_map<std::string, std::size_t> indices_;

  std::size_t index_ = 0;
  Goal goal_;
  Answer answer_;
  std::optional<Measurement> measurement_;
  Instant began_;
  Seconds helpers_before_{};
};

}  // namespace weir::micro
