#include "compare/pair_series.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/median_of.hpp"

namespace weir::compare {
namespace {

constexpr std::size_t least_pairs = 3;
/// Fewer could all share a bias that only some processes have.
constexpr std::size_t first_look = 6;
/// Of a side in the first pairs: longer than a clear case needs, so that what is rare can show.
constexpr Seconds least_first_time{0.002};
constexpr Seconds most_first_time{0.05};
constexpr double first_times_in_max_time = 500;
/// Of a side in later pairs. Even the longest leave time for twenty pairs.
constexpr Seconds least_measuring_time{0.0004};
constexpr double longest_times_in_max_time = 40;
/// What moves a ratio by less than this share of the threshold hardly bears on a verdict.
constexpr double negligible_share = 0.25;
/// Of the risk that is left, at each look but the last.
constexpr double look_share = 0.1;
/// Of a look's risk, for taking the machine's outliers for one side's own.
constexpr double outlier_share = 0.2;
/// Outliers that move the mean by less than this are everyday noise, and no reason to go on.
constexpr double least_doubt = 0.02;

template <class Figure>
std::vector<double> gather(const std::vector<PairResult>& pairs, Figure figure) {
  std::vector<double> values(pairs.size());
  std::ranges::transform(pairs, values.begin(), figure);
  return values;
}

/// Sets old_KEY and new_KEY to the medians over the pairs, if each pair has the figure.
template <class Figure>
void add_medians(Run& run, std::string_view key, const std::vector<PairResult>& pairs,
                 Figure figure) {
  for (const std::size_t side : {0U, 1U}) {
    std::vector<double> values;
    for (const PairResult& pair : pairs) {
      if (const double* value = figure(pair.costs.at(side));
          value != nullptr && std::isfinite(*value))
        values.push_back(*value);
    }
    if (!values.empty()) run.metrics.set(side_key(side, key), median_of(values));
  }
}

/// The time a side that narrows the interval fastest: little if processes differ more than their
/// samples do, so that there are many of them, and much if it is the other way round or they are
/// slow to start. Nothing unless each pair tells its noise.
/// Two-stage sampling: a pair has the variance between + within ÷ time, and costs
/// overhead + 2 × time. This is where their product is least.
std::optional<Seconds> best_measuring_time(std::span<const PairResult> pairs,
                                           std::span<const double> log_ratios) {
  const double centre = median_of({log_ratios.begin(), log_ratios.end()});
  std::vector<double> squares;
  std::vector<double> noises;
  std::vector<double> measuring_times;
  std::vector<double> overheads;
  for (std::size_t at = 0; at < pairs.size(); ++at) {
    const std::optional<PairResult::Noise>& noise = pairs[at].noise;
    if (!noise) return std::nullopt;
    squares.push_back(std::pow(log_ratios[at] - centre, 2));
    noises.push_back(std::pow(noise->half_difference, 2) * noise->measuring_time.count());
    measuring_times.push_back(noise->measuring_time.count());
    overheads.push_back(std::max((pairs[at].spent - 2 * noise->measuring_time).count(), 0.0));
  }
  const double total = median_of(squares);
  if (total == 0) return std::nullopt;
  const double within = median_of(noises);
  // It is a difference of two estimates, which can come out as zero or less.
  const double least_between = total / 10;
  const double between = std::max(total - within / median_of(measuring_times), least_between);
  return Seconds{std::sqrt(within / between * median_of(overheads) / 2)};
}

}  // namespace

PairSeries::PairSeries(std::string name, double risk, const CompareOptions& options)
    : name_(std::move(name)),
      risk_(risk),
      threshold_(options.threshold),
      max_time_(options.max_time),
      measuring_time_(
          std::clamp(max_time_ / first_times_in_max_time, least_first_time, most_first_time)),
      next_look_(first_look) {}

PairRequest PairSeries::request() const { return {name_, measuring_time_}; }

void PairSeries::add(PairResult pair) {
  outcome_ = pair.outcome;
  is_settled_ =
      outcome_ != PairResult::Outcome::measured && outcome_ != PairResult::Outcome::start_over;
  if (is_settled_) notes_.clear();
  for (std::string& note : std::exchange(pair.notes, {})) {
    if (std::ranges::find(notes_, note) == notes_.end()) notes_.push_back(std::move(note));
  }
  waits_ = waits_ || pair.waits;
  basis_ = pair.basis;
  spent_ += pair.spent;
  if (outcome_ == PairResult::Outcome::start_over) {
    pairs_.clear();
    next_look_ = first_look;
  }
  if (outcome_ != PairResult::Outcome::measured) return;
  const Seconds last_pair = pair.spent;
  pairs_.push_back(std::move(pair));
  look(last_pair);
}

double PairSeries::deciding(const Cost& cost) const {
  if (!basis_.empty()) return cost.extras.at(basis_);
  return waits_ ? cost.real_ns : cost.cpu_ns;
}

std::vector<double> PairSeries::log_ratios(bool with_outliers) const {
  return gather(pairs_, [&](const PairResult& pair) {
    const double ratio =
        std::max(deciding(pair.costs[1]), least_ns) / std::max(deciding(pair.costs[0]), least_ns);
    return std::log(with_outliers ? pair.ratio_with_outliers.value_or(ratio) : ratio);
  });
}

double PairSeries::pause_allowance() const {
  return waits_ && basis_.empty()
             ? allowance_for(gather(pairs_, std::mem_fn(&PairResult::paused_share)))
             : 0;
}

Judgement PairSeries::judge_ratios(std::span<const double> log_ratios, double risk) const {
  return widened(judge_pairs(log_ratios, risk, threshold_), pause_allowance(), threshold_);
}

PairSeries::Assessment PairSeries::judge(double risk) const {
  const std::vector<double> steady = log_ratios(false);
  const std::vector<double> whole = log_ratios(true);
  if (steady == whole) return {judge_ratios(steady, risk)};

  // The machine's outliers fall on both sides alike. A body that is slow once in a while shows as
  // a difference between the two ratios, with the same sign in pair after pair.
  std::vector<double> excess(whole.size());
  std::ranges::transform(whole, steady, excess.begin(), std::minus{});
  const CostVerdict outliers =
      judge_pairs(excess, risk * outlier_share, threshold_ * negligible_share).verdict;
  const bool count = outliers == CostVerdict::slower || outliers == CostVerdict::faster;
  Assessment assessment{judge_ratios(count ? whole : steady, risk * (1 - outlier_share)), count};
  assessment.is_doubtful = assessment.judgement.verdict != CostVerdict::slower &&
                           std::abs(mean(whole) - std::log(assessment.judgement.ratio)) >
                               std::max(threshold_, least_doubt);
  return assessment;
}

double PairSeries::usual_excess() const {
  return std::log(judge_pairs(log_ratios(true), risk_, threshold_).ratio /
                  judge_pairs(log_ratios(false), risk_, threshold_).ratio);
}

PairSeries::Assessment PairSeries::judge_finally(double risk) const {
  const Assessment assessment = judge(risk);
  const CostVerdict verdict = assessment.judgement.verdict;
  const bool is_no_slower = verdict == CostVerdict::same || verdict == CostVerdict::faster;
  if (!is_no_slower || assessment.outliers_count ||
      usual_excess() <= std::max(threshold_, least_doubt))
    return assessment;
  return {judge_ratios(log_ratios(true), risk * outlier_share), true};
}

void PairSeries::look(Seconds last_pair) {
  const bool is_last = spent_ + last_pair > max_time_ && pairs_.size() >= least_pairs;
  if (pairs_.size() < next_look_ && !is_last) return;
  next_look_ = pairs_.size() + pairs_.size() / 2;
  const double risk = (risk_ - risk_spent_) * (is_last ? 1 : look_share);
  risk_spent_ += risk;
  const Assessment assessment = is_last ? judge_finally(risk) : judge(risk);
  is_settled_ = is_last || (assessment.judgement.verdict != CostVerdict::inconclusive &&
                            !assessment.is_doubtful);
  if (is_settled_) assessment_ = assessment;
  if (!is_settled_) adjust_measuring_time();
}

void PairSeries::adjust_measuring_time() {
  // Shorter pairs would no longer hold the slow iterations that these hint at.
  const std::optional<Seconds> best = std::abs(usual_excess()) > least_doubt
                                          ? std::nullopt
                                          : best_measuring_time(pairs_, log_ratios(false));
  const Seconds wanted =
      std::clamp(best.value_or(1.5 * measuring_time_), measuring_time_ / 2, 4 * measuring_time_);
  measuring_time_ =
      std::max(std::min(wanted, max_time_ / longest_times_in_max_time), least_measuring_time);
}

Run PairSeries::conclude() const {
  const ComparisonKind& keys = comparison_kind();
  Run run{.kind = std::string{keys.name}, .name = name_, .notes = notes_};
  if (!is_settled_) shared_details().cut_short.set(run, true);
  if (outcome_ == PairResult::Outcome::crashed) keys.crashed.set(run, true);
  if (outcome_ == PairResult::Outcome::failed || outcome_ == PairResult::Outcome::crashed) {
    run.status = Status::failed;
  } else if (outcome_ == PairResult::Outcome::skipped) {
    keys.skipped.set(run, true);
  } else if (pairs_.empty()) {
    run.status = Status::failed;
    run.notes = {"It was interrupted before it had been measured."};
  } else {
    add_figures(run);
  }
  return run;
}

void PairSeries::add_figures(Run& run) const {
  const auto [judgement, outliers_count, is_doubtful] =
      assessment_ ? *assessment_ : judge_finally(risk_ - risk_spent_);
  const std::vector<double> logarithms = log_ratios(outliers_count);
  if (outliers_count) {
    run.notes.emplace_back(
        "One side was slow once in a while. The ratio includes that, and the times leave it out.");
  }
  record(run, judgement);
  if (pause_allowance() > threshold_ * negligible_share) {
    run.notes.emplace_back(
        "A CPU quota was used up. The real times include its pauses, and the interval allows for "
        "them; raise the quota.");
  } else if (judgement.verdict == CostVerdict::inconclusive) {
    run.notes.emplace_back(is_settled_
                               ? "It was not settled in the time allowed; try a longer --max-time."
                               : "It was interrupted before it was settled.");
  }
  const ComparisonKind& keys = comparison_kind();
  keys.threshold.set(run, threshold_);
  keys.paired.set(run, true);
  const std::string_view time = waits_ ? keys.real_time.name : keys.cpu_time.name;
  keys.basis.set(run, basis_.empty() ? std::string{time} : basis_);
  keys.pairs.set(run, pairs_.size());
  keys.seconds.set(run, spent_);
  add_medians(run, keys.real_time.name, pairs_, [](const Cost& cost) { return &cost.real_ns; });
  add_medians(run, keys.cpu_time.name, pairs_, [](const Cost& cost) { return &cost.cpu_ns; });
  for (const auto& extra : pairs_.back().costs[1].extras) {
    const std::string& key = extra.first;
    add_medians(run, key, pairs_, [&](const Cost& cost) { return cost.extras.find(key); });
  }
  for (const double logarithm : logarithms) run.samples[keys.ratio].push_back(std::exp(logarithm));
}

}  // namespace weir::compare
