#include "watch/analysis/verdict.hpp"

#include <algorithm>
#include <cmath>

#include "watch/analysis/prospects.hpp"

namespace weir::watch {
namespace {

/// The cores are the limit if enough of them would gain this much. Three busy threads on two cores
/// are past it, and a program that only now and then wants another is not.
constexpr double gain_of_scarce_cores = 0.4;
/// Of two that take a lock once each, nobody waits for the second.
constexpr double least_locked_share = 0.4;
/// Shares of fewer samples than this are off by ten points and more.
constexpr double fewest_sample_periods = 100;
/// A limit that gains less than this from being 20% faster is hardly one.
constexpr double least_telling_gain = 0.025;
/// What the same program's gains differ by from run to run.
constexpr double gain_noise = 0.005;
constexpr double most_path_doubt = 0.2;
/// If a server waits for requests for a share of the path between these, either side may limit it.
constexpr double little_input = 0.15;
constexpr double much_input = 0.7;

ProgramLimit limit_of(const Findings& findings) {
  const Prospect& best = findings.prospects.front();
  const double core_waits = findings.crowded_share + findings.neighbour_share;
  // Without a replay, the waits for a core are taken out of the path.
  const double from_cores = findings.gain_from_cores.value_or(core_waits / (1.001 - core_waits));
  if (from_cores >= gain_of_scarce_cores) return ProgramLimit::cores;
  if (best.locked_share > least_locked_share * best.path_share) return ProgramLimit::lock;
  if (best.target.activity == Activity::input) return ProgramLimit::input;
  return best.target.activity == Activity::cpu ? ProgramLimit::cpu : ProgramLimit::waiting;
}

double mean_sample_period(const Recording& recording) {
  double periods = 1;
  double count = 1;
  for (const Window& window : recording.windows) {
    for (const ThreadRecord& thread : window.threads) {
      for (const StackSample& sample : thread.samples) periods += sample.periods;
      count += static_cast<double>(thread.samples.size());
    }
  }
  return static_cast<double>(recording.sample_period) * periods / count;
}

/// Whether the next best might really gain over a tenth more than the best.
bool has_close_rival(const Findings& findings, double samples) {
  const Prospect& best = findings.prospects.front();
  return std::ranges::any_of(findings.prospects, [&](const Prospect& other) {
    const bool is_part =
        best.target.is_inclusive && other.job == best.job && other.target.activity == Activity::cpu;
    if (&other == &best || is_part) return false;
    // The standard error of the difference of two shares, of which a fifth is gained.
    const double error = 0.2 * std::sqrt((best.path_share + other.path_share) / samples);
    return best.gain_from_a_fifth.value_or(0) - other.gain_from_a_fifth.value_or(0) <
           1.5 * error + gain_noise;
  });
}

}  // namespace

void judge(Findings& findings, const Recording& recording, double path_doubt,
           std::optional<double> fidelity) {
  if (findings.prospects.empty()) return;
  findings.limit = limit_of(findings);
  const Prospect& best = findings.prospects.front();
  const auto doubt_if = [&](bool holds, Doubt doubt) {
    if (holds) findings.doubts.push_back(doubt);
  };
  const double samples = findings.seconds * 1e9 / mean_sample_period(recording);
  const bool has_gains = fidelity && std::abs(*fidelity - 1) <= worst_replay_error;
  const bool is_spread = has_gains && best.gain_from_a_fifth < least_telling_gain;
  double input = 0;
  for (const Prospect& one : findings.prospects) {
    const bool is_served = wait_call_of(recording.tree, one.stack) != WaitCall::read;
    if (one.target.activity == Activity::input && is_served) input += one.path_share;
  }
  doubt_if(recording.lost_events > 0, Doubt::lost_events);
  doubt_if(samples < fewest_sample_periods, Doubt::too_short);
  doubt_if(!has_gains, Doubt::bad_replay);
  doubt_if(is_spread, Doubt::spread);
  doubt_if(has_gains && !is_spread && has_close_rival(findings, samples), Doubt::close_rival);
  doubt_if(path_doubt > most_path_doubt, Doubt::unsure_wakers);
  doubt_if(best.target.activity == Activity::unexplained, Doubt::unexplained);
  doubt_if(findings.rival.has_value(), Doubt::other_work);
  const auto pair = findings.stopped_together;
  doubt_if(pair && (best.job == pair->first || best.job == pair->second), Doubt::stopped_together);
  doubt_if(input > little_input && input < much_input, Doubt::unpaced_input);
  doubt_if(recording.sight == Sight::proc && recording.threads > 1, Doubt::no_stacks);
}

}  // namespace weir::watch
