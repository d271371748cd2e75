#include "micro/engine/visits.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "micro/engine/conclusion.hpp"
#include "micro/engine/estimate.hpp"
#include "micro/kind/keys.hpp"
#include "micro/kind/rates.hpp"

namespace weir::micro {
namespace {

constexpr std::size_t least_processes = least_visits + 1;
constexpr std::size_t processes_at_first_look = 5;
/// More hardly help, as all share the machine's mood of that minute.
constexpr std::size_t usual_most_processes = 10;
/// Layout and moods seldom move a mean this far. A case that needs what ran before it does.
constexpr double other_work = 1.5;

}  // namespace

VisitSeries::VisitSeries(const Run& first, const VisitPlan& plan, const Goal& goal,
                         std::optional<std::uint64_t> processes)
    : plan_(plan),
      precision_(goal.wanted_precision()),
      mood_(goal.mood()),
      stretch_(goal.stretched_time() - goal.usual_time()),
      is_count_given_(processes.has_value()),
      most_processes_(processes.value_or(goal.precision ? most_processes : usual_most_processes)),
      rule_({processes.value_or(least_processes), processes.value_or(processes_at_first_look),
             plan.allowance},
            interval_risk) {
  add(first, {});
}

bool VisitSeries::is_affordable(Seconds overhead) const {
  return is_count_given_ || least_visits * (plan_.cost + overhead) <= plan_.allowance + stretch_;
}

bool VisitSeries::has_enough() const {
  return real_.size() >= std::min(least_processes, most_processes_);
}

void VisitSeries::add(const Run& run, Seconds cost) {
  const MicroKind& keys = micro_kind();
  real_.push_back({keys.real_time.of(run).value_or(0)});
  cpu_ns_ += keys.cpu_time.of(run).value_or(0);
  with_lost_ns_ += keys.with_outliers.of(run).value_or(0);
  seconds_ += keys.seconds.of(run).value_or(0);

  const bool has_most = real_.size() == most_processes_;
  const auto look = has_most ? StoppingRule::Look{rule_.risk_left(), true} : rule_.add(cost);
  is_settled_ = look && (look->is_last || is_precise_at(look->risk));
  if (look && is_settled_) risk_ = look->risk;
}

bool VisitSeries::is_precise_at(double risk) const {
  const auto [time, margin] = mean_cost(real_, risk);
  return margin && is_precise(time, *margin, plan_.doubt_ns, precision_);
}

bool VisitSeries::note_other_work(Run& run, double risk) const {
  const double first = real_.front().cost;
  const auto [later, margin] = mean_cost(std::span{real_}.subspan(1), risk);
  const double gap = std::abs(first - later) - 2 * plan_.doubt_ns;
  if (gap <= std::max((other_work - 1) * std::min(first, later), margin.value_or(0))) return false;
  const MicroKind& keys = micro_kind();
  const double low = keys.real_time_low.of(run).value_or(first);
  const double high = keys.real_time_high.of(run).value_or(first);
  keys.real_time_low.set(run, Nanoseconds{std::min(low, later)});
  keys.real_time_high.set(run, Nanoseconds{std::max(high, later)});
  keys.stopped_by.set(run, StopReason::time_limit);
  run.notes.push_back(fmt::format(
      "In fresh processes it took {}, so it may depend on what ran before it. The figure is the "
      "first process's, and the interval holds both.",
      to_string(Seconds{Nanoseconds{later}})));
  return true;
}

void VisitSeries::restate(Run& run) const {
  const MicroKind& keys = micro_kind();
  const double risk = risk_.value_or(rule_.risk_left());
  keys.processes.set(run, real_.size());
  keys.interval_covers.set(run, fmt::format("{} processes", real_.size()));
  keys.seconds.set(run, Seconds{seconds_});
  for (const CostPart& part : real_) run.samples[keys.process_times].push_back(part.cost);
  if (note_other_work(run, risk)) return;

  const auto [time, margin] = mean_cost(real_, risk);
  const auto count = static_cast<double>(real_.size());
  restate_times(run, time, cpu_ns_ / count);
  keys.with_outliers.set(run, Nanoseconds{std::max(with_lost_ns_ / count, time)});
  set_interval(run, time, margin.value_or(0) + plan_.doubt_ns, mood_);
  const auto ending = keys.stopped_by.of(run);
  if (ending != StopReason::iterations && ending != StopReason::min_time) {
    keys.stopped_by.set(run, is_precise_at(risk) ? StopReason::precision : StopReason::time_limit);
  }
}

}  // namespace weir::micro
