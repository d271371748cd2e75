/// One pass over a list of cases: what is still to measure, and what the runs so far amount to.
#pragma once

#include <span>
#include <vector>

#include "micro/session/case.hpp"
#include "micro/session/listeners.hpp"

namespace weir::micro {

/// A case whose last repetition has ended.
struct Completed {
  std::span<const Run> runs;
  std::span<const Row> rows;
  std::vector<Row> aggregates;
};

class Round {
 public:
  /// Throws InputError for a bad case or filter.
  Round(std::vector<Case> cases, const Options& options, std::uint64_t seed,
        Listeners::AfterFamily after_family);

  [[nodiscard]] std::span<const Case> cases() const { return cases_; }
  [[nodiscard]] std::span<const std::size_t> chosen() const { return chosen_; }
  /// What is known of a chosen case before it runs.
  [[nodiscard]] const Row& blank_row(std::size_t index) const { return tallies_[index].blank; }

  /// Moves on to the next measurement, and gives its run with nothing measured.
  std::optional<Run> advance();
  [[nodiscard]] std::size_t case_index() const { return index_; }

  /// With `is_last`, the case's other repetitions are dropped.
  std::optional<Completed> add(Run run, bool is_last);
  /// Ends the round early. Gives the cases that have had only some of their repetitions.
  std::vector<Completed> cut_short();

  [[nodiscard]] bool has_failure() const { return has_failure_; }

 private:
  struct Tally {
    Row blank;
    /// In Weir's own runs, where the second case of a name is "name #2".
    std::string stored_name;
    std::size_t family = 0;
    bool is_complete = false;
    std::vector<Run> runs;
    std::vector<Row> rows;
  };
  struct Family {
    std::vector<std::size_t> members;
    std::size_t complete = 0;
  };

  Completed complete(std::size_t index);
  [[nodiscard]] std::vector<Row> rows_after(const Family& family) const;

  std::vector<Case> cases_;
  const Options* options_;
  Listeners::AfterFamily after_family_;
  std::vector<std::size_t> chosen_;
  std::vector<std::size_t> order_;
  std::vector<Tally> tallies_;
  std::vector<Family> families_;
  std::size_t position_ = 0;
  std::size_t index_ = 0;
  bool has_failure_ = false;
};

}  // namespace weir::micro
