#include "compare/evidence.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "compare/effort.hpp"
#include "core/median_of.hpp"

namespace weir::compare {
namespace {

constexpr std::size_t least_pairs = 3;
/// Fewer could all share a bias that only some processes have.
constexpr std::size_t first_look = 6;
constexpr Seconds least_first_effort{0.002};
constexpr Seconds least_effort{0.0004};
/// Of the risk that is left, at each look but the last.
constexpr double look_share = 0.1;
/// Of a look's risk, for taking the machine's outliers for one side's own.
constexpr double outlier_share = 0.2;
/// Outliers that move the mean by less than this are everyday noise, and no reason to go on.
constexpr double least_doubt = 0.02;

template <class Figure>
std::vector<double> gather(const std::vector<Pair>& pairs, Figure figure) {
  std::vector<double> values(pairs.size());
  std::ranges::transform(pairs, values.begin(), figure);
  return values;
}

/// Sets old_KEY and new_KEY to the medians over the pairs, if each pair has the figure.
template <class Figure>
void add_medians(Run& run, const std::string& key, const std::vector<Pair>& pairs, Figure figure) {
  for (const auto& [side, cost] : {std::pair{"old_", &Pair::old_cost}, {"new_", &Pair::new_cost}}) {
    std::vector<double> values;
    for (const Pair& pair : pairs) {
      if (const double* value = figure(pair.*cost); value != nullptr && std::isfinite(*value))
        values.push_back(*value);
    }
    if (!values.empty()) run.metrics.set(side + key, median_of(values));
  }
}

}  // namespace

Evidence::Evidence(std::string name, double risk, const CompareOptions& options)
    : name_(std::move(name)),
      risk_(risk),
      threshold_(options.threshold),
      max_time_(options.max_time),
      // Longer than a clear case needs, so that what is rare has a chance to show.
      effort_(std::clamp(max_time_ / 500, least_first_effort, Seconds{0.05})),
      next_look_(first_look) {}

Request Evidence::request() const { return {name_, effort_}; }

void Evidence::add(Pair pair) {
  outcome_ = pair.outcome;
  is_settled_ = outcome_ != Pair::Outcome::measured && outcome_ != Pair::Outcome::start_over;
  if (is_settled_) notes_.clear();
  for (std::string& note : std::exchange(pair.notes, {})) {
    if (std::ranges::find(notes_, note) == notes_.end()) notes_.push_back(std::move(note));
  }
  waits_ = waits_ || pair.waits;
  basis_ = pair.basis;
  spent_ += pair.spent;
  if (outcome_ == Pair::Outcome::start_over) {
    pairs_.clear();
    next_look_ = first_look;
  }
  if (outcome_ != Pair::Outcome::measured) return;
  const Seconds last_pair = pair.spent;
  pairs_.push_back(std::move(pair));
  look(last_pair);
}

double Evidence::deciding(const Cost& cost) const {
  if (!basis_.empty()) return cost.extras.at(basis_);
  return waits_ ? cost.real_ns : cost.cpu_ns;
}

std::vector<double> Evidence::log_ratios(bool with_outliers) const {
  return gather(pairs_, [&](const Pair& pair) {
    const double ratio =
        std::max(deciding(pair.new_cost), least_ns) / std::max(deciding(pair.old_cost), least_ns);
    return std::log(with_outliers ? pair.ratio_with_outliers.value_or(ratio) : ratio);
  });
}

double Evidence::pause_allowance() const {
  return waits_ && basis_.empty() ? allowance_for(gather(pairs_, std::mem_fn(&Pair::paused_share)))
                                  : 0;
}

Judgement Evidence::judge_ratios(std::span<const double> log_ratios, double risk) const {
  return widened(judge_pairs(log_ratios, risk, threshold_), pause_allowance(), threshold_);
}

Evidence::Finding Evidence::judge(double risk) const {
  const std::vector<double> steady = log_ratios(false);
  const std::vector<double> whole = log_ratios(true);
  if (steady == whole) return {judge_ratios(steady, risk)};

  // The machine's outliers fall on both sides alike. A body that is slow once in a while shows as
  // a difference between the two ratios, with the same sign in pair after pair.
  std::vector<double> excess(whole.size());
  std::ranges::transform(whole, steady, excess.begin(), std::minus{});
  const Verdict outliers = judge_pairs(excess, risk * outlier_share, threshold_ / 4).verdict;
  const bool count = outliers == Verdict::slower || outliers == Verdict::faster;
  Finding finding{judge_ratios(count ? whole : steady, risk * (1 - outlier_share)), count};
  finding.is_doubtful =
      finding.judgement.verdict != Verdict::slower &&
      std::abs(mean(whole) - std::log(finding.judgement.ratio)) > std::max(threshold_, least_doubt);
  return finding;
}

double Evidence::usual_excess() const {
  return std::log(judge_pairs(log_ratios(true), risk_, threshold_).ratio /
                  judge_pairs(log_ratios(false), risk_, threshold_).ratio);
}

Evidence::Finding Evidence::judge_finally(double risk) const {
  const Finding finding = judge(risk);
  const Verdict verdict = finding.judgement.verdict;
  const bool acquits = verdict == Verdict::same || verdict == Verdict::faster;
  if (!acquits || finding.outliers_count || usual_excess() <= std::max(threshold_, least_doubt))
    return finding;
  return {judge_ratios(log_ratios(true), risk * outlier_share), true};
}

void Evidence::look(Seconds last_pair) {
  const bool is_last = spent_ + last_pair > max_time_ && pairs_.size() >= least_pairs;
  if (pairs_.size() < next_look_ && !is_last) return;
  next_look_ = pairs_.size() + pairs_.size() / 2;
  const double risk = (risk_ - risk_spent_) * (is_last ? 1 : look_share);
  risk_spent_ += risk;
  const Finding finding = is_last ? judge_finally(risk) : judge(risk);
  is_settled_ =
      is_last || (finding.judgement.verdict != Verdict::inconclusive && !finding.is_doubtful);
  if (is_settled_) finding_ = finding;
  if (!is_settled_) adjust_effort();
}

void Evidence::adjust_effort() {
  // Shorter pairs would no longer hold the slow iterations that these hint at.
  const std::optional<Seconds> best = std::abs(usual_excess()) > least_doubt
                                          ? std::nullopt
                                          : best_effort(pairs_, log_ratios(false));
  const Seconds wanted = std::clamp(best.value_or(1.5 * effort_), effort_ / 2, 4 * effort_);
  effort_ = std::max(std::min(wanted, max_time_ / 40), least_effort);
}

Run Evidence::conclude() const {
  Run run{.kind = "comparison", .name = name_, .notes = notes_};
  if (!is_settled_) run.details["cut_short"] = true;
  if (outcome_ == Pair::Outcome::crashed) run.details["crashed"] = true;
  if (outcome_ == Pair::Outcome::failed || outcome_ == Pair::Outcome::crashed) {
    run.status = Status::failed;
  } else if (outcome_ == Pair::Outcome::skipped) {
    run.details["skipped"] = true;
  } else if (pairs_.empty()) {
    run.status = Status::failed;
    run.notes = {"It was interrupted before it had been measured."};
  } else {
    add_figures(run);
  }
  return run;
}

void Evidence::add_figures(Run& run) const {
  const auto [judgement, outliers_count, is_doubtful] =
      finding_ ? *finding_ : judge_finally(risk_ - risk_spent_);
  const std::vector<double> logarithms = log_ratios(outliers_count);
  if (outliers_count) {
    run.notes.emplace_back(
        "One side was slow once in a while. The ratio includes that, and the times leave it out.");
  }
  record(run, judgement);
  if (pause_allowance() > threshold_ / 4) {
    run.notes.emplace_back(
        "A CPU quota was used up. The real times include its pauses, and the interval allows for "
        "them; raise the quota.");
  } else if (judgement.verdict == Verdict::inconclusive) {
    run.notes.emplace_back(is_settled_
                               ? "It was not settled in the time allowed; try a longer --max-time."
                               : "It was interrupted before it was settled.");
  }
  run.parameters["threshold"] = threshold_;
  run.details["paired"] = true;
  run.details["basis"] = !basis_.empty() ? basis_ : waits_ ? "real_time_ns" : "cpu_time_ns";
  run.metrics.set("pairs", pairs_.size());
  run.metrics.set("seconds", spent_.count());
  add_medians(run, "real_time_ns", pairs_, [](const Cost& cost) { return &cost.real_ns; });
  add_medians(run, "cpu_time_ns", pairs_, [](const Cost& cost) { return &cost.cpu_ns; });
  for (const auto& extra : pairs_.back().new_cost.extras) {
    const std::string& key = extra.first;
    add_medians(run, key, pairs_, [&](const Cost& cost) { return cost.extras.find(key); });
  }
  for (const double logarithm : logarithms) run.samples["ratio"].push_back(std::exp(logarithm));
}

}  // namespace weir::compare
