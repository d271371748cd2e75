#include "compare/causes/profile.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include <weir/clock.hpp>

#include "watch/analysis/findings.hpp"

namespace weir::compare::causes {
namespace {

using watch::Nanos;
using watch::StackId;

constexpr std::size_t most_lines = 3;
/// Each may take milliseconds.
constexpr std::size_t most_line_look_ups = 150;
constexpr double least_line_share = 0.1;

void add_thread(Sampled& sum, const watch::ThreadRecord& thread, Nanos period, Nanos from, Nanos to,
                bool with_waits) {
  const std::size_t earlier = sum.samples;
  for (const auto& [time, stack, periods] : thread.samples) {
    if (time < from || time >= to) continue;
    sum.times[stack] += static_cast<double>(period * periods);
    ++sum.samples;
  }
  if (!with_waits) return;
  for (const watch::Pause& pause : thread.pauses) {
    // What follows the wake-up is a wait for a core.
    const Nanos end = pause.woken > 0 && !pause.is_cut_off ? pause.woken : pause.end;
    const Nanos length = std::min(end, to) - std::max(pause.start, from);
    const bool is_idle = length == to - from && sum.samples == earlier;
    if (pause.is_preemption || length <= 0 || is_idle) continue;
    sum.times[pause.site.stack] += static_cast<double>(length);
    sum.asleep[pause.site.stack] += static_cast<double>(length);
    ++sum.waits;
  }
}

}  // namespace

Sampled time_between(watch::Recording recording, Nanos from, Nanos to, bool with_waits) {
  Sampled sum{std::move(recording.tree)};
  for (const watch::Window& window : recording.windows) {
    for (const watch::ThreadRecord& thread : window.threads) {
      add_thread(sum, thread, recording.sample_period, from, to, with_waits);
    }
  }
  return sum;
}

Sampled time_on_critical_path(watch::Recording recording) {
  const watch::Findings findings = analyse(recording);
  Sampled sum = time_between(std::move(recording), 0, std::numeric_limits<Nanos>::max(), true);
  sum.times.clear();
  sum.asleep.clear();
  for (const auto& [activity, job, stack, seconds] : findings.on_path) {
    if (activity == watch::Activity::none) continue;
    const double time = Nanoseconds{Seconds{seconds}}.count();
    sum.times[stack] += time;
    if (activity != watch::Activity::cpu) sum.asleep[stack] += time;
  }
  return sum;
}

void SideProfile::add(Sampled process, const FunctionNamer& name_of) {
  double total = 0;
  for (const auto& [stack, time] : process.times) total += time;
  if (total == 0) return;
  const watch::CallTree& tree = trees_.emplace_back(std::move(process.tree));
  samples += process.samples + process.waits;
  waits += process.waits;
  iterations += process.iterations;

  std::map<watch::FunctionId, std::string> names;
  const auto name_at = [&](StackId stack) -> const std::string& {
    const auto [name, is_new] = names.try_emplace(tree.calls[stack].function);
    if (is_new) name->second = name_of(tree.function_at(stack));
    return name->second;
  };
  for (const auto& [stack, time] : process.times) {
    const double share = time / total;
    std::vector<std::string> calls;
    for (StackId at = stack; at != watch::no_stack; at = tree.calls[at].caller) {
      calls.push_back(name_at(at));
    }
    std::ranges::reverse(calls);
    stacks[calls] += share;
    const StackId own = tree.own_call(stack);
    if (own == watch::no_stack) continue;
    FunctionTime& function = functions[name_at(own)];
    function.shares.resize(processes());
    function.shares.back() += share;
    function.waiting += process.asleep[stack] / total;
    function.places[{tree.function_at(own).file, tree.function_at(own).start}] += share;
    sites_[name_at(own)].push_back({trees_.size() - 1, own, share});
  }
  for (auto& [name, function] : functions) function.shares.resize(processes());
}

std::vector<std::string> SideProfile::busiest_lines(const std::string& function) const {
  const auto found = sites_.find(function);
  if (found == sites_.end()) return {};
  std::vector<Site> sites = found->second;
  // Each tree would read the debug information anew.
  std::erase_if(sites, [&](const Site& site) { return site.tree != found->second.front().tree; });
  std::ranges::sort(sites, std::greater{}, &Site::share);
  if (sites.size() > most_line_look_ups)
    sites.erase(sites.begin() + most_line_look_ups, sites.end());
  std::map<std::string, double> shares;
  double total = 0;
  for (const auto& [tree, stack, share] : sites) {
    total += share;
    const std::vector<watch::SourceLine> lines = trees_[tree].look_up(stack);
    const auto own = std::ranges::find_if_not(lines, &watch::SourceLine::is_of_the_system);
    if (own == lines.end() || own->file.empty()) continue;
    const std::string file = std::filesystem::path{own->file}.filename();
    shares[fmt::format("{}:{}", file, own->line)] += share;
  }
  std::vector<std::string> busiest;
  for (const auto& [line, share] : shares) {
    if (share >= least_line_share * total || shares.size() <= most_lines) busiest.push_back(line);
  }
  std::ranges::sort(busiest, std::greater{}, [&](const auto& line) { return shares.at(line); });
  busiest.resize(std::min(busiest.size(), most_lines));
  return busiest;
}

}  // namespace weir::compare::causes
