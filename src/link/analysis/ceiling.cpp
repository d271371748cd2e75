#include "link/analysis/ceiling.hpp"

#include <algorithm>
#include <cmath>

#include <weir/statistics.hpp>

namespace weir::link {
namespace {

/// Fewer losses can lie on one line by chance.
constexpr std::size_t least_lossy_slices = 10;
/// With N losses by chance in a time T, a flow strays from its mean rate by about 0.3 of T / √N,
/// and by under this share in one run of a hundred. Behind a policer it is mostly under it.
constexpr double most_straying = 0.05;
/// Of the lossy slices; the others may hold a timeout, or a pause of an end.
constexpr double percent_on_the_line = 80;
/// A burst is worth the name if it lifts the mean of the whole run by this ratio.
constexpr double least_burst_ratio = 1.02;

using SliceSpan = std::span<const Progress>;

std::uint64_t retransmits_in(const Progress& slice) {
  return slice.tcp ? slice.tcp->retransmits : 0;
}

Seconds length_of(SliceSpan slices) {
  return slices.back().start + slices.back().length - slices.front().start;
}

BitRate mean_rate_of(SliceSpan slices) {
  double bits = 0;
  for (const Progress& slice : slices)
    bits += slice.received_bits.per_second * slice.length.count();
  return {bits / length_of(slices).count()};
}

/// From the end of the first slice with a loss to that of the last.
SliceSpan between_losses(SliceSpan slices) {
  while (!slices.empty() && retransmits_in(slices.back()) == 0) {
    slices = slices.first(slices.size() - 1);
  }
  const auto first = std::ranges::find_if(slices, retransmits_in);
  return first == slices.end() ? SliceSpan{} : SliceSpan{first + 1, slices.end()};
}

// A policer drops when its bucket is empty, which is when the flow is furthest ahead of its rate.
bool loses_when_ahead(SliceSpan slices, BitRate rate) {
  std::vector<double> leads{0};
  for (const Progress& slice : slices) {
    leads.push_back(leads.back() +
                    (slice.received_bits.per_second / rate.per_second - 1) * slice.length.count());
  }
  const double furthest = std::ranges::max(leads);
  std::vector<double> shortfalls;
  double losses = 0;
  for (std::size_t index = 0; index < slices.size(); ++index) {
    if (retransmits_in(slices[index]) == 0) continue;
    losses += static_cast<double>(retransmits_in(slices[index]));
    // A segment is sent again a round trip after its loss, which may be in the slice before.
    const double lead =
        std::max({leads[index > 0 ? index - 1 : 0], leads[index], leads[index + 1]});
    shortfalls.push_back(furthest - lead);
  }
  std::ranges::sort(shortfalls);
  return shortfalls.size() >= least_lossy_slices &&
         percentile(shortfalls, percent_on_the_line) <=
             most_straying * length_of(slices).count() / std::sqrt(losses);
}

Seconds round_trip_of(SliceSpan slices, double percent) {
  std::vector<double> times;
  for (const Progress& slice : slices) {
    times.push_back(slice.tcp.value_or(Progress::Tcp{}).round_trip.count());
  }
  std::ranges::sort(times);
  return Seconds{percentile(times, percent)};
}

}  // namespace

// The burst of a deep bucket can overflow the queue of the link behind it. Those losses are on no
// line, so after such a burst the later half and quarter of the run are tried too.
std::optional<Ceiling> find_ceiling(std::span<const Progress> slices,
                                    const std::function<bool(Seconds)>& shows_queue) {
  for (const std::size_t part : {1U, 2U, 4U}) {
    const SliceSpan late = between_losses(slices.last(slices.size() / part));
    if (late.empty()) break;
    const SliceSpan early{slices.data(), late.data()};
    const BitRate rate = mean_rate_of(late);
    const bool had_burst = mean_rate_of(slices.first(early.size() + late.size())).per_second >=
                           least_burst_ratio * rate.per_second;
    if (part > 1 && !(had_burst && shows_queue(round_trip_of(early, 75)))) continue;
    if (rate.per_second > 0 && loses_when_ahead(late, rate) &&
        !shows_queue(round_trip_of(late, 50))) {
      return Ceiling{rate, had_burst ? std::optional{mean_rate_of(early)} : std::nullopt};
    }
  }
  return std::nullopt;
}

}  // namespace weir::link
