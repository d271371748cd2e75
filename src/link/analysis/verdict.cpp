#include "link/analysis/verdict.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "link/analysis/advice.hpp"
#include "link/analysis/course.hpp"
#include "link/analysis/tcp_path.hpp"

namespace weir::link {
namespace {

/// On a network, an end that used less of a core had little to do, however long it waited for one.
constexpr double least_limiting_cpu_percent = 10;
/// A thread waited for its core if it was off it, with work to do, for this much of all the time,
/// and got less than this share of the time that it wanted.
constexpr double off_core_percent = 10;
constexpr double starved_share = 0.75;

bool lacks_cores(const EndTotals& end, std::uint64_t streams) {
  const double thread_percent = end.cpu_percent / static_cast<double>(streams);
  return end.sharers > 1 && thread_percent * static_cast<double>(end.sharers) >= saturated_percent;
}

bool waited_for_core(const EndTotals& end) {
  return end.busy_percent - end.cpu_percent >= off_core_percent &&
         end.cpu_percent < starved_share * end.busy_percent;
}

/// While one end is off its core, the other waits for it, so neither seems to lack time. But then
/// there is hardly a moment at which both wait for the network.
bool took_turns_waiting(const FlowTotals& totals) {
  const double queued = totals.sender.queued_percent + totals.receiver.queued_percent;
  const double cpu = totals.sender.cpu_percent + totals.receiver.cpu_percent;
  return queued >= off_core_percent &&
         queued + cpu / static_cast<double>(totals.streams) >= saturated_percent;
}

LinkVerdict limited_by_end(LinkLimit which, const EndTotals& end, const FlowTotals& totals) {
  const std::string_view name = link_keys().limit.word(which);
  if (end.sharers > 1) {
    return {LinkLimit::cores,
            fmt::format("The cores limited it: {} threads shared one at the {}. Try fewer "
                        "--streams, or more cores.",
                        end.sharers, name)};
  }
  return {which,
          fmt::format(
              "The {} limited it: its {} was {:.0f}% busy. With cores to spare, try --streams {}.",
              name, totals.streams > 1 ? "busiest thread" : "thread", end.busy_percent,
              2 * totals.streams)};
}

/// For a sender that went as fast as it could.
LinkVerdict limit_of_speed(const FlowEvidence& seen) {
  const auto& [plan, flow, totals, causes, window, outages, slices, held_rate, is_in_memory] = seen;
  const bool datagrams = !causes.empty();
  const bool is_on_a_path = totals.tcp && !is_in_memory;
  const auto was_idle = [is_on_a_path](const EndTotals& end) {
    return is_on_a_path && end.cpu_percent < least_limiting_cpu_percent;
  };
  const auto by_tcp = [&] {
    return limit_of_tcp(seen.plan, seen.totals, *seen.totals.tcp, seen.rate_over(seen.window),
                        seen.slices,
                        was_idle(seen.totals.sender) && was_idle(seen.totals.receiver));
  };
  if (totals.tcp && has_stunted_window(*totals.tcp)) return by_tcp();
  // Nothing but a wait for room can hold a paced sender up.
  const bool fell_behind = flow.rate && totals.sender.blocked_percent < 100 * negligible_share;
  if (fell_behind || lacks_cores(totals.sender, totals.streams) ||
      (!is_held_back(totals) && !was_idle(totals.sender))) {
    if (totals.sender.mostly_waited() && totals.sender.sharers == 1) {
      return {LinkLimit::sender, "The sender limited it: its thread was kept off its core."};
    }
    return limited_by_end(LinkLimit::sender, totals.sender, totals);
  }
  const bool receiver_can_hold_back =
      !datagrams || totals.back_pressure || (flow.queues && !flow.is_one_sided());
  // In memory there is no network to wait for.
  const bool waited_for_turn = totals.back_pressure && totals.receiver.sharers > 1;
  const bool is_saturated = totals.receiver.busy_percent >= saturated_percent &&
                            (datagrams || !waited_for_core(totals.receiver));
  if (receiver_can_hold_back &&
      (waited_for_turn || lacks_cores(totals.receiver, totals.streams) || is_saturated)) {
    return limited_by_end(LinkLimit::receiver, totals.receiver, totals);
  }
  // TCP cannot tell an end that is off its core from a slow network or a usual window.
  const auto was_kept_off = [&](const EndTotals& end) {
    return (waited_for_core(end) || took_turns_waiting(totals)) && !was_idle(end);
  };
  if (totals.tcp && (was_kept_off(totals.sender) || was_kept_off(totals.receiver))) {
    return {LinkLimit::cores,
            "The cores limited it: other work kept its threads off them. Try other --cpus, or a "
            "quieter machine."};
  }
  if (totals.tcp) return by_tcp();
  // A stream with no network under it has nothing else to wait for.
  if (!plan.traits().uses_network && !datagrams) {
    return {LinkLimit::send_buffer,
            fmt::format("The sender's socket buffer limited it, {:.0f}% of the time. {}",
                        totals.sender.blocked_percent,
                        unix_buffer_advice(totals.sender.buffer.value_or(0)))};
  }
  return {LinkLimit::network,
          fmt::format("The network limited it: the sender waited for it {:.0f}% of the time.",
                      totals.sender.blocked_percent)};
}

/// Buffers took all that was written, so the sender never waited, and yet it was not the limit.
bool sat_in_buffers(const Flow& flow, const FlowTotals& totals, Seconds window,
                    bool stream_fell_short) {
  const bool mostly_drained = !flow.rate && totals.lost() == 0 && window > 2 * totals.sender.span &&
                              totals.receiver.mostly_waited();
  return (mostly_drained || stream_fell_short) && lagged(totals, window) && !is_held_back(totals);
}

/// For a sender that held its rate.
LinkVerdict limit_of_pace(const FlowEvidence& seen, BitRate asked) {
  if (lagged(seen.totals, seen.window) &&
      seen.rate_over(seen.window).per_second < (1 - negligible_share) * asked.per_second) {
    return {LinkLimit::network, "The network limited it: it delivered less than the asked rate."};
  }
  return {LinkLimit::rate, "The asked rate limited it."};
}

/// The least delay of the run's later half, if that is more than a late wake-up and a few
/// datagrams.
std::optional<Seconds> standing_queue(const FlowEvidence& seen) {
  constexpr Seconds wake_up{0.001};
  constexpr double few = 4;
  if (seen.slices.size() < 2) return std::nullopt;
  const Seconds least =
      std::ranges::min(seen.slices.last(seen.slices.size() / 2), {}, &Progress::one_way_delay)
          .one_way_delay.value_or(Seconds{});
  const double queued = least / seen.window * static_cast<double>(seen.totals.received.messages);
  return least > wake_up && queued > few ? std::optional{least} : std::nullopt;
}

LinkVerdict limited_by_outages(const FlowEvidence& seen) {
  const Outage all = sum_of(seen.outages);
  const std::string resuming =
      all.resuming > Seconds{}
          ? fmt::format(", and TCP took {:.1f} s more to resume", all.resuming.count())
          : "";
  return {LinkLimit::network,
          fmt::format("The network limited it: it was out for {:.1f} s{}. In the rest of the run, "
                      "{} arrived.",
                      all.out().count(), resuming,
                      to_string(seen.rate_over(seen.window - all.length)))};
}

}  // namespace

LinkVerdict limit_of_loss(const Plan& plan, const FlowTotals& totals,
                          std::span<const Cause> causes) {
  const Cause& main = *std::ranges::max_element(causes, {}, &Cause::drops);
  std::string text =
      main.drops == totals.lost()
          ? fmt::format("All {} lost packets {}", format_count(main.drops), main.counter.phrase)
          : fmt::format("Of {} lost packets, {} {}", format_count(totals.lost()),
                        format_count(main.drops), main.counter.phrase);
  if (totals.lost() == 1) {
    text = fmt::format("The one lost packet {}", main.counter.phrase);
    if (const auto plural = text.find(" were "); plural != std::string::npos)
      text.replace(plural, 6, " was ");
  }
  const double busy = totals.receiver.busy_percent;
  if (main.counter.name == unattributed_drops.name && plan.traits().sockets && !totals.overflows) {
    return {
        LinkLimit::unknown,
        fmt::format("Packets lost: {}. The receiver does not tell whether they died on the way, "
                    "or overflowed its own socket.",
                    format_count(totals.lost()))};
  }
  if (!main.counter.blames_receiver) return {LinkLimit::network, text + "."};
  if (main.counter.name != socket_buffer_drops.name) {
    return {LinkLimit::receiver, fmt::format("{}; its thread was {:.0f}% busy.", text, busy)};
  }
  const std::string advice =
      overflow_advice(plan.socket_buffer, totals.receiver.buffer.value_or(0));
  if (totals.receiver.sharers > 1) {
    return {LinkLimit::receiver,
            fmt::format("{}; {} threads took turns on its core. {} Or try more cores.", text,
                        totals.receiver.sharers, advice)};
  }
  return {
      LinkLimit::receiver,
      fmt::format("{}; its thread was {:.0f}% busy. {}", text, busy,
                  busy >= saturated_percent ? fmt::format("Try --streams {}.", 2 * totals.streams)
                                            : advice)};
}

bool lagged(const FlowTotals& totals, Seconds window) {
  return totals.clock_window ||
         outlasts(window, totals.sender.extent, totals.receiver.longest_stall);
}

LinkVerdict find_limit(const FlowEvidence& seen) {
  const auto& [plan, flow, totals, causes, window, outages, slices, held_rate, is_in_memory] = seen;
  const bool datagrams = !causes.empty();
  const Seconds gaps = sum_of(outages).length;
  if (gaps >= negligible_share * window && gaps < window) return limited_by_outages(seen);
  if (sat_in_buffers(flow, totals, window, !datagrams && !held_rate)) {
    return {LinkLimit::network,
            "The network limited it: data arrived more slowly than it was written."};
  }
  const bool lost_some = datagrams && totals.lost() > 0;
  // A negligible loss is worth telling, but it is not what set the figure.
  if (lost_some && static_cast<double>(totals.lost()) / static_cast<double>(totals.sent.messages) >=
                       negligible_share) {
    LinkVerdict verdict = limit_of_loss(plan, totals, causes);
    if (const auto queue = standing_queue(seen); queue && verdict.limit == LinkLimit::network) {
      verdict.text =
          fmt::format("The link was full at {}, with a queue of {}. {}",
                      to_string(seen.rate_over(window)), to_string(*queue), verdict.text);
    }
    return verdict;
  }

  const std::optional<BitRate> asked = flow.bit_rate();
  LinkVerdict verdict = asked && held_rate ? limit_of_pace(seen, *asked) : limit_of_speed(seen);
  if (lost_some) verdict.text = limit_of_loss(plan, totals, causes).text + " " + verdict.text;
  return verdict;
}

}  // namespace weir::link
