#include "compare/pair_series.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

namespace weir::compare {
namespace {

constexpr std::size_t least_pairs = 3;
/// Fewer could all share a bias that only some processes have.
constexpr std::size_t first_look = 6;
/// Of a side in a brief pair: short, since processes differ more than their slices do.
constexpr Seconds least_brief_time{0.002};
constexpr Seconds most_brief_time{0.02};
constexpr double brief_times_in_max_time = 500;

/// Noise spoils a watch now and then, and a rare cost spoils every one.
constexpr std::size_t most_watches = 3;
/// Interrupts move the ratio of a watch by about a third of this.
constexpr double least_tolerance = 0.015;
/// The machine's own speed seldom changes by more between a watch and all the pairs around it.
constexpr double most_slowing = 1.4;
/// Loops that run apart last from this to twice as long. With one length, each would hold a rare
/// cost the same whole number of times, and the interval would not show that rounding.
constexpr Seconds least_apart = 1.5 * watch_time;
/// Such a loop ends between two of those costs, and lacks half of one on average. Where they are
/// large, it holds about ten.
constexpr Seconds least_apart_for_large_costs = 6 * watch_time;

/// A ratio is far from another past this. A rare cost of 50% is still further when a single one of
/// the four that were due has come.
constexpr double far = 1.1;
/// No regression this large may pass for want of a few more pairs.
constexpr double grave = 1.5;
constexpr Seconds overtime{60};
constexpr double overtime_risk_share = 0.1;
/// The machine slows a case by less. One that is so much cheaper alone lacks what others leave.
constexpr double other_work_alone = 2;
/// What moves a ratio by less than this share of the threshold hardly bears on a verdict.
constexpr double negligible_share = 0.25;

bool is_time(std::string_view metric) {
  return metric == comparison_kind().real_time.name || metric == comparison_kind().cpu_time.name;
}

/// Sets old_KEY and new_KEY to the means over the pairs that have the figure.
template <class Figure>
void add_means(Run& run, std::string_view key, std::span<const PairResult> pairs, Figure figure) {
  for (const std::size_t side : {0U, 1U}) {
    std::vector<double> values;
    for (const PairResult& pair : pairs) {
      const double* value = figure(pair.costs.at(side));
      if (value != nullptr && std::isfinite(*value)) values.push_back(*value);
    }
    if (!values.empty()) run.metrics.set(side_key(side, key), mean(values));
  }
}

CostPart means_of(std::span<const CostPart> pairs) {
  const auto count = static_cast<double>(pairs.size());
  CostPart means{0, 0};
  for (const auto& [cost, base] : pairs)
    means = {means.cost + cost / count, means.base + base / count};
  return means;
}

/// With the sides swapped if higher is better, so that a ratio above 1 is worse.
std::vector<CostPart> as_costs(std::vector<CostPart> pairs, Better way) {
  if (way != Better::higher) return pairs;
  for (CostPart& pair : pairs) std::swap(pair.cost, pair.base);
  return pairs;
}

CostVerdict judge_gap(std::span<const CostPart> pairs, double risk, double threshold) {
  std::vector<CostPart> gaps;
  for (const CostPart& pair : pairs) gaps.push_back({pair.cost - pair.base});
  const auto [gap, margin] = mean_cost(gaps, risk);
  if (!margin) return CostVerdict::inconclusive;
  return verdict_of_gap({gap - *margin, gap + *margin}, means_of(pairs).base, threshold);
}

}  // namespace

bool may_stand_for(const Judgement& usual, const Judgement& means, double threshold) {
  if (!means.interval) return false;
  const bool fits = usual.ratio > std::max(means.interval->low, means.ratio / far) &&
                    usual.ratio < std::min(means.interval->high, means.ratio * far);
  return fits && (usual.verdict == CostVerdict::slower ||
                  (usual.verdict == CostVerdict::faster && means.interval->high <= 1 + threshold));
}

PairSeries::PairSeries(PairRequest subject, Demands demands, const CompareOptions& options)
    : subject_(std::move(subject)),
      title_(options.metrics.size() > 1 && !subject_.metric.empty()
                 ? subject_.name + ": " + subject_.metric
                 : subject_.name),
      demands_(demands),
      threshold_(options.threshold),
      least_apart_(least_apart),
      goes_by_cpu_time_(subject_.metric == comparison_kind().cpu_time.name),
      rule_(
          {std::max(least_pairs, demands.limits.least),
           std::max({first_look, demands.pairs_for_same, demands.limits.least}), options.max_time},
          demands.risk * (1 - overtime_risk_share)) {
  if (is_time(subject_.metric)) subject_.metric.clear();
  subject_.measuring_time =
      std::clamp(options.max_time / brief_times_in_max_time, least_brief_time, most_brief_time);
}

PairRequest PairSeries::request() const {
  PairRequest request = subject_;
  request.is_untouched = reach_.untouched_cpu_ns.has_value();
  request.leader = (request.pairing == Pairing::watch ? watches_ : pairs_).size() % 2;
  if (request.pairing == Pairing::watch) request.measuring_time = watch_time;
  if (request.pairing == Pairing::apart) {
    // Multiples of the golden ratio spread evenly, however few there are.
    const double share = std::fmod(static_cast<double>(pairs_.size()) * std::numbers::phi, 1);
    request.measuring_time = (1 + share) * least_apart_;
  }
  return request;
}

void PairSeries::add(PairResult pair) {
  if (pair.outcome == PairResult::Outcome::postponed) return;
  outcome_ = pair.outcome;
  is_settled_ =
      outcome_ != PairResult::Outcome::measured && outcome_ != PairResult::Outcome::start_over;
  if (is_settled_) notes_.clear();
  for (std::string& note : std::exchange(pair.notes, {})) {
    if (std::ranges::find(notes_, note) == notes_.end()) notes_.push_back(std::move(note));
  }
  waits_ = waits_ || pair.waits;
  spent_ += pair.spent;
  if (outcome_ == PairResult::Outcome::start_over) {
    rule_.spend(pair.spent);
    start_over(subject_.pairing == Pairing::apart ? Pairing::apart : Pairing::brief);
  }
  if (outcome_ != PairResult::Outcome::measured) return;
  if (subject_.pairing == Pairing::watch) return add_watch(std::move(pair));

  const PairResult& last = pairs_.emplace_back(std::move(pair));
  if (is_watched_ || watches_.empty()) {
    const std::optional<StoppingRule::Look> look =
        is_full() ? StoppingRule::Look{rule_.risk_left(), true} : rule_.add(last.spent);
    if (!look || settle_as_untouched()) return;
    if (is_watched_ || !last.is_brief) return decide(*look);
    look_ = *look;
  }
  subject_.pairing = Pairing::watch;
}

bool PairSeries::settle_as_untouched() {
  if (!reach_.untouched_cpu_ns) return false;
  const auto cpu_ns = [](const PairResult& pair) { return pair.costs[0].cpu_ns; };
  if (cpu_ns(std::ranges::min(pairs_, {}, cpu_ns)) > other_work_alone * *reach_.untouched_cpu_ns) {
    reach_ = {.doubt = "it does less work alone than after the other cases"};
    return false;
  }
  finding_ = judge(rule_.risk_left());
  CostVerdict& verdict = finding_->judgement.verdict;
  const bool has_shifted = verdict == CostVerdict::slower || verdict == CostVerdict::faster;
  verdict = has_shifted ? CostVerdict::layout : CostVerdict::same;
  return is_settled_ = true;
}

void PairSeries::start_over(Pairing pairing) {
  pairs_.clear();
  watches_.clear();
  rule_.start_over();
  subject_.pairing = pairing;
  is_watched_ = pairing == Pairing::apart;
}

void PairSeries::add_watch(PairResult watch) {
  watches_.push_back(std::move(watch));
  // Before another watch too, in case the machine's speed has changed.
  subject_.pairing = Pairing::brief;
  is_watched_ = watches_agree();
  if (is_watched_) {
    decide(look_);
  } else if (watches_.size() == most_watches) {
    notes_.emplace_back("Long loops showed costs that brief ones miss, so they were measured.");
    least_apart_ = watch_gap() > std::log(far) ? least_apart_for_large_costs : least_apart;
    start_over(Pairing::apart);
    // With the watches against it, a case must not pass on three noisy pairs.
    rule_ = StoppingRule({first_look, first_look, rule_.time_left()}, rule_.risk_left());
  }
}

std::vector<CostPart> PairSeries::watch_figures() const {
  std::vector<CostPart> watched;
  const auto time = goes_by_cpu_time_ ? &Cost::cpu_ns : &Cost::real_ns;
  for (const PairResult& one : watches_)
    watched.push_back({one.costs[1].*time, one.costs[0].*time});
  return watched;
}

double PairSeries::watch_gap() const {
  const CostPart all = means_of(watch_figures());
  const double usual = judge_usual(figures(true), look_.risk, threshold_).ratio;
  return std::abs(std::log(all.cost / all.base / usual));
}

bool PairSeries::watches_agree() const {
  const std::vector<CostPart> brief = figures(true);
  std::vector<double> logarithms;
  for (const CostPart& pair : brief) logarithms.push_back(std::log(pair.cost / pair.base));
  const double tolerance =
      std::clamp(2 * standard_deviation(logarithms), least_tolerance, std::log(far));

  const std::vector<CostPart> watched = watch_figures();
  const CostPart all = means_of(watched);
  const double ratio = all.cost / all.base;
  // However noisy they are, they have nothing to add to a regression whose interval holds them.
  const Judgement held = judge(look_.risk).judgement;
  const bool confirm = held.verdict == CostVerdict::slower && held.interval &&
                       held.interval->low <= ratio && ratio <= held.interval->high;
  // A cost that both sides have leaves the ratio alone, but belongs in their times.
  const double slowing = std::ranges::min(watched, {}, &CostPart::base).base /
                         std::ranges::max(brief, {}, &CostPart::base).base;
  return (confirm || watch_gap() <= tolerance) && slowing <= most_slowing;
}

void PairSeries::decide(const StoppingRule::Look& look) {
  const Finding finding = judge(look.risk);
  const bool goes_on = !is_full() && needs_overtime(finding) && pairs_.back().objection.empty();
  if (goes_on && look.is_last && !is_in_overtime_ && pairs_.back().spent < overtime) {
    is_in_overtime_ = true;
    rule_ = StoppingRule({.first_look = pairs_.size() / 2, .time = overtime},
                         demands_.risk * overtime_risk_share);
    return;
  }
  is_settled_ = look.is_last || finding.judgement.verdict != CostVerdict::inconclusive ||
                (is_in_overtime_ && !goes_on);
  if (is_settled_) finding_ = finding;
}

std::string PairSeries::basis() const {
  if (!pairs_.back().basis.empty()) return pairs_.back().basis;
  const ComparisonKind& keys = comparison_kind();
  return std::string{waits_ && !goes_by_cpu_time_ ? keys.real_time.name : keys.cpu_time.name};
}

std::vector<CostPart> PairSeries::figures(bool steady) const {
  const std::string key = basis();
  const bool is_real = key == comparison_kind().real_time.name;
  std::vector<CostPart> parts;
  for (const PairResult& pair : pairs_) {
    const auto figure = [&](std::size_t side) {
      const Cost& cost = pair.costs.at(side);
      if (!pair.basis.empty()) return cost.extras.at(pair.basis);
      const bool is_steady = steady && pair.steady_ns && (is_real || !pair.waits);
      const double time = is_real ? cost.real_ns : cost.cpu_ns;
      return std::max(is_steady ? pair.steady_ns->at(side) : time, least_ns);
    };
    parts.push_back({figure(1), figure(0)});
  }
  return parts;
}

double PairSeries::pause_allowance() const {
  if (basis() != comparison_kind().real_time.name) return 0;
  std::vector<CostPart> pauses;
  for (const PairResult& pair : pairs_) {
    pauses.push_back({pair.paused_share * pair.spent.count(), pair.spent.count()});
  }
  const CostPart all = means_of(pauses);
  return all.cost > 0 ? allowance_for(all.cost / all.base) : 0;
}

PairSeries::Finding PairSeries::judge_figures(double risk) const {
  const std::vector<CostPart> all = as_costs(figures(false), pairs_.back().way);
  if (std::ranges::any_of(all,
                          [](const CostPart& one) { return std::min(one.cost, one.base) <= 0; })) {
    return {.judgement = {.verdict = judge_gap(all, risk, threshold_)}, .has_ratio = false};
  }
  const double allowance = pause_allowance();
  const Judgement means = widened(judge_means(all, risk / 2, threshold_), allowance, threshold_);
  // Loops run apart for the sake of rare costs, which the usual pair would leave out.
  if (means.verdict != CostVerdict::inconclusive || subject_.pairing == Pairing::apart)
    return {means};
  // Interrupts hide 1% in the means for a second, and the usual pair shows it in a tenth of that.
  const std::vector<CostPart> steady = as_costs(figures(true), pairs_.back().way);
  const Judgement usual = widened(judge_usual(steady, risk / 2, threshold_), allowance, threshold_);
  if (!may_stand_for(usual, means, threshold_)) return {means};
  return {.judgement = usual, .is_usual = true};
}

PairSeries::Finding PairSeries::judge(double risk) const {
  Finding finding = judge_figures(risk);
  const bool has_seen_enough =
      pairs_.size() >= demands_.pairs_for_same && (is_watched_ || !pairs_.back().is_brief);
  if (finding.judgement.verdict == CostVerdict::same && !has_seen_enough) {
    finding.judgement.verdict = CostVerdict::inconclusive;
  }
  return finding;
}

bool PairSeries::is_unsettled_past(const Finding& finding, double factor) const {
  if (!finding.has_ratio || finding.judgement.verdict != CostVerdict::inconclusive) return false;
  // The machine's stalls fall on the old side too, and a rare cost of the new one does not.
  std::vector<CostPart> old_side;
  for (const CostPart& pair : figures(false)) old_side.push_back({pair.base});
  const auto [cost, margin] = mean_cost(old_side, suite_risk);
  const double noise = (1 + margin.value_or(0) / cost) * std::exp(pause_allowance());
  return finding.judgement.ratio > factor * (1 + threshold_) * noise;
}

bool PairSeries::needs_overtime(const Finding& finding) const {
  const bool may_be_grave = finding.judgement.interval.value_or(Interval{}).high > grave;
  return is_unsettled_past(finding, may_be_grave ? 1 : far);
}

Run PairSeries::conclude() const {
  const ComparisonKind& keys = comparison_kind();
  Run run{.kind = std::string{keys.name}, .name = title_, .notes = notes_};
  if (!is_settled_) shared_details().cut_short.set(run, true);
  if (outcome_ == PairResult::Outcome::crashed) keys.crashed.set(run, true);
  if (outcome_ == PairResult::Outcome::failed || outcome_ == PairResult::Outcome::crashed) {
    run.status = Status::failed;
  } else if (is_skipped()) {
    keys.skipped.set(run, true);
  } else if (pairs_.empty()) {
    keys.verdict.set(run, CostVerdict::inconclusive);
    run.notes = {"It was interrupted before it had been measured."};
  } else if (!pairs_.back().objection.empty()) {
    run.status = Status::failed;
    run.notes = {pairs_.back().objection};
  } else {
    add_figures(run);
  }
  return run;
}

std::string PairSeries::why_unsettled() const {
  if (!finding_) return "It was interrupted before it was settled.";
  if (is_full()) return "It was not settled in the runs allowed.";
  if (is_unsettled_past(*finding_, far)) {
    return "It was not settled, but its mean stayed far past the threshold, which fails the gate. "
           "A longer --max-time may settle it.";
  }
  if (pairs_.size() >= demands_.pairs_for_same) {
    return "It was not settled in the time allowed; try a longer --max-time.";
  }
  return fmt::format(
      "It takes {} runs a side to rule out a rare slow one; try a longer --max-time.",
      demands_.pairs_for_same);
}

void PairSeries::add_figures(Run& run) const {
  const ComparisonKind& keys = comparison_kind();
  const Finding finding = finding_ ? *finding_ : judge(rule_.risk_left());
  finding.has_ratio ? record(run, finding.judgement) : record_gap(run, finding.judgement.verdict);
  if (finding_ && is_unsettled_past(finding, far)) keys.far_past.set(run, true);
  if (finding_ && reach_.untouched_cpu_ns) {
    keys.untouched.set(run, true);
    run.notes.emplace_back(
        "It does the same work on the same data in both, so it was measured only briefly. A shift "
        "comes from where the code lies.");
  } else if (finding.judgement.verdict == CostVerdict::slower && !reach_.doubt.empty()) {
    run.notes.push_back(fmt::format("Code layout could not be ruled out, since {}.", reach_.doubt));
  }
  if (finding.is_usual && !keys.untouched.of(run)) {
    run.notes.emplace_back(
        "It was settled early, by the usual pair and without the outliers. The means agree.");
  }
  if (finding.judgement.verdict == CostVerdict::inconclusive) run.notes.push_back(why_unsettled());
  if (pause_allowance() > threshold_ * negligible_share) {
    run.notes.emplace_back(
        "A CPU quota was used up. The real times include its pauses, and the interval allows for "
        "them; raise the quota.");
  }
  keys.threshold.set(run, threshold_);
  keys.paired.set(run, true);
  keys.basis.set(run, basis());
  keys.pairs.set(run, pairs_.size());
  keys.seconds.set(run, spent_);
  if (subject_.metric.empty()) {
    add_means(run, keys.real_time.name, pairs_, [](const Cost& cost) { return &cost.real_ns; });
    add_means(run, keys.cpu_time.name, pairs_, [](const Cost& cost) { return &cost.cpu_ns; });
  }
  for (const auto& extra : pairs_.back().costs[1].extras) {
    const std::string& key = extra.first;
    add_means(run, key, pairs_, [&](const Cost& cost) { return cost.extras.find(key); });
  }
  const std::vector<CostPart> parts = figures(finding.is_usual);
  const Better way = pairs_.back().way;
  run.metrics.set(side_key(0, basis()), means_of(parts).base, way);
  run.metrics.set(side_key(1, basis()), means_of(parts).cost, way);
  if (!finding.has_ratio) return;
  for (const auto& [cost, base] : as_costs(parts, way))
    run.samples[keys.ratio].push_back(cost / base);
}

}  // namespace weir::compare
