/// The pairs of one case so far: whether they are enough, and what they amount to. It reads no
/// clock.
///
/// Each look at the data is a chance of a false alarm, so each is paid for out of the case's share
/// of the risk. The chances add up to that share, whenever the measuring stops.
#pragma once

#include "compare/judgement.hpp"
#include "compare/source.hpp"

namespace weir::compare {

class PairSeries {
 public:
  /// `risk` is the chance that the final interval may miss the true ratio.
  PairSeries(std::string name, double risk, const CompareOptions& options);

  [[nodiscard]] bool is_settled() const { return is_settled_; }
  [[nodiscard]] PairRequest request() const;
  void add(PairResult pair);
  /// It may be called before the case is settled.
  [[nodiscard]] Run conclude() const;

 private:
  struct Assessment {
    Judgement judgement;
    /// Whether it is of the ratios with outliers.
    bool outliers_count = false;
    /// Whether those hint at a change that the judgement does not show.
    bool is_doubtful = false;
  };

  [[nodiscard]] double deciding(const Cost& cost) const;
  [[nodiscard]] std::vector<double> log_ratios(bool with_outliers) const;
  /// For the pauses of a CPU quota, where real time decides.
  [[nodiscard]] double pause_allowance() const;
  [[nodiscard]] Judgement judge_ratios(std::span<const double> log_ratios, double risk) const;
  [[nodiscard]] Assessment judge(double risk) const;
  /// For when there will be no more pairs to clear up a doubt.
  [[nodiscard]] Assessment judge_finally(double risk) const;
  /// By how much outliers raise the logarithm of the ratio in a typical pair.
  [[nodiscard]] double usual_excess() const;
  void adjust_measuring_time();
  void look(Seconds last_pair);
  void add_figures(Run& run) const;

  std::string name_;
  double risk_;
  double threshold_;
  Seconds max_time_;

  std::vector<PairResult> pairs_;
  PairResult::Outcome outcome_ = PairResult::Outcome::measured;
  std::vector<std::string> notes_;
  bool waits_ = false;
  std::string basis_;
  Seconds spent_{};
  Seconds measuring_time_;

  double risk_spent_ = 0;
  std::size_t next_look_;
  bool is_settled_ = false;
  /// That of the look that settled it.
  std::optional<Assessment> assessment_;
};

}  // namespace weir::compare
