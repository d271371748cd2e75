/// The pairs of one case so far: what the next is to be, whether they are enough, and what they
/// amount to. It reads no clock.
///
/// Brief pairs are the most exact, but miss a cost that is rare or comes late. So before any
/// verdict a watch must agree with them. If none does, long loops are measured in their place.
#pragma once

#include "compare/judgement.hpp"
#include "compare/source.hpp"
#include "core/stopping_rule.hpp"

namespace weir::compare {

/// Whether the change in a usual pair may stand for that of the means, which are still unclear.
/// They must fit it; and to pass the gate, they must also rule out a regression.
bool may_stand_for(const Judgement& usual, const Judgement& means, double threshold);

class PairSeries {
 public:
  struct Demands {
    /// The chance that the final interval may miss the true ratio.
    double risk = suite_risk;
    std::size_t pairs_for_same = 0;
    PairLimits limits;
  };

  /// `subject` has the name, and the metric if one was chosen.
  PairSeries(PairRequest subject, Demands demands, const CompareOptions& options);

  [[nodiscard]] bool is_settled() const { return is_settled_; }
  [[nodiscard]] bool is_skipped() const { return outcome_ == PairResult::Outcome::skipped; }
  [[nodiscard]] PairRequest request() const;
  /// Before the first pair. An untouched case ends at its first look, with no watch.
  void set_reach(CaseReach reach) { reach_ = std::move(reach); }
  void add(PairResult pair);
  /// It may be called before the case is settled.
  [[nodiscard]] Run conclude() const;

 private:
  struct Finding {
    /// Without a ratio, only its verdict counts.
    Judgement judgement;
    bool has_ratio = true;
    /// Whether it is of a usual pair, and not of the means.
    bool is_usual = false;
  };

  [[nodiscard]] bool is_full() const { return pairs_.size() >= demands_.limits.most; }
  [[nodiscard]] std::string basis() const;
  /// The deciding figure of each pair: `cost` is the new side's, and `base` the old one's.
  [[nodiscard]] std::vector<CostPart> figures(bool steady) const;
  /// For the pauses of a CPU quota, where real time decides.
  [[nodiscard]] double pause_allowance() const;
  [[nodiscard]] Finding judge_figures(double risk) const;
  [[nodiscard]] Finding judge(double risk) const;
  /// Whether it has no verdict, and its ratio is past the threshold by that factor.
  [[nodiscard]] bool is_unsettled_past(const Finding& finding, double factor) const;
  [[nodiscard]] bool needs_overtime(const Finding& finding) const;
  [[nodiscard]] bool watches_agree() const;
  [[nodiscard]] std::vector<CostPart> watch_figures() const;
  /// Between the logarithms of the watches' ratio and the brief pairs'.
  [[nodiscard]] double watch_gap() const;
  [[nodiscard]] std::string why_unsettled() const;

  void start_over(Pairing pairing);
  void add_watch(PairResult watch);
  bool settle_as_untouched();
  void decide(const StoppingRule::Look& look);
  void add_figures(Run& run) const;

  PairRequest subject_;
  std::string title_;
  Demands demands_;
  double threshold_;
  Seconds least_apart_;
  bool goes_by_cpu_time_;
  StoppingRule rule_;
  CaseReach reach_;

  std::vector<PairResult> pairs_;
  std::vector<PairResult> watches_;
  bool is_watched_ = false;
  /// The one that waits for the watches.
  StoppingRule::Look look_;
  bool is_in_overtime_ = false;

  PairResult::Outcome outcome_ = PairResult::Outcome::measured;
  std::vector<std::string> notes_;
  bool waits_ = false;
  Seconds spent_{};
  bool is_settled_ = false;
  /// That of the look that settled it.
  std::optional<Finding> finding_;
};

}  // namespace weir::compare
