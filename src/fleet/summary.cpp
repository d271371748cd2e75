#include "fleet/summary.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include <weir/fleet_verdict.hpp>
#include <weir/statistics.hpp>
#include <weir/units.hpp>

#include "core/median_of.hpp"
#include "core/node.hpp"
#include "fleet/verdict/checks.hpp"
#include "fleet/verdict/wording.hpp"
#include "report/lookup.hpp"
#include "report/model/quantity.hpp"

namespace weir {
namespace fleet {
namespace {

using report::counted;
using report::PairFigure;
using report::PairRow;
using report::PairTable;
using report::text_at;

/// An incast's total that is further below the sum of its rates would look like a mistake.
constexpr double noted_share_of_sum = 0.95;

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
  metrics.set("hosts", pairs.hosts().size());
  metrics.set("rounds", counts.rounds);
  metrics.set("runs", counts.runs);
  metrics.set("failed_runs", counts.failed);
  metrics.set("invalid_runs", counts.invalid);
  metrics.set("second_runs", pairs.rows().size() - counts.runs);
  return counts;
}

void add_totals(Metrics& metrics, const PairTable& pairs) {
  constexpr std::array summed{PairFigure::sent_packets, PairFigure::received_packets,
                              PairFigure::lost_packets, PairFigure::retransmitted};
  std::array<std::optional<double>, summed.size()> totals;
  for (const PairRow& row : pairs.rows()) {
    for (std::size_t at = 0; at < summed.size() && row.pass == 0; ++at) {
      if (row[summed[at]] >= 0) totals[at] = totals[at].value_or(0) + row[summed[at]];
    }
  }
  for (std::size_t at = 0; at < summed.size(); ++at) {
    const std::string_view key = report::pair_figure_keys[static_cast<std::size_t>(summed[at])];
    if (const auto total = totals[at]) metrics.set(key, std::llround(std::min(*total, 9e18)));
  }
  const auto sent = metrics.number("sent_packets");
  const auto lost = metrics.number("lost_packets");
  if (sent && lost) metrics.set("lost_percent", 100 * *lost / *sent, Better::lower);
}

void add_spread(Metrics& metrics, const PairTable& pairs, bool has_links) {
  std::vector<double> figures;
  for (const PairRow& row : pairs.rows()) {
    if (row.pass > 0 || row.is_dead() || (has_links && !pairs.crosses_a_link(row))) continue;
    figures.push_back(row.main_figure());
  }
  if (figures.empty()) return;
  std::ranges::sort(figures);
  const std::string unit = pairs.is_latency() ? "_rtt_p50_ns" : "_bits_per_second";
  const Better better = pairs.is_latency() ? Better::lower : Better::higher;
  metrics.set("pair_median" + unit, median(figures), better);
  metrics.set("pair_min" + unit, figures.front(), better);
  metrics.set("pair_max" + unit, figures.back(), better);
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
  if (!(total > 0)) return summary.metrics.set_absent("fairness_index", "nothing arrived");
  const double index = std::min(total * total / (static_cast<double>(rows.size()) * squares), 1.0);
  const std::string key = pairs.is_latency() ? "_packets_per_second" : "_bits_per_second";
  const auto [slowest, fastest] = std::ranges::minmax(rows, {}, share_of);
  const double together = rate_together(rows, share_of);
  summary.metrics.set("total" + key, together, Better::higher);
  summary.metrics.set("fairness_index", index, Better::higher);
  summary.metrics.set("slowest" + key, share_of(slowest));
  summary.metrics.set("fastest" + key, share_of(fastest));
  const auto name_of = [&](const PairRow* row) {
    return pairs.hosts()[is_inward ? row->sender : row->receiver];
  };
  const auto rate = [&](double value) { return report::format(value, unit_of(key)); };
  const std::string& hub = pairs.hosts()[is_inward ? slowest->receiver : slowest->sender];
  summary.details["fairness"] =
      Fields{{"slowest", name_of(slowest)},
             {"fastest", name_of(fastest)},
             {"text",
              fmt::format("Jain's index is {:.3f} (1 is equal shares) among {} {}, with {} in all. "
                          "The slowest is {} at {}, and the fastest {} at {}.",
                          index, counted(rows.size(), is_inward ? "sender" : "receiver"),
                          (is_inward ? "to " : "from ") + hub, rate(together), name_of(slowest),
                          rate(share_of(slowest)), name_of(fastest), rate(share_of(fastest)))}};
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
  verdict::Conditions conditions{report::number_at(summary.parameters, "rate_bits_per_second"),
                                 text_at(summary.parameters, "pattern") == "incast"};
  conditions.wakes = report::is_true(summary.parameters, "ends_sleep");
  const auto has = [&](std::string_view start) {
    return std::ranges::any_of(summary.parameters,
                               [&](const auto& entry) { return entry.first.starts_with(start); });
  };
  conditions.is_loaded = has("load_") != has("reverse_load_");
  std::vector<double> mtus;
  for (const Node& host : Node{summary.details}["hosts"].items()) {
    if (const auto mtu = host["mtu"].number()) mtus.push_back(*mtu);
  }
  if (!mtus.empty()) conditions.mtu = median_of(std::move(mtus));
  return conditions;
}

void conclude(Run& summary, const verdict::CellScores& scores) {
  const PairTable& pairs = scores.table();
  const RunCounts counts = add_counts(summary.metrics, pairs);
  add_spread(summary.metrics, pairs, scores.grid().pattern_size() > 0);
  add_totals(summary.metrics, pairs);
  if (conditions_of(summary).is_incast) add_fairness(summary, pairs);
  verdict::write_verdict(summary, scores, verdict::confirm_suspects(scores));
  judge_status(summary, pairs, counts);
}

}  // namespace fleet

void judge_unfinished_fleets(Result& result) {
  for (std::size_t at = 0; at < result.runs.size(); ++at) {
    Run& summary = result.runs[at];
    if (!report::is_unfinished_fleet(summary) || summary.details.find("verdict") != nullptr)
      continue;
    const report::PairTable pairs = report::pairs_of(std::span{result.runs}.subspan(at));
    fleet::verdict::CellScores scores{pairs, fleet::conditions_of(summary)};
    scores.update();
    fleet::conclude(summary, scores);
    if (!pairs.is_latency()) continue;
    summary.metrics.set_absent("rtt_p50_ns", "histograms are merged when the job ends");
  }
}

bool needs_attention(const Run& summary) {
  const std::string_view outcome =
      report::text_at(report::fields_at(summary.details, "verdict"), "outcome");
  return summary.status != Status::valid || outcome == "faulty" || outcome == "undecided";
}

}  // namespace weir
