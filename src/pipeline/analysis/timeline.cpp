#include "pipeline/analysis/timeline.hpp"

#include <algorithm>
#include <span>

namespace weir::pipeline {
namespace {

constexpr std::size_t most_slices = 32;
/// With fewer items in a slice, chance picks its bottleneck.
constexpr double least_slice_items = 8;

/// In a slice with no greater load than this, nothing is the bottleneck.
constexpr double idle_load = 0.05;
/// Stages that are nearly even swap places by chance. So the bottleneck has moved only if each led
/// the other by this much load in all, and in a short spell the new one by the second.
constexpr double clear_leads = 0.25;
constexpr double wide_lead = 0.35;

/// Consecutive steady slices with the same bottleneck.
using Spell = std::span<const TimeSlice>;

/// How far a spell's bottleneck is ahead of a rival, in load. The input's load is 1.
double lead(Spell spell, std::optional<std::size_t> rival) {
  double total = 0;
  for (const TimeSlice& slice : spell) {
    const auto load = [&](std::optional<std::size_t> stage) {
      if (stage) return slice.loads.stages[*stage].load();
      return slice.bottleneck ? 0.0 : 1.0;
    };
    total += load(slice.bottleneck) - load(rival);
  }
  return total / static_cast<double>(spell.size());
}

}  // namespace

std::vector<TimeSlice> slices_of(const Study& study, Range range, std::size_t count) {
  std::vector<TimeSlice> slices;
  for (const Range part : split(study.recording, range, count)) {
    TimeSlice& slice = slices.emplace_back(TimeSlice{usage(study.recording, part)});
    slice.loads = loads(study, slice.used);
    slice.steady = part.first >= study.steady_range.first && part.last <= study.steady_range.last;
    if (study.shape.order.empty()) continue;
    const Tightest top = tightest(study, slice.loads);
    if (top.limit != Resource::input && top.load > idle_load) slice.bottleneck = top.stage;
  }
  return slices;
}

std::vector<TimeSlice> timeline(const Study& study) {
  const Range steady = study.steady_range;
  const std::size_t windows = study.windows.size();
  if (study.whole.seconds <= 0) return {};
  const double items = delivery(study.shape, study.steady).items.value_or(1e9);
  std::vector<TimeSlice> slices;
  for (const auto& [range, most] : {std::pair{Range{0, steady.first}, most_slices},
                                    {steady, static_cast<std::size_t>(items / least_slice_items)},
                                    {{steady.last, windows}, most_slices}}) {
    const auto share = static_cast<std::size_t>(
        (most_slices - 3) * seconds_in(study.recording, range) / study.whole.seconds);
    std::ranges::move(slices_of(study, range, std::min(share, most)), std::back_inserter(slices));
  }
  return slices;
}

std::vector<BottleneckPeriod> bottleneck_periods(const std::vector<TimeSlice>& slices) {
  const auto steady =
      static_cast<std::size_t>(std::ranges::count(slices, true, &TimeSlice::steady));
  // A spell is short under a fifth of the steady part, and is passed over under an eighth.
  const auto counts = [&](Spell spell, std::optional<std::size_t> rival) {
    return spell.size() >= std::max<std::size_t>(4, steady / 5) || lead(spell, rival) > wide_lead;
  };
  std::vector<BottleneckPeriod> found;
  Spell last;
  for (auto first = slices.begin(); first != slices.end();) {
    const auto end = std::find_if(first, slices.end(), [&](const TimeSlice& slice) {
      return slice.bottleneck != first->bottleneck || slice.steady != first->steady;
    });
    const Spell spell{first, end};
    first = end;
    if (!spell.front().steady || spell.size() < std::max<std::size_t>(2, steady / 8)) continue;
    const std::optional<std::size_t> holder = spell.front().bottleneck;
    if (found.size() == 1 && found.back().stage != holder && !counts(last, holder)) found.clear();
    if (!found.empty() && found.back().stage == holder) {
      if (spell.size() > last.size()) last = spell;
    } else if (found.empty() ||
               (counts(spell, found.back().stage) &&
                lead(spell, found.back().stage) + lead(last, holder) > clear_leads)) {
      found.push_back({holder, spell.front().used.start});
      last = spell;
    }
  }
  return found;
}

}  // namespace weir::pipeline
