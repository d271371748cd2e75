/// One pass over a list of cases: what is still to measure, and what the runs so far amount to.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include <weir/run.hpp>

#include "micro/session/case.hpp"
#include "micro/session/google_row.hpp"

namespace weir::micro {

/// What a front may add to a session's outputs.
/// All are optional, and are called from next() and record().
/// After a crash the new worker calls them again for the earlier cases, from the journal, while its
/// standard output is muted.
struct Listeners {
  /// After the last run of a family: gets the rows of its chosen cases. It returns rows to add,
  /// such as BigO and RMS.
  using AfterFamily = std::function<std::vector<GoogleRow>(std::span<const GoogleRow>)>;
  AfterFamily after_family;
  /// These replace the standard output's format, and the writing of `benchmark_out`. They get a
  /// case's repetitions, and then in another call its aggregates.
  std::function<void(std::span<const GoogleRow>)> display;
  std::function<void(std::span<const GoogleRow>)> file;
  /// Replaces the printing of a listing.
  std::function<void(std::span<const GoogleRow>)> list;
};

/// A case whose last repetition has ended.
struct CompletedCase {
  /// Only of a case with repetitions, for Weir's own console.
  std::span<const Run> runs;
  std::span<const GoogleRow> rows;
  std::vector<GoogleRow> aggregates;
};

/// How long a case is measured: by its own settings, or else by the flags.
Goal goal_of(const Case& wanted, const Options& options);

class Round {
 public:
  /// Throws InputError for a bad case or filter.
  Round(std::vector<Case> cases, const Options& options, std::uint64_t seed,
        Listeners::AfterFamily after_family);

  [[nodiscard]] std::span<const Case> cases() const { return cases_; }
  [[nodiscard]] std::span<const std::size_t> chosen() const { return chosen_; }
  /// What is known of a chosen case before it runs.
  [[nodiscard]] const GoogleRow& blank_row(std::size_t index) const {
    return progress_[index].blank;
  }

  /// Moves on to the next measurement, and gives its run with nothing measured.
  std::optional<Run> advance();
  [[nodiscard]] std::size_t case_index() const { return index_; }

  /// The case of the latest measurement has no more repetitions.
  void drop_repetitions();
  [[nodiscard]] std::size_t measurements() const { return order_.size(); }

  /// The runs may come later than their advance(), but in the same order.
  std::optional<CompletedCase> add(std::size_t index, const Run& run);
  /// Ends the round early. Gives the cases that have had only some of their repetitions.
  std::vector<CompletedCase> cut_short();

  [[nodiscard]] bool has_failure() const { return has_failure_; }

 private:
  struct CaseProgress {
    GoogleRow blank;
    /// In Weir's own runs, where the second case of a name is "name #2".
    std::string stored_name;
    std::size_t family = 0;
    /// How many runs it is to have, and how many have been begun.
    std::int64_t wanted = 0;
    std::int64_t begun = 0;
    bool is_complete = false;
    std::vector<Run> runs;
    std::vector<GoogleRow> rows;
  };
  struct FamilyProgress {
    std::vector<std::size_t> members;
    std::size_t complete = 0;
  };

  CompletedCase complete(std::size_t index);

  std::vector<Case> cases_;
  const Options* options_;
  Listeners::AfterFamily after_family_;
  std::vector<std::size_t> chosen_;
  std::vector<std::size_t> order_;
  std::vector<CaseProgress> progress_;
  std::vector<FamilyProgress> families_;
  std::size_t position_ = 0;
  std::size_t index_ = 0;
  bool has_failure_ = false;
};

}  // namespace weir::micro
