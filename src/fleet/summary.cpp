#include "fleet/summary.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include <weir/fleet_verdict.hpp>
#include <weir/statistics.hpp>

#include "core/median_of.hpp"
#include "fleet/verdict/verdict.hpp"
#include "report/model/quantity.hpp"

namespace weir {
namespace fleet {
namespace {

using report::counted;

/// An incast's total that is further below the sum of its rates would look like a mistake.
constexpr double noted_share_of_sum = 0.95;

/// A fifth of a histogram's own error.
constexpr double scale_step = 1e-4;
/// The merged histogram counts hundredths of a nanosecond, so that converting adds no rounding.
constexpr double merged_scale = 0.01;

struct RunCounts {
  std::size_t runs = 0;
  std::size_t failed = 0;
  std::size_t invalid = 0;
  std::size_t rounds = 0;
  const PairRow* first_unsound = nullptr;
};

RunCounts add_counts(Metrics& metrics, const PairTable& pairs) {
  RunCounts counts;
  for (const PairRow& row : pairs.rows()) {
    if (row.pass > 0) continue;
    ++counts.runs;
    counts.rounds = std::max(counts.rounds, std::size_t{row.round} + 1);
    if (row.status == Status::valid) continue;
    ++(row.status == Status::failed ? counts.failed : counts.invalid);
    if (counts.first_unsound == nullptr) counts.first_unsound = &row;
  }
  const FleetKind& keys = fleet_kind();
  keys.host_count.set(metrics, pairs.hosts().size());
  keys.rounds.set(metrics, counts.rounds);
  keys.runs.set(metrics, counts.runs);
  keys.failed_runs.set(metrics, counts.failed);
  keys.invalid_runs.set(metrics, counts.invalid);
  keys.second_runs.set(metrics, pairs.rows().size() - counts.runs);
  return counts;
}

void add_totals(Metrics& metrics, const PairTable& pairs) {
  const auto add = [&](const Metric<std::int64_t>& key, PairFigure figure) {
    std::optional<double> total;
    for (const PairRow& row : pairs.rows()) {
      if (row.pass == 0 && row[figure] >= 0) total = total.value_or(0) + row[figure];
    }
    if (total) key.set(metrics, std::llround(std::min(*total, absurd_figure)));
    return key.of(metrics);
  };
  const FleetKind& keys = fleet_kind();
  const auto sent = add(keys.sent_packets, PairFigure::sent_packets);
  add(keys.received_packets, PairFigure::received_packets);
  const auto lost = add(keys.lost_packets, PairFigure::lost_packets);
  add(keys.retransmits, PairFigure::retransmitted);
  if (sent && lost) keys.lost_percent.set(metrics, 100 * *lost / *sent);
}

void add_spread(Metrics& metrics, const PairTable& pairs) {
  std::vector<double> figures;
  for (const PairRow& row : pairs.rows()) {
    if (row.pass == 0 && !row.is_dead()) figures.push_back(row.main_figure());
  }
  if (figures.empty()) return;
  std::ranges::sort(figures);
  const PairSpreadMetrics& keys =
      pairs.is_latency() ? fleet_kind().pair_rtt : fleet_kind().pair_rate;
  keys.median.set(metrics, median(figures));
  keys.min.set(metrics, figures.front());
  keys.max.set(metrics, figures.back());
}

/// What runs that began together carried, over the longest of them. Their rates do not add up: one
/// that outlasts the others has the link to itself at its end.
double rate_together(const std::vector<const PairRow*>& rows, const auto& rate_of) {
  double longest = 0;
  for (const PairRow* row : rows) longest = std::fmax(longest, (*row)[PairFigure::seconds]);
  double total = 0;
  for (const PairRow* row : rows) {
    total += rate_of(row) * std::fmin((*row)[PairFigure::seconds] / longest, 1.0);
  }
  return total;
}

/// Of those that sent to one host at once or, where one sent to all, of its receivers.
void add_fairness(Run& summary, const PairTable& pairs) {
  std::map<std::uint32_t, std::vector<const PairRow*>> by_sender;
  std::map<std::uint32_t, std::vector<const PairRow*>> by_receiver;
  for (const PairRow& row : pairs.rows()) {
    if (row.pass > 0 || row.status == Status::failed) continue;
    by_sender[row.sender].push_back(&row);
    by_receiver[row.receiver].push_back(&row);
  }
  if (by_sender.empty()) return;
  const auto size_of = [](const auto& entry) { return entry.second.size(); };
  const auto& inward = std::ranges::max_element(by_receiver, {}, size_of)->second;
  const auto& outward = std::ranges::max_element(by_sender, {}, size_of)->second;
  const bool is_inward = inward.size() >= outward.size();
  const std::vector<const PairRow*>& rows = is_inward ? inward : outward;
  const auto share_of = [&](const PairRow* row) {
    const double rate = pairs.is_latency()
                            ? (*row)[PairFigure::received_packets] / (*row)[PairFigure::seconds]
                            : (*row)[PairFigure::bit_rate];
    return std::isfinite(rate) ? rate : 0;
  };
  double total = 0;
  double squares = 0;
  for (const PairRow* row : rows) {
    total += share_of(row);
    squares += share_of(row) * share_of(row);
  }
  const FleetKind& keys = fleet_kind();
  if (!(total > 0)) return keys.fairness_index.set_absent(summary, "nothing arrived");
  const double index = std::min(total * total / (static_cast<double>(rows.size()) * squares), 1.0);
  const IncastMetrics& rates = pairs.is_latency() ? keys.incast_replies : keys.incast_bits;
  const auto [slowest, fastest] = std::ranges::minmax(rows, {}, share_of);
  const double together = rate_together(rows, share_of);
  rates.total.set(summary, together);
  keys.fairness_index.set(summary, index);
  rates.slowest.set(summary, share_of(slowest));
  rates.fastest.set(summary, share_of(fastest));
  const auto name_of = [&](const PairRow* row) {
    return pairs.hosts()[is_inward ? row->sender : row->receiver];
  };
  const auto rate = [&](double value) { return report::format(value, rates.total.unit); };
  const std::string& hub = pairs.hosts()[is_inward ? slowest->receiver : slowest->sender];
  Fields stored;
  keys.shares.slowest.set(stored, name_of(slowest));
  keys.shares.fastest.set(stored, name_of(fastest));
  keys.shares.text.set(
      stored, fmt::format("Jain's index is {:.3f} (1 is equal shares) among {} {}, with {} in all. "
                          "The slowest is {} at {}, and the fastest {} at {}.",
                          index, counted(rows.size(), is_inward ? "sender" : "receiver"),
                          (is_inward ? "to " : "from ") + hub, rate(together), name_of(slowest),
                          rate(share_of(slowest)), name_of(fastest), rate(share_of(fastest))));
  keys.fairness.set(summary, std::move(stored));
  if (together < noted_share_of_sum * total) {
    summary.notes.emplace_back(
        "Some runs took longer than others. The total is over the longest, so it is less than the "
        "sum of their rates.");
  }
  summary.notes.push_back(hub + " is in every pair, so it has no peer to be compared with.");
}

/// Some bad pairs are the verdict's business. If most are, the figures are not the fleet's.
void judge_status(Run& summary, const PairTable& pairs, const RunCounts& counts) {
  const std::size_t unsound = counts.failed + counts.invalid;
  if (counts.runs == 0) invalidate(summary, "No round was finished.");
  if (unsound == 0) return;
  std::string reason =
      fmt::format("{} of {} {}, such as {}: {}", format_count(unsound), counted(counts.runs, "run"),
                  counts.invalid == 0 ? "failed" : "are not valid",
                  pairs.name_of(*counts.first_unsound), pairs.note_of(*counts.first_unsound));
  if (2 * unsound > counts.runs) {
    invalidate(summary, std::move(reason));
  } else if (counts.invalid > 0) {
    // Their figures stand among the others'.
    summary.notes.push_back(std::move(reason));
  }
  if (counts.failed == counts.runs) summary.status = Status::failed;
}

}  // namespace

verdict::Conditions conditions_of(const Run& summary) {
  const FleetKind& keys = fleet_kind();
  const link::LatencyKind& pair = link::latency_kind();
  verdict::Conditions conditions{.rate = pair.bit_rate.of(summary),
                                 .is_incast = keys.pattern.of(summary) == Pattern::incast,
                                 .wakes = keys.ends_sleep.of(summary)};
  const auto has = [&](const link::LoadKeys& load) {
    return std::ranges::any_of(summary.parameters, [&](const auto& entry) {
      return entry.first.starts_with(load.prefix);
    });
  };
  conditions.is_loaded = has(pair.load) != has(pair.reverse_load);
  std::vector<double> mtus;
  for (const Node& host : keys.hosts.of(summary)) {
    if (const auto mtu = host[keys.host.mtu].number()) mtus.push_back(*mtu);
  }
  if (!mtus.empty()) conditions.mtu = median_of(std::move(mtus));
  return conditions;
}

void conclude(Run& summary, const verdict::CellScores& scores) {
  const PairTable& pairs = scores.table();
  const RunCounts counts = add_counts(summary.metrics, pairs);
  add_spread(summary.metrics, pairs);
  add_totals(summary.metrics, pairs);
  if (conditions_of(summary).is_incast) add_fairness(summary, pairs);
  verdict::write_verdict(summary, scores, verdict::confirm_suspects(scores));
  judge_status(summary, pairs, counts);
}

void MergedRoundTrips::add(const Distribution& round_trips) {
  const auto& [histogram, scale] = round_trips;
  if (histogram.count() == 0 || !(scale > 0)) return;
  Distribution& merged = by_scale_[std::llround(std::log(scale) / scale_step)];
  if (merged.histogram.count() == 0) merged.scale = scale;
  merged.histogram.merge(histogram);
  sum_ns_ += histogram.mean() * static_cast<double>(histogram.count()) * scale;
  min_ns_ = std::min(min_ns_, static_cast<double>(histogram.min()) * scale);
  max_ns_ = std::max(max_ns_, static_cast<double>(histogram.max()) * scale);
}

void MergedRoundTrips::put_into(Run& summary) const {
  if (by_scale_.empty()) return;
  Histogram all;
  for (const auto& [step, part] : by_scale_) {
    for (const auto& [value, count] : part.histogram.buckets()) {
      const double time = std::clamp(static_cast<double>(value) * part.scale, min_ns_, max_ns_);
      all.record(std::llround(time / merged_scale), count);
    }
  }
  const auto set = [&](const Metric<double>& key, double time) {
    key.set(summary, std::round(time * 1000) / 1000);
  };
  const link::RoundTripMetrics& keys = fleet_kind().rtt;
  for (const link::RankMetric* key : keys.ranks) {
    const double time = static_cast<double>(all.percentile(key->rank.percent)) * merged_scale;
    set(*key, key == &keys.min   ? min_ns_
              : key == &keys.max ? max_ns_
                                 : std::clamp(time, min_ns_, max_ns_));
  }
  set(keys.mean, sum_ns_ / static_cast<double>(all.count()));
  summary.distributions[keys.samples_key] = {std::move(all), merged_scale};
}

}  // namespace fleet

void judge_unfinished_fleets(Result& result) {
  for (std::size_t at = 0; at < result.runs.size(); ++at) {
    Run& summary = result.runs[at];
    if (!fleet::is_unfinished_fleet(summary) || fleet::fleet_kind().verdict.of(summary).exists()) {
      continue;
    }
    const fleet::PairTable pairs = fleet::pairs_of(std::span{result.runs}.subspan(at));
    fleet::verdict::CellScores scores{pairs, fleet::conditions_of(summary)};
    scores.update();
    fleet::conclude(summary, scores);
    if (!pairs.is_latency()) continue;
    fleet::fleet_kind().rtt.p50.set_absent(summary, "histograms are merged when the job ends");
  }
}

bool needs_attention(const Run& summary) {
  using enum fleet::FleetOutcome;
  const auto outcome = fleet::fleet_kind().outcome.in(fleet::fleet_kind().verdict.of(summary));
  return summary.status != Status::valid || outcome == faulty || outcome == undecided;
}

}  // namespace weir
