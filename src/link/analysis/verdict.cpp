#include "link/analysis/verdict.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace weir::link {
namespace {

/// A thread this busy has no reserve worth the name.
constexpr double saturated_percent = 85;
/// TCP's own account of what it waited for counts from this share of the time.
constexpr double tcp_limited_percent = 30;

bool lacks_cores(const EndTotals& end, std::uint64_t streams) {
  const double thread_percent = end.cpu_percent / static_cast<double>(streams);
  return end.sharers > 1 && thread_percent * static_cast<double>(end.sharers) >= saturated_percent;
}

/// A fair part of the time, a thread had work to do and was not running.
bool waited_for_core(const EndTotals& end) {
  return end.busy_percent - end.cpu_percent >= 10 && end.cpu_percent < 0.75 * end.busy_percent;
}

Verdict limited_by_end(std::string_view name, const EndTotals& end, const Totals& totals) {
  if (end.sharers > 1) {
    return {"cores", fmt::format("The cores limited it: {} threads shared one at the {}. Try fewer "
                                 "--streams, or more cores.",
                                 end.sharers, name)};
  }
  return {std::string{name},
          fmt::format(
              "The {} limited it: its {} was {:.0f}% busy. With cores to spare, try --streams {}.",
              name, totals.streams > 1 ? "busiest thread" : "thread", end.busy_percent,
              2 * totals.streams)};
}

/// For a sender that went as fast as it could.
Verdict limit_of_speed(const Flow& flow, const Totals& totals, bool datagrams) {
  if (lacks_cores(totals.sender, totals.streams) || !is_held_back(totals)) {
    if (totals.sender.busy_percent < 50 && totals.sender.sharers == 1) {
      return {"sender", "The sender limited it: its thread was kept off its core."};
    }
    return limited_by_end("sender", totals.sender, totals);
  }
  const bool receiver_can_hold_back =
      !datagrams || totals.back_pressure || (flow.queues && !flow.is_one_sided());
  // In memory there is no network to wait for.
  const bool waited_for_turn = totals.back_pressure && totals.receiver.sharers > 1;
  if (receiver_can_hold_back && (waited_for_turn || lacks_cores(totals.receiver, totals.streams) ||
                                 totals.receiver.busy_percent >= saturated_percent)) {
    return limited_by_end("receiver", totals.receiver, totals);
  }
  if (const double share = totals.window_limited_percent.value_or(0);
      share >= tcp_limited_percent) {
    return {"receiver_window",
            fmt::format("The receiver's window limited it, {:.0f}% of the time. Try "
                        "a larger --socket-buffer, or more --streams.",
                        share)};
  }
  // A stream with no TCP under it has nothing else to wait for.
  const double share =
      totals.buffer_limited_percent.value_or(datagrams ? 0 : totals.sender.blocked_percent);
  if (share >= tcp_limited_percent || (!datagrams && !totals.retransmits)) {
    return {"send_buffer",
            fmt::format("The sender's socket buffer limited it, {:.0f}% of the time. Try "
                        "a larger --socket-buffer.",
                        share)};
  }
  // TCP cannot tell an end that is off its core from a slow network, even on loopback.
  if (!datagrams && (waited_for_core(totals.sender) || waited_for_core(totals.receiver))) {
    return {"cores",
            "The cores limited it: other work kept its threads off them. Try other --cpus, or a "
            "quieter machine."};
  }
  return {"network",
          fmt::format("The network{} limited it: the sender waited for it {:.0f}% of the time.",
                      datagrams ? "" : ", as TCP's congestion control judges it,",
                      totals.sender.blocked_percent)};
}

Verdict limit_of_loss(const Totals& totals, std::span<const Cause> causes) {
  const Cause& main = *std::ranges::max_element(causes, {}, &Cause::drops);
  std::string text =
      main.drops == totals.lost()
          ? fmt::format("All {} lost packets {}", format_count(main.drops), main.phrase)
          : fmt::format("Of {} lost packets, {} {}", format_count(totals.lost()),
                        format_count(main.drops), main.phrase);
  if (totals.lost() == 1) {
    text = fmt::format("The one lost packet {}", main.phrase);
    if (const auto plural = text.find(" were "); plural != std::string::npos)
      text.replace(plural, 6, " was ");
  }
  const double busy = totals.receiver.busy_percent;
  if (main.name == "missed" || main.name == "no_buffer" || main.name == "handover") {
    return {"receiver", fmt::format("{}; its thread was {:.0f}% busy.", text, busy)};
  }
  if (main.name != socket_buffer_cause) return {"network", text + "."};
  if (totals.receiver.sharers > 1) {
    return {"receiver", fmt::format("{}; {} threads took turns on its core. Try more cores, or a "
                                    "larger --socket-buffer.",
                                    text, totals.receiver.sharers)};
  }
  return {"receiver",
          fmt::format("{}; its thread was {:.0f}% busy. Try {}.", text, busy,
                      busy >= saturated_percent ? fmt::format("--streams {}", 2 * totals.streams)
                                                : "a larger --socket-buffer")};
}

/// Buffers took all that was written, so the sender never waited, and yet it was not the limit.
bool sat_in_buffers(const Flow& flow, const Totals& totals, Seconds window,
                    bool stream_fell_short) {
  const bool mostly_drained = !flow.rate && totals.lost() == 0 &&
                              window > 2 * totals.sender.span.value_or(Seconds{}) &&
                              totals.receiver.busy_percent < 50;
  return (mostly_drained || (stream_fell_short && lagged(totals, window))) && !is_held_back(totals);
}

}  // namespace

bool lagged(const Totals& totals, Seconds window) {
  return window > totals.sender.span.value_or(Seconds{}) * 1.01;
}

Verdict find_limit(const Flow& flow, const Totals& totals, std::span<const Cause> causes,
                   Seconds window, bool held_rate) {
  const bool datagrams = !causes.empty();
  if (sat_in_buffers(flow, totals, window, !datagrams && !held_rate)) {
    return {"network", "The network limited it: data arrived more slowly than it was written."};
  }
  const bool lost_some = datagrams && totals.lost() > 0;
  // Loss under 1% is worth telling, but it is not what set the figure.
  if (lost_some && totals.lost() * 100 >= totals.sent.messages)
    return limit_of_loss(totals, causes);

  const bool paced = flow.rate && held_rate;
  const double delivered =
      static_cast<double>(totals.received.bytes) / static_cast<double>(flow.size) / window.count();
  if (paced && delivered < 0.99 * *flow.rate) {
    return {"network", "The network limited it: it delivered less than the asked rate."};
  }
  Verdict verdict = paced ? Verdict{"rate", "The asked rate limited it."}
                          : limit_of_speed(flow, totals, datagrams);
  if (lost_some) verdict.text = limit_of_loss(totals, causes).text + " " + verdict.text;
  return verdict;
}

}  // namespace weir::link
