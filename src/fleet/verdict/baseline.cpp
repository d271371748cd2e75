#include "fleet/verdict/baseline.hpp"

#include <algorithm>

#include "core/median_of.hpp"

namespace weir::fleet::verdict {
namespace {

constexpr std::array compared{slow, loss, retransmissions, tail};

/// Percentages well below these count as none. TCP loses a little in finding its rate.
constexpr double loss_floor = 0.02;
constexpr double retransmission_floor = 0.1;
/// With fewer round trips, a few stalls decide the 99th percentile.
constexpr double fewest_for_a_tail = 1000;
/// A score that no slowness reaches.
constexpr float beyond_compare = 1e6;

double floor_of(Symptom symptom) { return symptom == loss ? loss_floor : retransmission_floor; }

/// The least ratios that matter.
constexpr double paced_ratio = 1 / 0.95;
constexpr double rate_ratio = 1 / 0.9;
constexpr double round_trip_ratio = 1.3;
constexpr double other_ratio = 3;
/// Waking a thread took 30 µs more on another core than on the same one, for a whole job. With this
/// added to every round trip, a difference must be 60 µs.
constexpr double waking_ns = 200e3;
/// If one pair in so many holds the asked rate then it can be held, however many do not.
constexpr std::ptrdiff_t pairs_for_each_holding = 10;
/// What rounding leaves of a percentage of 0, after its logarithm is undone.
constexpr double rounding_percent = 1e-6;

/// A paced sender that was kept off its core falls short by that, which is not the network's doing.
double share_awake(const PairRow& row) {
  constexpr double most_forgiven = 0.25;
  const double stalled = row[PairFigure::sender_stall] * 1e-9 / row[PairFigure::seconds];
  return stalled > 0 ? 1 - std::min(stalled, most_forgiven) : 1;
}

}  // namespace

Baseline::Baseline(const PairTable& table, const PairGrid& grid, Conditions conditions)
    : table_(&table), grid_(&grid), conditions_(conditions), is_latency_(table.is_latency()) {
  for (const Symptom symptom : compared) {
    std::optional<Tiers> tiers = tiers_of(symptom);
    if (!tiers) continue;
    std::vector<Limits> limits;
    for (const CostLevel& level : tiers->levels()) {
      const double host = level.margin(2 * grid.host_count());
      limits.push_back({level.centre, std::max(level.margin(grid.pattern_size()), host), host});
    }
    signals_[symptom] = SymptomLimits{std::move(*tiers), limits, limits};
  }
}

double Baseline::percent_of_one(const PairRow& row, Symptom symptom) const {
  if (symptom == loss || is_latency_) return 100 / row[PairFigure::sent_packets];
  // The segments that were sent are not counted, so they are taken to have been full.
  return 100 * conditions_.mtu / row[PairFigure::sent_bytes];
}

double Baseline::waking_time() const { return conditions_.wakes ? waking_ns : 0; }

double Baseline::cost_of(const PairRow& row, Symptom symptom) const {
  const double figure = row.figure_of(symptom);
  if (row.is_dead() || !(figure >= 0 && figure < absurd_figure)) return NAN;
  if (symptom == slow && is_latency_) return std::log(figure + waking_time());
  if (symptom == slow) {
    const double asked = conditions_.rate.value_or(0);
    return -std::log(std::max(figure, std::min(figure / share_awake(row), asked)));
  }
  if (symptom == tail) {
    const bool is_known = figure > 0 && row[PairFigure::sent_packets] >= fewest_for_a_tail;
    return is_known ? std::log(figure) : double{NAN};
  }
  // One packet is no evidence, however few were sent.
  const double count = row[symptom == loss ? PairFigure::lost_packets : PairFigure::retransmitted];
  const double percent = count > 1 ? (count - 1) * percent_of_one(row, symptom) : 0;
  return percent >= 0 ? std::log(std::min(percent, 100.0) + floor_of(symptom)) : double{NAN};
}

double Baseline::usual(const PairRow& row, Symptom symptom) const {
  const std::optional<SymptomLimits>& signal = signals_[symptom];
  if (!signal) return NAN;
  const double centre = limits_of(row, *signal, row.pass > 0).centre;
  if (symptom == slow && is_latency_) return std::exp(centre) - waking_time();
  if (symptom == slow || symptom == tail) return std::exp(is_latency_ ? centre : -centre);
  const double percent = std::exp(centre) - floor_of(symptom);
  if (percent < rounding_percent) return 0;
  return symptom == loss ? percent : std::round(percent / percent_of_one(row, symptom));
}

std::optional<Tiers> Baseline::tiers_of(Symptom symptom) const {
  std::vector<float> costs(grid_->pattern_size());
  for (Index at = 0; at < costs.size(); ++at) {
    costs[at] = static_cast<float>(cost_of(table_->rows()[grid_->cells()[at].row], symptom));
  }
  if (std::ranges::all_of(costs, [](float cost) { return std::isnan(cost); })) return std::nullopt;
  if (symptom != slow) return Tiers{*grid_, costs, std::log(other_ratio)};
  if (is_latency_) return Tiers{*grid_, costs, std::log(round_trip_ratio)};
  if (conditions_.rate > 0) {
    const CostLevel asked{-std::log(conditions_.rate.value_or(1)), 0, std::log(paced_ratio)};
    const auto holds = [&](float cost) { return cost < asked.centre + asked.effect / 2; };
    if (pairs_for_each_holding * std::ranges::count_if(costs, holds) >= std::ssize(costs))
      return Tiers{asked};
  }
  return Tiers{*grid_, costs, std::log(rate_ratio)};
}

const Baseline::Limits& Baseline::limits_of(const PairRow& row, const SymptomLimits& signal,
                                            bool in_checks) const {
  const std::size_t tier = signal.tiers.tier_of(row.sender, row.receiver);
  return (in_checks ? signal.in_checks : signal.in_pattern)[tier];
}

void Baseline::calibrate_checks(const std::vector<const PairRow*>& controls) {
  for (const Symptom symptom : compared) {
    std::optional<SymptomLimits>& signal = signals_[symptom];
    if (!signal) continue;
    signal->in_checks = signal->in_pattern;
    std::vector<double> costs;
    std::vector<double> shifts;
    for (const PairRow* row : controls) {
      const double cost = cost_of(*row, symptom);
      if (std::isnan(cost)) continue;
      costs.push_back(cost);
      shifts.push_back(cost - limits_of(*row, *signal, false).centre);
    }
    if (costs.empty()) continue;
    const double shift = median_of(shifts);
    const CostLevel alone = level_of(costs, signal->tiers.levels().front().effect);
    for (Limits& limits : signal->in_checks) {
      if (conditions_.is_incast) {
        limits = {median_of(costs), alone.margin(1), alone.margin(1)};
      } else if (shift > 0 || shift < -limits.host / 2) {
        // A tier that was already as good as the controls are now had nothing to gain.
        limits.centre = std::max(limits.centre + shift, std::min(limits.centre, median_of(costs)));
      }
    }
  }
}

RunScore Baseline::score_of(Index place) const {
  const PairRow& row = table_->rows()[place];
  if (row.is_dead()) return {beyond_compare, beyond_compare, 1 << failed, place};
  if (row[PairFigure::corrupt_bytes] > 0)
    return {beyond_compare, beyond_compare, 1 << corruption, place};
  RunScore score{.row = place};
  std::array<float, symptom_count> by_symptom{};
  for (const Symptom symptom : compared) {
    const std::optional<SymptomLimits>& signal = signals_[symptom];
    if (!signal) continue;
    const Limits& limits = limits_of(row, *signal, row.pass > 0);
    const double excess = cost_of(row, symptom) - limits.centre;
    if (!(excess > 0)) continue;
    by_symptom[symptom] = static_cast<float>(excess / limits.host);
    score.as_host = std::max(score.as_host, by_symptom[symptom]);
    score.as_link = std::max(score.as_link, static_cast<float>(excess / limits.link));
  }
  for (const Symptom symptom : compared) {
    if (by_symptom[symptom] > 0 && by_symptom[symptom] >= std::min(score.as_host, 1.0F)) {
      score.symptoms |= static_cast<std::uint8_t>(1 << symptom);
    }
  }
  return score;
}

}  // namespace weir::fleet::verdict
