#include "compare/evidence.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <weir/units.hpp>

namespace weir::compare {
namespace {

constexpr std::size_t least_pairs = 3;
/// Fewer could all share a bias that only some processes have.
constexpr std::size_t first_look = 6;
constexpr Seconds least_effort{0.002};
/// A time that is lost in the clock's own cost can come out as zero or less.
constexpr double least_ns = 0.01;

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
      if (const double* value = figure(pair.*cost)) values.push_back(*value);
    }
    std::ranges::sort(values);
    if (!values.empty()) run.metrics.set(side + key, median(values));
  }
}

}  // namespace

Evidence::Evidence(std::string name, double risk, const CompareOptions& options)
    : name_(std::move(name)),
      risk_(risk),
      threshold_(options.threshold),
      max_time_(options.max_time),
      effort_(least_effort),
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
  // An unclear case gets longer pairs as well as more, so less of its time goes to start-up.
  effort_ = std::max(least_effort, spent_ / 80);
}

double Evidence::deciding(const Cost& cost) const {
  if (!basis_.empty()) return cost.extras.at(basis_);
  return waits_ ? cost.real_ns : cost.cpu_ns;
}

std::vector<double> Evidence::log_ratios() const {
  return gather(pairs_, [this](const Pair& pair) {
    return std::log(std::max(deciding(pair.new_cost), least_ns) /
                    std::max(deciding(pair.old_cost), least_ns));
  });
}

void Evidence::look(Seconds last_pair) {
  const bool is_last = spent_ + last_pair > max_time_ && pairs_.size() >= least_pairs;
  if (pairs_.size() < next_look_ && !is_last) return;
  next_look_ = pairs_.size() + pairs_.size() / 2;
  const double risk = (risk_ - risk_spent_) * (is_last ? 1 : 0.15);
  risk_spent_ += risk;
  const Judgement judgement = judge_pairs(log_ratios(), risk, threshold_);
  is_settled_ = is_last || judgement.verdict != Verdict::inconclusive;
  if (is_settled_) judgement_ = judgement;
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
  const std::vector<double> logarithms = log_ratios();
  const Judgement judgement =
      judgement_ ? *judgement_ : judge_pairs(logarithms, risk_ - risk_spent_, threshold_);
  record(run, judgement);
  if (judgement.verdict == Verdict::inconclusive) {
    run.notes.push_back(
        is_settled_ ? fmt::format("{} pairs in {} did not settle it; try a longer --max-time.",
                                  pairs_.size(), weir::to_string(spent_))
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
