#include "watch/analysis/prospects.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace weir::watch {
namespace {

constexpr double a_fifth_faster = 1.2;
constexpr double twice_as_fast = 2;
/// How many are replayed: of those with most of the path, and of the busiest, which may only take
/// a core from the path. Smaller shares than the last cannot gain half a percent.
constexpr std::size_t targets_from_path = 5;
constexpr std::size_t targets_from_cpu = 3;
constexpr double least_share = 0.025;
/// A job's work is spread if no function has this share of it.
constexpr double spread_share = 0.25;

/// Nothing that can be named is ever the whole of a job, so that stands for itself.
Target target_of(const Mix& mix, StackId stack, const CallTree& tree) {
  const FunctionId function = tree.own_function(stack);
  const bool is_shared = tree.functions[function].author == Author::runtime;
  return {mix.activity, function, no_function, false,
          is_shared ? std::optional{mix.job} : std::nullopt};
}

FunctionId own_caller(const CallTree& tree, StackId stack) {
  const FunctionId function = tree.own_function(stack);
  // Past its own recursion.
  while (stack != no_stack && tree.own_function(stack) == function) {
    stack = tree.calls[tree.own_call(stack)].caller;
  }
  return tree.own_function(stack);
}

template <class Visit>
void for_each_part(const Study& study, const std::vector<double>& seconds, const Visit& visit) {
  for (MixId id = 0; id < seconds.size(); ++id) {
    if (seconds[id] <= 0) continue;
    const Mix& mix = study.mixes[id];
    for (const Mix::Part& part : mix.parts) visit(mix, part.stack, seconds[id] * part.share);
  }
}

template <class Key>
std::vector<std::pair<Key, double>> by_weight(const std::map<Key, double>& tally) {
  std::vector<std::pair<Key, double>> all(tally.begin(), tally.end());
  std::ranges::stable_sort(all, std::greater{}, [](const auto& one) { return one.second; });
  return all;
}

std::vector<std::pair<Target, double>> ranked_targets(const Study& study,
                                                      const std::vector<double>& seconds) {
  std::map<Target, double> tally;
  for_each_part(study, seconds, [&](const Mix& mix, StackId stack, double time) {
    if (is_work(mix.activity)) tally[target_of(mix, stack, study.tree)] += time;
  });
  return by_weight(tally);
}

/// For a job whose work is spread: the innermost function under which most of it lies.
std::optional<Target> spread_work_of(const Study& study, JobId job) {
  std::map<FunctionId, double> own, inclusive, depths;
  double total = 0;
  for_each_part(study, study.path, [&](const Mix& mix, StackId stack, double time) {
    if (mix.job != job || mix.activity != Activity::cpu) return;
    total += time;
    own[study.tree.own_function(stack)] += time;
    std::set<FunctionId> seen;
    for (; stack != no_stack; stack = study.tree.calls[stack].caller) {
      const FunctionId function = study.tree.calls[stack].function;
      if (study.tree.functions[function].author != Author::program || !seen.insert(function).second)
        continue;
      inclusive[function] += time;
      depths[function] += time * static_cast<double>(seen.size());
    }
  });
  if (total < least_share * study.path_seconds ||
      by_weight(own).front().second >= spread_share * total) {
    return std::nullopt;
  }
  Target target{Activity::cpu, no_function, no_function, true, job};
  double least_depth = HUGE_VAL;
  for (const auto& [function, time] : inclusive) {
    if (time <= total / 2 || depths[function] / time >= least_depth) continue;
    least_depth = depths[function] / time;
    target.function = function;
  }
  return target;
}

class Forecaster {
 public:
  explicit Forecaster(const Study& study) : study_(study), base_(length_with({})) {}

  [[nodiscard]] std::optional<double> fidelity() const {
    double real = 0;
    for (const Graph& graph : study_.graphs)
      real += as_recorded(graph).length * graph.window->weight();
    return base_ && real > 0 ? std::optional{*base_ / real} : std::nullopt;
  }

  [[nodiscard]] std::optional<double> gain(const Change& change,
                                           std::vector<double>* path = nullptr) const {
    const std::optional<double> length = length_with(change, path);
    if (!length || *length <= 0) return std::nullopt;
    return std::max(*base_ / *length - 1, 0.0);
  }

  [[nodiscard]] Change faster(const Target& target, double speed) const {
    Change change{std::vector<double>(study_.mixes.size(), 1)};
    for (MixId id = 0; id < study_.mixes.size(); ++id) {
      for (const Mix::Part& part : study_.mixes[id].parts) {
        if (!target.covers(study_.mixes[id], part.stack, study_.tree)) continue;
        change.factors[id] -= part.share * (1 - 1 / speed);
      }
    }
    return change;
  }

 private:
  std::optional<double> length_with(const Change& change,
                                    std::vector<double>* path = nullptr) const {
    double length = 0;
    for (const Graph& graph : study_.graphs) {
      const std::optional<Replayed> run = replay(graph, change);
      if (!run) return std::nullopt;
      const double weight = graph.window->weight();
      length += run->length * weight;
      if (path == nullptr) continue;
      walk_critical_path(
          graph, *run, [&](const PathStep& step) { (*path)[step.span.mix] += step.time * weight; });
    }
    return length;
  }

  const Study& study_;
  std::optional<double> base_;
};

Prospect prospect_of(const Study& study, const Target& target) {
  Prospect prospect{target};
  std::map<std::pair<JobId, FunctionId>, double> callers;
  std::map<std::tuple<JobId, FunctionId, StackId>, double> places;
  const auto share_of = [&](const std::vector<double>& seconds, double whole, double weight) {
    double covered = 0;
    for_each_part(study, seconds, [&](const Mix& mix, StackId stack, double time) {
      if (!target.covers(mix, stack, study.tree)) return;
      covered += time;
      const FunctionId caller = own_caller(study.tree, stack);
      callers[{mix.job, caller}] += time * weight;
      places[{mix.job, caller, stack}] += time * weight;
    });
    return whole > 0 ? covered / whole : 0;
  };
  prospect.path_share = share_of(study.path, study.path_seconds, 1);
  prospect.locked_share = share_of(study.locked, study.path_seconds, 0);
  prospect.cpu_share = share_of(study.cpu, std::accumulate(study.cpu.begin(), study.cpu.end(), 0.0),
                                prospect.path_share > 0 ? 0 : 1);
  for (const auto& [place, time] : by_weight(places)) {
    const auto& [job, caller, stack] = place;
    if (std::pair{job, caller} != by_weight(callers).front().first) continue;
    std::tie(prospect.job, prospect.stack) = std::pair{job, stack};
    break;
  }
  while (target.is_inclusive && prospect.stack != no_stack &&
         study.tree.calls[prospect.stack].function != target.function) {
    prospect.stack = study.tree.calls[prospect.stack].caller;
  }
  return prospect;
}

/// Of a helper that several functions call, its time under each that has much of it.
std::vector<Target> by_caller(const Study& study, const Target& target) {
  std::map<FunctionId, double> callers;
  double total = 0;
  if (target.is_inclusive || target.job) return {};
  for (MixId id = 0; id < study.mixes.size(); ++id) {
    const Mix& mix = study.mixes[id];
    for (const Mix::Part& part : mix.parts) {
      if (!target.covers(mix, part.stack, study.tree)) continue;
      const double time = part.share * std::max(study.path[id], study.cpu[id]);
      callers[own_caller(study.tree, part.stack)] += time;
      total += time;
    }
  }
  std::vector<Target> parts;
  for (const auto& [caller, time] : by_weight(callers)) {
    const bool is_own = study.tree.functions[caller].author == Author::program;
    if (is_own && time > total / 10 && time < total * 0.9)
      parts.push_back({target.activity, target.function, caller});
  }
  return parts;
}

std::vector<Target> choose_targets(const Study& study, std::size_t jobs) {
  std::vector<Target> targets;
  const auto take = [&](const std::vector<double>& seconds, std::size_t most) {
    for (const auto& [target, time] : ranked_targets(study, seconds)) {
      if (most-- == 0 || (time < least_share * study.path_seconds && !targets.empty())) break;
      if (std::ranges::count(targets, target) == 0) targets.push_back(target);
    }
  };
  take(study.path, targets_from_path);
  take(study.cpu, targets_from_cpu);
  std::vector<double> by_job(jobs);
  for (MixId id = 0; id < study.mixes.size(); ++id) by_job[study.mixes[id].job] += study.path[id];
  for (JobId job = 0; job < jobs; ++job) {
    if (by_job[job] < least_share * study.path_seconds) continue;
    if (const auto spread = spread_work_of(study, job)) targets.push_back(*spread);
  }
  return targets;
}

/// The parts of a helper stand for it if one of them gives most of its gain.
std::vector<Prospect> forecast(const Study& study, const Forecaster& forecaster,
                               const Target& target) {
  const auto with_gain = [&](const Target& one) {
    Prospect prospect = prospect_of(study, one);
    prospect.gain_from_a_fifth = forecaster.gain(forecaster.faster(one, a_fifth_faster));
    return prospect;
  };
  const Prospect whole = with_gain(target);
  std::vector<Prospect> parts;
  bool has_main_part = false;
  for (const Target& part : by_caller(study, target)) {
    has_main_part |= parts.emplace_back(with_gain(part)).gain_from_a_fifth >
                     whole.gain_from_a_fifth.value_or(0) / 2;
  }
  return has_main_part ? parts : std::vector{whole};
}

}  // namespace

bool Target::covers(const Mix& mix, StackId stack, const CallTree& tree) const {
  if (mix.activity != activity || job.value_or(mix.job) != mix.job) return false;
  if (!is_inclusive) {
    return tree.own_function(stack) == function &&
           (caller == no_function || own_caller(tree, stack) == caller);
  }
  while (stack != no_stack && tree.calls[stack].function != function)
    stack = tree.calls[stack].caller;
  return stack != no_stack || function == no_function;
}

std::pair<Target, double> heaviest_target(const Study& study, const std::vector<double>& seconds) {
  const auto ranked = ranked_targets(study, seconds);
  return ranked.empty() ? std::pair{Target{Activity::none}, 0.0} : ranked.front();
}

std::optional<double> find_prospects(const Study& study, Findings& findings) {
  const Forecaster forecaster{study};
  const std::optional<double> fidelity = forecaster.fidelity();
  const bool can_predict = fidelity && std::abs(*fidelity - 1) <= worst_replay_error;
  std::vector<Prospect>& prospects = findings.prospects;
  for (const Target& target : choose_targets(study, findings.jobs.all.size())) {
    std::ranges::copy(
        can_predict ? forecast(study, forecaster, target) : std::vector{prospect_of(study, target)},
        std::back_inserter(prospects));
  }
  // Gains that differ by less than a thousandth are the same.
  std::ranges::stable_sort(prospects, std::greater{}, [](const Prospect& one) {
    return std::pair{std::round(1000 * one.gain_from_a_fifth.value_or(0)), one.path_share};
  });
  if (!can_predict) return fidelity;
  findings.gain_from_cores = forecaster.gain({.has_enough_cores = true});
  for (Prospect& prospect : prospects) {
    std::vector<double> path(study.mixes.size());
    prospect.gain_from_twice =
        forecaster.gain(forecaster.faster(prospect.target, twice_as_fast), &path);
    if (const auto [next, time] = heaviest_target(study, path); time > 0) prospect.next = next;
  }
  return fidelity;
}

}  // namespace weir::watch
