#include "link/analysis/course.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "link/analysis/slices.hpp"
#include "link/control/connection.hpp"
#include "link/kind/keys.hpp"
#include "link/kind/slice.hpp"

namespace weir::link {
namespace {

/// The outage in which a run ended, if it did.
std::optional<Outage> last_outage(const Record& record, std::size_t flow, Seconds window) {
  const ArrivalWatch& arrivals = record.timeline.arrivals(flow);
  std::optional<Outage> outage = arrivals.open_outage();
  const std::vector<Moment>& own = record.timeline.at(Side::client).moments();
  if (!record.lost_server) {
    // After the last send, silence is no outage.
    if (outage) outage->length = std::min(outage->end(), window) - outage->start;
  } else if (!outage && !own.empty() &&
             own.back().time - arrivals.last_arrival() >= control::silence_limit) {
    // The server could not tell of it.
    outage = {arrivals.last_arrival(), own.back().time - arrivals.last_arrival()};
  }
  return outage && outage->length >= shortest_outage ? outage : std::nullopt;
}

/// TCP's first wait is at most a second, and each further one is as long as all before it. A longer
/// gap is no wait of TCP's: the path has let new connections through, and not this one.
Seconds time_to_resume(const Outage& gap, std::span<const Seconds> returns) {
  constexpr Seconds first_wait{1};
  const auto after = std::ranges::upper_bound(returns, gap.end() - tick_time);
  if (after == returns.begin()) return {};
  const Seconds out = *std::prev(after) - gap.start;
  return out > Seconds{} && gap.length <= 2 * out + first_wait ? gap.length - out : Seconds{};
}

std::vector<Outage> gaps_of(const Record& record, std::size_t flow, Seconds window) {
  std::vector<Outage> gaps = record.timeline.arrivals(flow).past_outages();
  if (const auto last = last_outage(record, flow, window)) gaps.push_back(*last);
  for (Outage& gap : gaps) gap.resuming = time_to_resume(gap, record.returns);
  return gaps;
}

/// Gaps that are too short for an outage.
double short_pauses(std::span<const Progress> slices) {
  double count = 0;
  Seconds pause{};
  for (const Progress& slice : slices) {
    const bool is_silent = !(slice.received_bits.per_second > 0);
    if (!is_silent && pause > Seconds{} && pause < shortest_outage - tick_time) ++count;
    pause = is_silent ? pause + slice.length : Seconds{};
  }
  return count;
}

/// On a path that loses much, TCP often waits for a timeout, and each time that the same segment is
/// lost again, twice as long. So some of its pauses are long.
bool is_tcps_own(const Outage& gap, const TcpTotals& tcp, double pauses) {
  constexpr Seconds least_timeout{0.2};
  constexpr double least_chance = 0.001;
  const double losses = std::log2(gap.length / (least_timeout + tcp.round_trip) + 1) - 1;
  return pauses * std::pow(tcp.loss, losses) >= least_chance;
}

std::string describe_outages(std::span<const Outage> outages) {
  const Outage& longest = *std::ranges::max_element(outages, {}, &Outage::length);
  std::string when =
      fmt::format("for {:.1f} s, from {:.1f} s on", longest.length.count(), longest.start.count());
  if (longest.resuming > Seconds{}) {
    when += fmt::format("; the path was back after {:.1f} s", longest.out().count());
  }
  if (outages.size() == 1) return fmt::format("There was an outage: nothing arrived {}.", when);
  return fmt::format(
      "There were {}{} outages, of {:.1f} s in all. In the longest, nothing arrived {}.",
      outages.size() >= ArrivalWatch::max_outages ? "at least " : "", format_count(outages.size()),
      sum_of(outages).out().count(), when);
}

void add_outages(Run& run, std::span<const Outage> outages) {
  const TrafficKind& keys = throughput_kind();
  const auto tenths = [](Seconds time) { return std::round(time.count() * 10) / 10; };
  List stored;
  for (const Outage& outage : outages) {
    Fields one;
    keys.outage.start.set(one, tenths(outage.start));
    keys.outage.seconds.set(one, tenths(outage.out()));
    stored.emplace_back(std::move(one));
  }
  keys.outages.set(run, std::move(stored));
  if (!outages.empty()) run.notes.push_back(describe_outages(outages));
}

/// Puts the rate of a load beside the round trips of the same time.
void add_load_rates(std::vector<Fields>& stored, std::span<const Progress> slices,
                    const Record& record, std::size_t load) {
  const SliceKeys& keys = link_keys().slice;
  const Field<double>& key = record.plan.flows[load].role == Role::forward
                                 ? keys.load_received
                                 : keys.reverse_load_received;
  const std::vector<Progress> loads = Slicer{record, load}.all();
  for (std::size_t index = 0; index < slices.size(); ++index) {
    const Seconds middle = slices[index].start + slices[index].length / 2;
    const auto found = std::ranges::lower_bound(
        loads, middle, {}, [](const Progress& one) { return one.start + one.length; });
    if (found != loads.end()) key.set(stored[index], std::round(found->received_bits.per_second));
  }
}

void add_delays(Run& run, const Record& record, const Flow& flow, const OneWayDelays& delays) {
  const TrafficKind& keys = throughput_kind();
  const bool are_round_trips = flow.role == Role::ping_pong;
  if (!delays.mean) {
    if (!are_round_trips && !record.plan.traits().datagrams) return;
    return keys.one_way_delay.set_absent(run, "no message that bore a time stamp arrived");
  }
  keys.one_way_delay.set(run, *delays.mean);
  if (delays.most) keys.most_one_way_delay.set(run, *delays.most);
  if (delays.mean_return) latency_kind().return_delay.set(run, *delays.mean_return);
}

}  // namespace

std::vector<Outage> find_outages(const Record& record, std::size_t flow, const FlowTotals& totals) {
  std::vector<Outage> outages = gaps_of(record, flow, totals.sender.span);
  const Seconds stall = std::max(totals.sender.longest_stall, totals.receiver.longest_stall);
  std::erase_if(outages, [&](const Outage& one) { return stall >= one.length / 2; });
  if (totals.tcp && !outages.empty()) {
    const double pauses = short_pauses(Slicer{record, flow}.all());
    std::erase_if(outages,
                  [&](const Outage& one) { return is_tcps_own(one, *totals.tcp, pauses); });
  }
  if (record.plan.flows[flow].role != Role::ping_pong || record.plan.flows.size() == 1) {
    return outages;
  }
  // A request that is lost behind a full queue holds up a stream of them for a second or more.
  std::vector<Outage> of_loads;
  for (std::size_t load = 1; load < record.plan.flows.size(); ++load) {
    std::ranges::copy(gaps_of(record, load, totals.sender.span), std::back_inserter(of_loads));
  }
  std::erase_if(outages, [&](const Outage& one) {
    return !record.plan.traits().datagrams &&
           std::ranges::none_of(of_loads, [&](const Outage& other) {
             return other.start < one.end() && one.start < other.end();
           });
  });
  return outages;
}

Outage sum_of(std::span<const Outage> outages) {
  Outage total;
  for (const Outage& outage : outages) {
    total.length += outage.length;
    total.resuming += outage.resuming;
  }
  return total;
}

void add_course(Run& run, const Record& record, std::size_t flow, std::span<const Outage> outages) {
  const Slicer slicer(record, flow);
  const std::vector<Progress> slices = slicer.all();
  std::vector<Fields> stored;
  std::ranges::transform(slices, std::back_inserter(stored), stored_slice);
  if (record.plan.flows[flow].role == Role::ping_pong) {
    for (std::size_t load = 1; load < record.plan.flows.size(); ++load) {
      add_load_rates(stored, slices, record, load);
    }
  }
  link_keys().timeline.set(
      run, List(std::move_iterator(stored.begin()), std::move_iterator(stored.end())));
  add_outages(run, outages);
  add_delays(run, record, record.plan.flows[flow], slicer.delays());
}

}  // namespace weir::link
