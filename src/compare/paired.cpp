#include "compare/paired.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "compare/pair_series.hpp"
#include "core/require.hpp"
#include "host/cpu_quota.hpp"
#include "micro/filter/filter.hpp"

namespace weir::compare {
namespace {

std::vector<std::string> filtered(const std::vector<std::string>& names, std::string_view filter) {
  const std::vector<std::string_view> views(names.begin(), names.end());
  std::vector<std::string> chosen;
  for (const std::size_t index : micro::choose(views, filter)) chosen.push_back(names[index]);
  return chosen;
}

/// Which side and case a pause fell on is not known, so each must allow for it.
std::vector<PairResult> measure(PairSource& source, std::span<const PairRequest> requests,
                                std::size_t number, const host::CpuQuota& quota) {
  const Seconds before = quota.paused();
  const auto start = std::chrono::steady_clock::now();
  std::vector<PairResult> pairs = source.measure(requests, number);
  const double share = (quota.paused() - before) / (std::chrono::steady_clock::now() - start);
  for (PairResult& pair : pairs) pair.paused_share = share > 0 ? std::min(share, 1.0) : 0;
  return pairs;
}

/// Only times move with layout.
void find_reaches(const ReachFinder& find_reach, std::span<PairSeries> cases,
                  const CompareOptions& options) {
  for (PairSeries& one : cases) {
    if (options.interrupt != nullptr && *options.interrupt) return;
    const PairRequest request = one.request();
    if (request.metric.empty()) one.set_reach(find_reach(request.name));
    if (options.on_progress) options.on_progress({cases.size()});
  }
}

void settle(PairSource& source, std::vector<PairSeries>& cases, const CompareOptions& options) {
  const host::CpuQuota quota;
  std::vector<PairSeries*> open;
  for (PairSeries& one : cases) open.push_back(&one);
  for (std::size_t number = 0; !open.empty(); ++number) {
    if (options.interrupt != nullptr && *options.interrupt) return;
    std::vector<PairRequest> requests;
    for (const PairSeries* one : open) requests.push_back(one->request());
    std::vector<PairResult> pairs = measure(source, requests, number, quota);
    for (std::size_t at = 0; at < pairs.size(); ++at) open.at(at)->add(std::move(pairs[at]));
    std::erase_if(open, [](const PairSeries* one) { return one->is_settled(); });
    if (options.on_progress) {
      options.on_progress({cases.size(), cases.size() - open.size(), number + 1});
    }
  }
}

/// An added case has nothing to be compared with, but it can fail.
std::vector<Run> added_runs(PairSource& source, const std::vector<PairRequest>& requests,
                            const CompareOptions& options) {
  std::vector<PairResult> pairs = source.try_added(requests);
  std::vector<Run> runs;
  for (std::size_t at = 0; at < requests.size(); ++at) {
    Run& run = runs.emplace_back(one_sided_run(requests[at].name, Presence::added));
    if (at >= pairs.size()) continue;
    const PairResult::Outcome outcome = pairs[at].outcome;
    if (outcome != PairResult::Outcome::failed && outcome != PairResult::Outcome::crashed) continue;
    PairSeries failure({run.name}, {}, options);
    failure.add(std::move(pairs[at]));
    run = failure.conclude();
  }
  return runs;
}

/// A gate on a metric that no case has would hold nothing. Each case has `each` series in a row.
void require_each_metric(std::span<const PairSeries> cases, std::size_t each) {
  for (std::size_t first = 0; first < std::min(each, cases.size()); ++first) {
    bool all_lack_it = !cases[first].request().metric.empty();
    for (std::size_t at = first; at < cases.size(); at += each) {
      all_lack_it = all_lack_it && cases[at].is_skipped();
    }
    if (!all_lack_it) continue;
    const Run run = cases[first].conclude();
    throw InputError(fmt::format("no case has the metric \"{}\". {}: {}",
                                 cases[first].request().metric, cases[first].request().name,
                                 run.notes.at(0)));
  }
}

}  // namespace

void check(const CompareOptions& options) {
  require(options.threshold >= 0 && options.threshold < 1,
          "--threshold must be at least 0 and under 100%; write 2% or 0.02");
  require(options.max_time.count() > 0 && std::isfinite(options.max_time.count()),
          "--max-time must be above 0");
  require(options.timeout.count() > 0, "--timeout must be above 0");
  filtered({}, options.filter);
}

Result labelled(std::vector<Run> runs, const std::string& before, const std::string& after) {
  Result result{environment(), std::move(runs)};
  const ComparisonKind& keys = comparison_kind();
  Fields sides;
  keys.side.labels[0].set(sides, before);
  keys.side.labels[1].set(sides, after);
  keys.sides.set(result.environment, std::move(sides));
  mask_credentials(result);
  return result;
}

Run one_sided_run(std::string name, Presence presence) {
  Run run{.kind = std::string{comparison_kind().name}, .name = std::move(name)};
  comparison_kind().presence.set(run, presence);
  return run;
}

std::vector<Run> compare_paired(PairSource& source, const CompareOptions& options,
                                const ReachFinder& find_reach) {
  check(options);
  const Listing listing = source.list();
  const std::vector<std::string> old_names = filtered(listing[0], options.filter);
  const std::vector<std::string> new_names = filtered(listing[1], options.filter);
  require(!old_names.empty() || !new_names.empty(),
          options.filter.empty() ? "neither side has any cases"
                                 : "no case matches the filter \"" + options.filter + '"');
  const std::unordered_set<std::string_view> in_old(old_names.begin(), old_names.end());
  const std::unordered_set<std::string_view> in_new(new_names.begin(), new_names.end());

  std::vector<std::string> shared;
  std::vector<PairRequest> only_new;
  for (const std::string& name : new_names) {
    if (in_old.contains(name)) {
      shared.push_back(name);
    } else {
      only_new.push_back({name});
    }
  }
  // First, so that an interrupt here leaves the other cases cut short, which fails the gate.
  const std::vector<Run> added = added_runs(source, only_new, options);
  const std::size_t each = std::max<std::size_t>(options.metrics.size(), 1);
  const PairSeries::Demands demands{suite_risk / static_cast<double>(each * shared.size()),
                                    source.pairs_for_same(), source.limits()};
  std::vector<PairSeries> cases;
  for (const std::string& name : shared) {
    if (options.metrics.empty()) cases.emplace_back(PairRequest{name}, demands, options);
    for (std::size_t series = 0; const auto& [key, way] : options.metrics) {
      cases.emplace_back(PairRequest{.name = name, .metric = key, .way = way, .series = series++},
                         demands, options);
    }
  }
  if (find_reach) find_reaches(find_reach, cases, options);
  settle(source, cases, options);
  require_each_metric(cases, each);

  std::vector<Run> runs;
  auto next = cases.begin();
  auto next_added = added.begin();
  for (const std::string& name : new_names) {
    if (!in_old.contains(name)) runs.push_back(*next_added++);
    for (std::size_t metric = 0; metric < each && in_old.contains(name); ++metric) {
      runs.push_back((next++)->conclude());
    }
  }
  for (const std::string& name : old_names) {
    if (!in_new.contains(name)) runs.push_back(one_sided_run(name, Presence::removed));
  }
  return runs;
}

}  // namespace weir::compare
