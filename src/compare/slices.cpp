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
constexpr std::uint64_t most_slices = 2000;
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

std::vector<SideOrder> plan_whole(const Both<SideAnswer>& known, Seconds measuring_time,
                                  Seconds pace, std::size_t leader) {
  const Seconds turn =
      std::max({measuring_time / 2, least_whole_turn, greater(known, &SideAnswer::warmup)});
  SideOrder order{.method = micro::Method::whole, .leader = leader};
  Seconds cost = greater(known, &SideAnswer::setup_time);
  for (const std::size_t side : {0U, 1U}) {
    const std::uint64_t fixed = known.at(side).fixed_iterations;
    order.slicing.at(side).iterations = fixed > 0 ? fixed : times(turn, pace);
    cost += pace * order.slicing.at(side).iterations / 2;
  }
  const bool is_costly_to_repeat = cost > 3 * turn;
  if (is_costly_to_repeat) return {order};
  SideOrder reversed = order;
  reversed.leader = 1 - leader;
  return {order, reversed};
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

/// The same slice of each side (a match), or a sum of such.
struct SlicePair {
  Both<SliceTimes> sides;
  double count = 0;
  bool was_preempted = false;

  [[nodiscard]] double ratio(bool waits) const {
    const auto time = [&](const SliceTimes& slice) {
      return std::max(waits ? slice.real_ns : slice.cpu_ns, least_ns * count);
    };
    return time(sides[1]) / time(sides[0]);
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
    return sum({&match, 1}).ratio(waits);
  });
  const std::size_t trim = (matches.size() + 1) / 4;
  return sum(std::span{matches}.subspan(trim, matches.size() - 2 * trim));
}

}  // namespace

std::vector<SideOrder> plan_turns(const Both<SideAnswer>& known, Seconds measuring_time,
                                  std::size_t leader) {
  const Seconds pace{std::max({known[0].pace_ns, known[1].pace_ns, least_ns}) * 1e-9};
  // A loop of a quarter of its set-up adds little to the cost of a pair.
  measuring_time = std::max(measuring_time, greater(known, &SideAnswer::setup_time) / 8);
  if (!can_be_sliced(known)) {
    return plan_whole(known, measuring_time, pace, leader);
  }
  SideOrder order = plan_slices(known, std::max(measuring_time, least_time_for_data(known)), pace);
  order.leader = leader;
  order.loops_share_core = !known[0].has_helpers && !known[1].has_helpers;
  // A side that moves after its set-up leaves its data in another core's caches. But threads that
  // the set-up starts would inherit the one core, and costly set-ups are better run side by side.
  order.setups_share_core = order.loops_share_core && !known[0].had_any_helpers &&
                            !known[1].had_any_helpers &&
                            greater(known, &SideAnswer::setup_time) < costly_setup;
  return {order};
}

void weigh_slices(const Both<SideAnswer>& known, const Both<std::vector<SliceTimes>>& slices,
                  Seconds measuring_time, PairResult& pair) {
  std::vector<SlicePair> matches(std::min(slices[0].size(), slices[1].size()));
  for (std::size_t at = 0; at < matches.size(); ++at) {
    const Both<SliceTimes> sides{slices[0][at], slices[1][at]};
    matches[at] = {sides, 1, std::ranges::any_of(sides, lost_its_core)};
  }
  if (can_be_sliced(known) && has_much_data(known)) matches = in_twos(matches);
  pair.ratio_with_outliers = sum(matches).ratio(pair.waits);
  const SlicePair kept = steady_sum(matches, pair.waits);
  for (const std::size_t side : {0U, 1U}) {
    pair.costs.at(side).real_ns = std::max(kept.sides.at(side).real_ns / kept.count, least_ns);
    pair.costs.at(side).cpu_ns = std::max(kept.sides.at(side).cpu_ns / kept.count, 0.0);
  }
  if (matches.size() < 2) return;
  const std::size_t half = matches.size() / 2;
  const double first = steady_sum(std::span{matches}.first(half), pair.waits).ratio(pair.waits);
  const double second = steady_sum(std::span{matches}.subspan(half), pair.waits).ratio(pair.waits);
  pair.noise = {std::log(first / second) / 2, measuring_time};
}

}  // namespace weir::compare
