#include "compare/slices.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "micro/engine/sampler.hpp"

namespace weir::compare {
namespace {

using micro::SideAnswer;
using micro::SideOrder;
using micro::SliceTimes;

/// Short, so that the machine is the same for both sides and most slices see no interrupt.
constexpr Seconds slice_time{50e-6};
/// An iteration this long loses little to caches that the other side has used.
constexpr Seconds long_iteration{0.001};
/// A first iteration is not worth repeating if it takes this long.
constexpr Seconds very_long_iteration{0.1};
constexpr Seconds costly_setup{0.1};
constexpr std::uint64_t most_slices = 500;
/// Shorter ones make a mean no more exact, and on a busy machine each waits for the core.
constexpr double watch_slices = 64;
/// Threads need this long to spread over the cores.
constexpr Seconds least_whole_turn{0.01};
/// A set-up this long is the sign of much data.
constexpr Seconds large_setup{0.0015};
/// Most long slices lose the core for a moment, which leaves their caches as they were.
constexpr double real_to_cpu_when_displaced = 1.02;

Seconds greater(const Both<SideAnswer>& known, Seconds SideAnswer::*time) {
  return std::max(known[0].*time, known[1].*time);
}

bool can_be_sliced(const Both<SideAnswer>& known) {
  return known[0].can_be_sliced && known[1].can_be_sliced;
}

bool has_much_data(const Both<SideAnswer>& known) {
  return greater(known, &SideAnswer::setup_time) >= large_setup;
}

/// How many times `part` goes into `whole`; at least once.
std::uint64_t times(Seconds whole, Seconds part) {
  const auto most = static_cast<double>(micro::most_iterations) / most_slices;
  return static_cast<std::uint64_t>(std::clamp(std::round(whole / part), 1.0, most));
}

std::uint64_t times_to_fill(Seconds whole, Seconds part) {
  return times(std::ceil(whole / part) * part, part);
}

Seconds pace_of(const SideAnswer& side) { return Nanoseconds{std::max(side.pace_ns, least_ns)}; }

/// How many iterations last that long at least.
std::uint64_t count_for(const Both<SideAnswer>& known, std::size_t side, Seconds time) {
  const Seconds pace = matched_pace(pace_of(known.at(side)), pace_of(known.at(1 - side)));
  return times_to_fill(time, pace);
}

/// One loop a side, with no turns inside it.
SideOrder plan_loops(const Both<SideAnswer>& known, micro::Method method, Seconds time) {
  time = std::max({time, least_whole_turn, greater(known, &SideAnswer::warmup)});
  SideOrder order{.method = method};
  for (const std::size_t side : {0U, 1U}) {
    const std::uint64_t fixed = known.at(side).fixed_iterations;
    order.slicing.at(side).iterations = fixed > 0 ? fixed : count_for(known, side, time);
  }
  return order;
}

/// A side's share of the cache changes slowly. In a short pair that looks like a bias of the
/// process, which would call for shorter ones still.
Seconds least_time_for_data(const Both<SideAnswer>& known) {
  constexpr double setups = 12;
  constexpr Seconds most{0.04};
  if (!has_much_data(known)) return {};
  return std::min(setups * greater(known, &SideAnswer::setup_time), most);
}

/// Data that fills the shared cache needs turns of several passes. In short ones each side pays for
/// the other's traffic, and one can keep the other out: pairs of a chase through 8 MiB differed by
/// 20% with slices of 0.3 ms, and by 6% with 3 ms. Much longer ones are too few to trim.
Seconds turn_for_data(const Both<SideAnswer>& known) {
  constexpr Seconds longest{0.004};
  if (!has_much_data(known)) return {};
  return std::min(2 * greater(known, &SideAnswer::setup_time), longest);
}

SideOrder plan_slices(const Both<SideAnswer>& known, Seconds measuring_time, Seconds pace) {
  const Seconds length = std::max({slice_time, greater(known, &SideAnswer::sample_time),
                                   measuring_time / most_slices, turn_for_data(known)});
  micro::Slicing usual{.batch = times(length, pace)};
  if (pace < long_iteration) usual.settling = times(length / 4, pace);
  const Seconds each = pace * (usual.settling + 2 * usual.batch) / 2;

  SideOrder order{.method = micro::Method::slices, .slices = times(measuring_time, 2 * each) * 2};
  order.levels_time = has_much_data(known);
  if (pace < very_long_iteration) {
    // A large set-up leaves the caches in a state that fades about as slowly as it was made. With
    // no allowance for that, a chase through 8 MiB differed six times as much between processes.
    const Seconds setup = greater(known, &SideAnswer::setup_time);
    const Seconds fading =
        std::max(std::min(setup, costly_setup) / 2, least_time_for_data(known) / 3);
    order.warmup =
        times(std::max({measuring_time / 8, fading, greater(known, &SideAnswer::warmup)}),
              2 * each) *
        2;
    if (pace >= long_iteration && order.warmup == 2) order.warmup = 1;
  } else if (pace > measuring_time) {
    order.slices = 1;
  }
  order.slices += order.warmup;

  for (const SideAnswer& side : known) {
    if (side.fixed_iterations == 0) continue;
    // Each of its iterations counts, as when it runs alone.
    order.warmup = usual.settling = 0;
    order.levels_time = false;
    order.slices = std::clamp<std::uint64_t>(side.fixed_iterations / usual.batch, 1, most_slices);
  }
  for (const SideAnswer& side : known) {
    if (side.fixed_iterations > 0) order.slices = std::min(order.slices, side.fixed_iterations);
  }
  usual.iterations = order.slices * usual.batch + order.slices / 2 * usual.settling;
  for (const std::size_t side : {0U, 1U}) {
    const std::uint64_t fixed = known.at(side).fixed_iterations;
    order.slicing.at(side) = fixed > 0 ? micro::Slicing{fixed, 0, fixed / order.slices} : usual;
  }
  return order;
}

/// Only its first slices are untimed, so that no rare cost can fall between two.
SideOrder plan_watch(const Both<SideAnswer>& known, Seconds time) {
  const Seconds length =
      std::max({time / watch_slices, greater(known, &SideAnswer::sample_time), turn_for_data(known),
                pace_of(known[0]) / 2, pace_of(known[1]) / 2});
  SideOrder order{.method = micro::Method::slices};
  order.warmup =
      times(std::max(least_time_for_data(known), greater(known, &SideAnswer::warmup)), length);
  order.slices = order.warmup + times_to_fill(time, length);
  order.levels_time = has_much_data(known);
  for (const std::size_t side : {0U, 1U}) {
    const std::uint64_t batch = count_for(known, side, length);
    order.slicing.at(side) = {.iterations = order.slices * batch, .batch = batch};
  }
  return order;
}

/// The same slice of each side (a match), or a sum of such.
struct SlicePair {
  Both<SliceTimes> sides;
  double count = 0;
  bool was_preempted = false;

  /// Of an iteration.
  [[nodiscard]] double time(std::size_t side, bool waits) const {
    return std::max((waits ? sides.at(side).real_ns : sides.at(side).cpu_ns) / count, least_ns);
  }
};

bool lost_its_core(const SliceTimes& slice) {
  return slice.preempted && slice.real_ns > real_to_cpu_when_displaced * slice.cpu_ns;
}

SlicePair sum(std::span<const SlicePair> matches) {
  SlicePair total;
  for (const SlicePair& match : matches) {
    for (const std::size_t side : {0U, 1U}) {
      const SliceTimes& slice = match.sides.at(side);
      total.sides.at(side).real_ns += slice.preempted ? slice.cpu_ns : slice.real_ns;
      total.sides.at(side).cpu_ns += slice.cpu_ns;
    }
    total.count += match.count;
    total.was_preempted = total.was_preempted || match.was_preempted;
  }
  return total;
}

/// A side's first slice in a turn finds colder caches than its second: by a fifth, in a scan of
/// 32 MiB. Two matches in a row hold one of each for both sides, so they stand or fall together.
std::vector<SlicePair> in_twos(std::span<const SlicePair> matches) {
  std::vector<SlicePair> joined(std::max<std::size_t>(matches.size() / 2, 1));
  for (std::size_t at = 0; at < matches.size(); ++at) {
    SlicePair& two = joined[std::min(at / 2, joined.size() - 1)];
    two = sum(std::array{two, matches[at]});
  }
  return joined;
}

/// The sum of the middle half, by their ratios.
SlicePair steady_sum(std::span<const SlicePair> all, bool waits) {
  std::vector<SlicePair> matches(all.begin(), all.end());
  // Whoever took the core has also used its caches.
  if (std::ranges::count_if(matches, &SlicePair::was_preempted) * 2 <= std::ssize(matches)) {
    std::erase_if(matches, std::mem_fn(&SlicePair::was_preempted));
  }
  std::ranges::sort(matches, {}, [&](const SlicePair& match) {
    const SlicePair one = sum({&match, 1});
    return one.time(1, waits) / one.time(0, waits);
  });
  const std::size_t trim = (matches.size() + 1) / 4;
  return sum(std::span{matches}.subspan(trim, matches.size() - 2 * trim));
}

}  // namespace

SideOrder plan_turns(const Both<SideAnswer>& known, const PairRequest& request) {
  // A loop of a quarter of its set-up adds little to the cost of a pair.
  const Seconds time =
      std::max(request.measuring_time, greater(known, &SideAnswer::setup_time) / 8);
  SideOrder order;
  if (!request.metric.empty()) {
    order = plan_loops(known, micro::Method::survey, watch_time);
  } else if (!can_be_sliced(known) || request.pairing == Pairing::apart) {
    order = plan_loops(known, micro::Method::whole, time);
  } else if (request.pairing == Pairing::watch) {
    order = plan_watch(known, time);
  } else {
    order = plan_slices(known, std::max(time, least_time_for_data(known)),
                        std::max(pace_of(known[0]), pace_of(known[1])));
  }
  order.leader = request.leader;
  order.loops_share_core = !known[0].has_helpers && !known[1].has_helpers;
  // A side that moves after its set-up leaves its data in another core's caches. But threads that
  // the set-up starts would inherit the one core, and costly set-ups are better run side by side.
  order.setups_share_core = order.loops_share_core && !known[0].had_any_helpers &&
                            !known[1].had_any_helpers &&
                            greater(known, &SideAnswer::setup_time) < costly_setup;
  return order;
}

bool is_brief(const Both<SideAnswer>& known, const SideOrder& order) {
  if (known[0].fixed_iterations > 0 || known[1].fixed_iterations > 0) return false;
  const auto length = [&](std::size_t side) {
    return pace_of(known.at(side)) * order.slicing.at(side).iterations;
  };
  return std::min(length(0), length(1)) < watch_time;
}

void weigh_slices(const Both<SideAnswer>& known, const Both<std::vector<SliceTimes>>& slices,
                  PairResult& pair) {
  std::vector<SlicePair> matches(std::min(slices[0].size(), slices[1].size()));
  for (std::size_t at = 0; at < matches.size(); ++at) {
    const Both<SliceTimes> sides{slices[0][at], slices[1][at]};
    matches[at] = {sides, 1, std::ranges::any_of(sides, lost_its_core)};
  }
  if (can_be_sliced(known) && has_much_data(known)) matches = in_twos(matches);
  const SlicePair all = sum(matches);
  const SlicePair steady = steady_sum(matches, pair.waits);
  for (const std::size_t side : {0U, 1U}) {
    pair.costs.at(side).real_ns = all.time(side, true);
    pair.costs.at(side).cpu_ns = all.time(side, false);
  }
  pair.steady_ns = {steady.time(0, pair.waits), steady.time(1, pair.waits)};
}

}  // namespace weir::compare
