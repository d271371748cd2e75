// Two stored results: their measurements are matched by name, and judged unpaired.

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include <weir/compare.hpp>

#include "compare/chosen_metric.hpp"
#include "compare/judgement.hpp"
#include "compare/paired.hpp"
#include "core/require.hpp"
#include "host/credentials/masks.hpp"
#include "micro/filter/filter.hpp"
#include "micro/kind/keys.hpp"
#include "report/kinds.hpp"
#include "report/model/large_change.hpp"
#include "report/model/system.hpp"
#include "report/planned_runs.hpp"

namespace weir {
namespace compare {
namespace {

using report::Measurement;

/// The old and the new measurement of one name; null for a side that has none or skipped it.
struct MatchedCase {
  std::string_view name;
  std::array<const Measurement*, 2> sides{};
};

/// What each is matched by. The tag of a masked credential differs from one machine to another, so
/// it counts only where a side has several cases that nothing else tells apart.
std::vector<std::string> match_names(const std::vector<Measurement>& all) {
  std::vector<std::string> names;
  std::map<std::string, std::array<std::size_t, 2>> uses;
  for (const Measurement& one : all) {
    ++uses[names.emplace_back(host::without_tags(one.name))].at(one.input);
  }
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (std::ranges::max(uses[names[index]]) > 1) names[index] = all[index].name;
  }
  return names;
}

std::vector<MatchedCase> matches_of(const std::vector<Measurement>& all, std::string_view filter) {
  std::vector<std::string_view> names(all.size());
  std::ranges::transform(all, names.begin(), &Measurement::name);
  const std::vector<std::string> keys = match_names(all);
  std::vector<MatchedCase> matches;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> places;
  for (const std::size_t index : micro::choose(names, filter)) {
    const Measurement& one = all[index];
    auto [place, is_new] = places.try_emplace({one.run->kind, keys[index]}, matches.size());
    if (is_new || matches[place->second].sides.at(one.input) != nullptr) {
      place->second = matches.size();
      matches.push_back({one.name});
    }
    if (!micro::is_skipped(*one.run)) matches[place->second].sides.at(one.input) = &one;
  }
  // A link's or a pipeline's name holds its settings, which may be the very thing that changed.
  const bool are_lone = all.size() == 2 && matches.size() == 2 && all[0].input != all[1].input;
  if (are_lone && all[0].run->kind == all[1].run->kind && !micro::micro_kind().has(*all[0].run)) {
    return {{all[1].name, {&all[0], &all[1]}}};
  }
  return matches;
}

std::string reason_of(const Measurement& one, Status status) {
  const Run& run = **std::ranges::find(one.repeats.runs, status, &Run::status);
  return run.notes.empty() ? "It gives no reason." : run.notes.front();
}

/// Leaving out a failure of the new side would let a build pass that crashes now and then.
std::optional<std::string> failure_of(const MatchedCase& match) {
  const auto [before, after] = match.sides;
  if (after != nullptr && after->count(Status::failed) > 0) {
    return "A new run failed. " + reason_of(*after, Status::failed);
  }
  if (after != nullptr && !after->is_valid()) {
    return "No new run is valid. " + reason_of(*after, after->status);
  }
  const report::KnownKind* kind = after != nullptr ? report::find_kind(after->run->kind) : nullptr;
  if (kind != nullptr && kind->failed_parts != nullptr) {
    for (const Run* run : after->repeats.runs) {
      if (auto failure = kind->failed_parts(*run)) return failure;
    }
  }
  if (after != nullptr && before != nullptr && !before->is_valid()) {
    return "No old run is valid. " + reason_of(*before, before->status);
  }
  return std::nullopt;
}

std::vector<std::string> notes_of(const MatchedCase& match) {
  std::vector<std::string> notes;
  for (std::size_t side = 0; side < 2; ++side) {
    const Measurement& one = *match.sides.at(side);
    const std::size_t all = one.repeats.runs.size();
    if (const std::size_t bad = all - one.count(Status::valid); bad > 0) {
      notes.push_back(fmt::format("Left out as not valid: {} of the {} {} runs.", bad, all,
                                  side_names.at(side)));
    }
  }
  if (match.sides[0]->name != match.name) {
    notes.push_back(fmt::format("The old side is \"{}\".", match.sides[0]->name));
  }
  std::array settings{match.sides[0]->settings, match.sides[1]->settings};
  for (report::RunSettings& side : settings) {
    std::erase_if(side, [](const report::Setting& setting) { return setting.identity.empty(); });
  }
  const std::vector<std::string> labels = report::contrast(settings).labels;
  if (!labels[0].empty() && !labels[1].empty()) {
    notes.push_back(fmt::format("The settings differ: old {}; new {}.", labels[0], labels[1]));
  }
  return notes;
}

/// For runs too few to show their own noise: whether the sides lie further apart than noise goes.
CostVerdict verdict_by_size(const MatchedCase& match, const std::string& metric, Better way) {
  const auto exceeds = [&](std::size_t side) {
    const Measurement& high = *match.sides.at(side);
    const Measurement& low = *match.sides.at(1 - side);
    // Beside none at all, a few lost packets may be noise. Something in most iterations is not.
    constexpr double in_most_iterations = 0.5;
    const bool has_appeared = micro::stem_of(metric) &&
                              std::ranges::max(low.figures(metric).values) <= 0 &&
                              std::ranges::min(high.figures(metric).values) >= in_most_iterations;
    return has_appeared || is_far_above(high, low, metric);
  };
  const std::size_t worse = way == Better::lower ? 1 : 0;
  if (exceeds(worse)) return CostVerdict::slower;
  return exceeds(1 - worse) ? CostVerdict::faster : CostVerdict::inconclusive;
}

/// Empty unless the way in which functions were measured would decide the verdict.
std::string_view why_incomparable(const MatchedCase& match, std::string_view metric) {
  const micro::MicroKind& keys = micro::micro_kind();
  if (!keys.has(*match.sides[0]->run)) return "";
  const auto is_quick = [&](const Measurement* side) {
    return std::ranges::any_of(side->repeats.runs,
                               [&](const Run* run) { return keys.quick.of(*run); });
  };
  if (is_quick(match.sides[0]) != is_quick(match.sides[1])) {
    return "Only one side was measured with --quick, which misses rare costs. Measure both alike.";
  }
  // Cold caches and the clock's own cost can be most of anything shorter.
  constexpr Seconds least_lone_iteration{0.001};
  const auto is_dry = [&](const Measurement* side) {
    return side->repeats.runs.size() == 1 && keys.iterations.of(*side->run) == 1U &&
           keys.real_time.of(*side->run).value_or(0) < Nanoseconds{least_lone_iteration}.count();
  };
  if (micro::stem_of(metric) || std::ranges::none_of(match.sides, is_dry)) return "";
  return "A side is one short iteration, as from a dry run, which tells little of its time.";
}

class Comparer {
 public:
  explicit Comparer(const CompareOptions& options) : options_(&options) {}

  void add(const MatchedCase& match) {
    const auto [before, after] = match.sides;
    Run run{.kind = std::string{comparison_kind().name}, .name = std::string{match.name}};
    if (const auto failure = failure_of(match)) {
      run.status = Status::failed;
      run.notes = {*failure};
      runs_.push_back(std::move(run));
    } else if (before == nullptr && after == nullptr) {
      comparison_kind().skipped.set(run, true);
      runs_.push_back(std::move(run));
    } else if (before == nullptr || after == nullptr) {
      runs_.push_back(
          one_sided_run(run.name, before == nullptr ? Presence::added : Presence::removed));
    } else {
      run.notes = notes_of(match);
      add_metrics(match, std::move(run));
    }
  }

  std::vector<Run> finish() && {
    const std::vector<Judgement> judgements = judge_unpaired(costs_, options_->threshold);
    for (std::size_t at = 0; at < places_.size(); ++at) record(runs_[places_[at]], judgements[at]);
    for (const auto& [place, costs] : with_zeros_) judge_difference(runs_[place], costs);
    for (const auto& [place, verdict] : by_size_) {
      Run& run = runs_[place];
      if (comparison_kind().verdict.of(run) != CostVerdict::inconclusive) continue;
      comparison_kind().verdict.set(run, verdict);
      run.notes.emplace_back("The runs are few, but the change is too large for noise.");
    }
    return std::move(runs_);
  }

 private:
  void add_metrics(const MatchedCase& match, Run run) {
    std::vector<std::string> metrics;
    for (const auto& [key, way] : options_->metrics) {
      if (match.sides[0]->estimate(key) || match.sides[1]->estimate(key)) metrics.push_back(key);
    }
    if (options_->metrics.empty()) metrics = match.sides[0]->leading_metrics();
    if (metrics.empty()) {
      comparison_kind().skipped.set(run, true);
      run.notes = {options_->metrics.empty()
                       ? "None of its metrics has a known better way; choose one with --metric."
                       : "It has none of the chosen metrics."};
      runs_.push_back(run);
    }
    for (const std::string& metric : metrics) {
      runs_.push_back(run);
      if (metrics.size() > 1) runs_.back().name += ": " + metric;
      add_figures(match, metric, runs_.back());
    }
  }

  void add_figures(const MatchedCase& match, const std::string& metric, Run& run) {
    const Better* chosen = options_->metrics.find(metric);
    const Better way =
        better_way_of(*match.sides[0], metric, chosen != nullptr ? *chosen : Better::neither);
    const ComparisonKind& kind = comparison_kind();
    kind.threshold.set(run, options_->threshold);
    kind.paired.set(run, false);
    kind.basis.set(run, metric);
    std::array<RepeatFigures, 2> figures;
    for (std::size_t side = 0; side < 2; ++side) {
      const RepeatFigures& own = figures.at(side) = match.sides.at(side)->figures(metric);
      if (own.values.empty()) {
        run.status = Status::failed;
        run.notes.insert(run.notes.begin(),
                         fmt::format("No valid {} run has {}.", side_names.at(side), metric));
        return;
      }
      run.metrics.set(side_key(side, metric), mean(own.values), way);
      kind.processes.at(side).set(run, own.processes);
    }
    auto& [before, after] = figures;
    if (const std::string_view why = why_incomparable(match, metric); !why.empty()) {
      kind.verdict.set(run, CostVerdict::inconclusive);
      kind.ratio.set_absent(run, "the runs cannot be compared");
      run.notes.emplace_back(why);
      return;
    }
    const CostVerdict by_size = verdict_by_size(match, metric, way);
    if (by_size != CostVerdict::inconclusive) by_size_.emplace_back(runs_.size() - 1, by_size);
    if (before.runs < 2 || after.runs < 2) {
      run.notes.emplace_back(
          "One run on a side shows only a large change. Save several results in a folder, keep "
          "each of a suite's repetitions, or compare the programs.");
    } else if (before.processes == 1 || after.processes == 1) {
      run.notes.push_back(fmt::format(
          "A side's runs are all from one process, so the interval allows {:g}% each way for what "
          "another could differ by. To narrow it, save several results in a folder, or compare the "
          "programs.",
          100 * lone_process_allowance));
    }
    const bool are_positive =
        std::ranges::min(before.values) > 0 && std::ranges::min(after.values) > 0;
    for (RepeatFigures& side : figures) {
      for (double& figure : side.values) {
        if (way == Better::higher) figure = are_positive ? 1 / figure : -figure;
      }
    }
    Unpaired costs{std::move(before), std::move(after)};
    if (are_positive) places_.push_back(runs_.size() - 1);
    if (are_positive) return costs_.push_back(std::move(costs));
    with_zeros_.emplace_back(runs_.size() - 1, std::move(costs));
  }

  /// A count such as lost packets can be zero, and then has no ratio.
  void judge_difference(Run& run, const Unpaired& costs) const {
    const double confidence = 1 - suite_risk / static_cast<double>(runs_.size());
    const auto gap = difference_of(costs.old_costs, costs.new_costs, confidence);
    record_gap(run, gap ? verdict_of_gap(*gap, mean(costs.old_costs.values), options_->threshold)
                        : CostVerdict::inconclusive);
  }

  const CompareOptions* options_;
  std::vector<Run> runs_;
  /// The runs that wait for a verdict, and their costs.
  std::vector<std::size_t> places_;
  std::vector<Unpaired> costs_;
  std::vector<std::pair<std::size_t, Unpaired>> with_zeros_;
  /// What they get if their intervals give no verdict.
  std::vector<std::pair<std::size_t, CostVerdict>> by_size_;
};

Fields environment_of(std::span<const NamedResult, 2> inputs) {
  const ComparisonKind::SideLabels& keys = comparison_kind().side;
  List differences;
  for (const auto& [key, values] : report::differences_among(inputs)) {
    // It names the side, not the machine.
    if (key == "google_benchmark.executable") continue;
    differences.emplace_back(Fields{{keys.setting.name, key},
                                    {keys.values[0].name, values[0]},
                                    {keys.values[1].name, values[1]}});
  }
  Fields environment = inputs[1].result.environment;
  comparison_kind().sides.set(environment, {{keys.labels[0].name, inputs[0].label},
                                            {keys.labels[1].name, inputs[1].label},
                                            {keys.differences.name, std::move(differences)}});
  return environment;
}

/// With each key as the runs have it. Throws InputError for one that none has.
Keyed<Better> known_metrics(const std::vector<Measurement>& all, const Keyed<Better>& chosen) {
  Keyed<Better> known;
  for (const auto& [typed, way] : chosen) {
    const auto key = stored_key(typed, [&](const std::string& name) {
      return std::ranges::any_of(all,
                                 [&](const auto& one) { return one.estimate(name).has_value(); });
    });
    if (!key) {
      const auto valid = std::ranges::find_if(all, &Measurement::is_valid);
      throw InputError(
          fmt::format("no valid run has the metric \"{}\"{}", typed,
                      valid == all.end() ? "" : "; the first has " + metrics_in(*valid->run)));
    }
    known[*key] = way;
  }
  return known;
}

void check_input(const NamedResult& input) {
  const auto& [label, result] = input;
  require(!result.runs.empty(), label + ": it has no runs");
  require(
      std::ranges::count(result.runs, comparison_kind().name, &Run::kind) < std::ssize(result.runs),
      label + ": it is a comparison itself; see it with weir report");
  require(report::unfinished_warning(result).empty(),
          label + ": the sweep is unfinished; end it with weir sweep --resume");
}

}  // namespace
}  // namespace compare

Result compare_results(NamedResult before, NamedResult after, const CompareOptions& options) {
  compare::check(options);
  require(options.arguments.empty(), "arguments are for programs, and these are stored results");
  std::array inputs{std::move(before), std::move(after)};
  for (NamedResult& input : inputs) {
    compare::check_input(input);
    std::erase_if(input.result.runs,
                  [](const Run& run) { return compare::comparison_kind().has(run); });
    mask_credentials(input.result);
    if (options.anonymous) anonymise(input.result);
  }
  const std::vector<report::Measurement> all = report::measurements_of(inputs);
  CompareOptions resolved = options;
  resolved.metrics = compare::known_metrics(all, options.metrics);
  const std::vector<compare::MatchedCase> matches = compare::matches_of(all, options.filter);
  require(!matches.empty(), "no case matches the filter \"" + options.filter + '"');
  compare::Comparer comparer(resolved);
  for (const compare::MatchedCase& match : matches) comparer.add(match);
  return {compare::environment_of(inputs), std::move(comparer).finish()};
}

}  // namespace weir
