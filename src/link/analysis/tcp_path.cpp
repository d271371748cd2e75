#include "link/analysis/tcp_path.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <weir/statistics.hpp>

#include "link/analysis/advice.hpp"
#include "link/analysis/ceiling.hpp"
#include "link/analysis/slices.hpp"

namespace weir::link {
namespace {

/// TCP's own account of what it waited for counts from this share of the time.
constexpr double tcp_limited_percent = 30;
/// A sender that its buffer limits writes a third of it at once, and so queues for up to a sixth of
/// the round trip on a link with room to spare. A delayed acknowledgement holds two segments.
constexpr double standing_queue_share = 0.2;
constexpr double standing_queue_segments = 2;
/// A whole window, sent in one burst, queues for less than this share of a round trip.
constexpr double burst_queue_share = 0.5;
/// Loss makes the rate a sawtooth, and only a full link keeps most of it this close to its top.
constexpr double level_share = 0.97;
/// A link that carries less than this share of its top rate stands nearly idle.
constexpr double idle_share = 0.25;
constexpr std::size_t least_stretches = 8;
/// With fewer, one segment more or less would move a stretch by that much.
constexpr double segments_in_a_stretch = 50;
/// Left to itself, the kernel keeps a window and a send buffer at twice what is in flight, or more.
/// The buffer also holds each segment's bookkeeping, and is refilled only when a third is free.
constexpr double full_window_share = 0.8;
constexpr double full_buffer_share = 0.55;
/// Linux offers at least this from the handshake on, unless it is told not to.
constexpr std::uint64_t usual_first_window = 60'000;
constexpr Seconds wake_up_time{0.001};
/// CUBIC beats the formula for Reno by up to so much on long, fast paths.
constexpr double most_over_formula = 4;
/// BBR takes no notice of less loss than this.
constexpr double least_loss_for_bbr = 0.15;

/// By Mathis, Semke, Mahdavi and Ott: MSS / RTT x sqrt(3 / 2p), for each stream.
std::optional<BitRate> rate_that_loss_allows(const TcpTotals& tcp, std::uint64_t streams) {
  if (tcp.loss <= 0 || tcp.round_trip <= Seconds{}) return std::nullopt;
  if (tcp.congestion.starts_with("bbr") && tcp.loss < least_loss_for_bbr) return std::nullopt;
  return BitRate{8 * static_cast<double>(streams * tcp.mss) / tcp.round_trip.count() *
                 std::sqrt(1.5 / tcp.loss)};
}

/// A queue stands only in front of a link that is full. Each of `bursts` may also hold up two
/// segments without any.
bool is_queued(const TcpTotals& tcp, Seconds round_trip, BitRate rate, std::uint64_t bursts = 1) {
  const Seconds queue = round_trip - tcp.least_round_trip;
  return queue > standing_queue_share * tcp.least_round_trip &&
         queue.count() * rate.per_second / 8 >
             standing_queue_segments * static_cast<double>(bursts * tcp.mss);
}

/// The rate at that percentile of the run over the one at the 90th, if the run is long enough.
std::optional<double> share_of_top(std::span<const double> rates, const TcpTotals& tcp,
                                   BitRate rate, double percent) {
  const double segments = rate.per_second / 8 * tick_time.count() / static_cast<double>(tcp.mss);
  if (!(segments > 0)) return std::nullopt;
  const auto each =
      static_cast<std::size_t>(std::ceil(std::min(segments_in_a_stretch / segments, 1e6)));
  std::vector<double> stretches;
  for (; each > 0 && rates.size() >= each; rates = rates.subspan(each)) {
    stretches.push_back(mean(rates.first(each)));
  }
  std::ranges::sort(stretches);
  if (stretches.size() < least_stretches) return std::nullopt;
  return percentile(stretches, percent) / percentile(stretches, 90);
}

void add_lane(TcpTotals& sum, const TcpCounters& start, const TcpCounters& end, Seconds watched,
              double streams) {
  const auto percent = [&](Seconds TcpReading::*time) {
    const double share = (end.reading.*time - start.reading.*time) / watched;
    return (share > 0 ? 100 * std::min(share, 1.0) : 0) / streams;
  };
  sum.congestion = end.congestion;
  sum.mss = end.mss;
  sum.reorderings += less(end.reorderings, start.reorderings);
  sum.peer_window = std::max(sum.peer_window, end.peer_window);
  sum.window_limited_percent += percent(&TcpReading::window_limited);
  sum.buffer_limited_percent += percent(&TcpReading::buffer_limited);
  sum.round_trip += end.reading.round_trip / streams;
  if (end.least_round_trip > Seconds{}) {
    sum.least_round_trip = std::min(sum.least_round_trip, end.least_round_trip);
  }
}

void add_round_trips(TcpTotals& sum, const MomentSeries& series, std::size_t flow) {
  std::vector<double> times;
  for (const Moment& moment : series.moments()) {
    const std::optional<TcpReading>& tcp = moment.flows[flow].tcp;
    if (tcp && moment.part == RunPart::window) times.push_back(tcp->round_trip.count());
  }
  if (times.empty()) return;
  std::ranges::sort(times);
  sum.round_trip = Seconds{median(times)};
  sum.high_round_trip = Seconds{percentile(times, 90)};
}

double share_of_segments(std::uint64_t part, std::uint64_t segments) {
  return std::min(
      static_cast<double>(part) / static_cast<double>(std::max<std::uint64_t>(segments, 1)), 1.0);
}

/// The kernel's account misses a sender that paces itself, or that a buffer lets go in bursts. What
/// each stream has in flight shows those.
std::optional<LinkVerdict> limit_of_buffers(const Plan& plan, const FlowTotals& totals,
                                            const TcpTotals& tcp, BitRate rate) {
  const double bytes_a_second = rate.per_second / 8 / static_cast<double>(totals.streams);
  const double in_flight = bytes_a_second * tcp.round_trip.count();
  const auto fills = [&](std::uint64_t room, double share, Seconds more = {}) {
    return room > 0 &&
           in_flight + bytes_a_second * more.count() >= share * static_cast<double>(room);
  };
  // The kernel keeps a slow stream's buffer small, and only the largest can be at its cap.
  const std::uint64_t buffer = totals.sender.largest_buffer;
  const auto shown = [](std::uint64_t bytes) { return format_count(bytes >> 10) + " KiB"; };
  if (tcp.window_limited_percent >= std::max(tcp_limited_percent, tcp.buffer_limited_percent) ||
      fills(tcp.peer_window, full_window_share)) {
    return LinkVerdict{
        LinkLimit::receiver_window,
        fmt::format(
            "The receiver's window limited it: {} a stream, over a round trip of {}. {}",
            shown(tcp.peer_window > 0 ? tcp.peer_window : static_cast<std::uint64_t>(in_flight)),
            to_string(tcp.round_trip),
            window_advice(plan.socket_buffer, totals.receiver.buffer.value_or(0)))};
  }
  // The kernel goes on counting after a loss has filled the buffer for a moment, so its word needs
  // a buffer that would empty in a round trip and a wake-up.
  const bool is_counted = tcp.buffer_limited_percent >= tcp_limited_percent;
  if (!fills(buffer, full_buffer_share, is_counted ? wake_up_time : Seconds{})) return std::nullopt;
  return LinkVerdict{
      LinkLimit::send_buffer,
      fmt::format("The sender's socket buffer limited it: {} a stream, over a round trip of {}. {}",
                  shown(buffer), to_string(tcp.round_trip),
                  send_buffer_advice(plan.socket_buffer, buffer))};
}

LinkVerdict limited_by_loss(const Plan& plan, const FlowTotals& totals, const TcpTotals& tcp,
                            const std::string& effect) {
  if (tcp.receiver_drops > less(tcp.retransmits, tcp.spurious) / 2) {
    return {LinkLimit::receiver,
            fmt::format("The receiver limited it: its socket had no room for {} segments. {}",
                        format_count(tcp.receiver_drops),
                        window_advice(plan.socket_buffer, totals.receiver.buffer.value_or(0)))};
  }
  return {LinkLimit::loss,
          fmt::format("Loss limited it: {} of the segments were lost, {}. weir diagnose tells a "
                      "fault from a policer; with a fault, try more --streams{}.",
                      format_percent(100 * tcp.loss), effect,
                      tcp.congestion.starts_with("bbr") ? "" : ", or --congestion bbr")};
}

LinkVerdict limited_by_ceiling(const Ceiling& ceiling) {
  return {LinkLimit::network,
          fmt::format("The network limited it: it drops what exceeds about {} without queueing it, "
                      "as a policer or a very short queue does.{}",
                      to_string(ceiling.rate),
                      ceiling.burst ? fmt::format(" The figure includes a first burst, at {}.",
                                                  to_string(*ceiling.burst))
                                    : "")};
}

bool pauses_for_losses(const TcpTotals& tcp, BitRate rate, std::span<const double> rates) {
  return tcp.loss >= negligible_share &&
         share_of_top(rates, tcp, rate, 10).value_or(1) < idle_share;
}

LinkVerdict limited_behind_queue(const TcpTotals& tcp) {
  const std::string drops =
      fmt::format(" {} of the segments were lost too.", format_percent(100 * tcp.loss));
  return {LinkLimit::network,
          fmt::format("The network limited it: the link was full, and its queue added {} to a "
                      "round trip of {}.{}",
                      to_string(tcp.round_trip - tcp.least_round_trip),
                      to_string(tcp.least_round_trip), tcp.loss >= negligible_share ? drops : "")};
}

}  // namespace

std::optional<TcpTotals> add_up_tcp(const Record& record, std::size_t flow,
                                    const FlowTotals& totals) {
  const Side side = record.plan.flows[flow].driver();
  TcpTotals sum{.least_round_trip = Seconds::max()};
  TcpCounters whole_run;
  for (const std::size_t lane : totals.lanes) {
    const LaneLog& log = record.log(side).lanes[lane];
    if (!log.at_close.tcp) return std::nullopt;
    // A stream that starved in its warm-up has no window of its own.
    const TcpCounters& start = log.at_window_start.tcp.value_or(*log.at_close.tcp);
    const TcpCounters& end = log.at_window_end.tcp.value_or(*log.at_close.tcp);
    add_lane(sum, start, end, log.activity.value_or(WindowTimes{}).watched,
             static_cast<double>(totals.streams));
    // The tail of a range is repaired after its last write.
    const TcpCounters& last = totals.clock_window ? end : *log.at_close.tcp;
    sum.segments += less(last.reading.segments, start.reading.segments);
    sum.retransmits += less(last.reading.retransmits, start.reading.retransmits);
    sum.spurious += less(last.spurious, start.spurious);
    whole_run.reading.segments += last.reading.segments;
    whole_run.reading.retransmits += less(last.reading.retransmits, last.spurious);
  }
  const std::uint64_t lost = less(sum.retransmits, sum.spurious);
  sum.loss = lost > 0
                 ? share_of_segments(lost, sum.segments)
                 : share_of_segments(whole_run.reading.retransmits, whole_run.reading.segments);
  sum.receiver_drops = less(totals.overflows.value_or(FlowTotals::Count{}).in_window, sum.spurious);
  sum.high_round_trip = sum.round_trip;
  if (totals.streams == record.plan.flows[flow].streams) {
    add_round_trips(sum, record.timeline.at(side), flow);
  }
  sum.least_round_trip = std::min(sum.least_round_trip, sum.round_trip);
  return sum;
}

void add_tcp_metrics(Metrics& metrics, const TcpTotals& tcp, std::uint64_t streams) {
  const ThroughputKind& keys = throughput_kind();
  keys.retransmits.set(metrics, tcp.retransmits);
  keys.window_limited_percent.set(metrics, tcp.window_limited_percent);
  keys.buffer_limited_percent.set(metrics, tcp.buffer_limited_percent);
  keys.tcp.sent_segments.set(metrics, tcp.segments);
  keys.tcp.retransmitted_percent.set(metrics,
                                     100 * share_of_segments(tcp.retransmits, tcp.segments));
  keys.tcp.spurious_retransmits.set(metrics, tcp.spurious);
  keys.tcp.reorderings.set(metrics, tcp.reorderings);
  keys.tcp.mss.set(metrics, tcp.mss);
  if (tcp.peer_window > 0) keys.tcp.peer_window.set(metrics, tcp.peer_window);
  if (tcp.round_trip <= Seconds{}) return;
  keys.tcp.round_trip.set(metrics, tcp.round_trip);
  keys.tcp.least_round_trip.set(metrics, tcp.least_round_trip);
  keys.tcp.queue_delay.set(metrics, tcp.round_trip - tcp.least_round_trip);
  if (const auto allowed = rate_that_loss_allows(tcp, streams))
    keys.tcp.loss_limit.set(metrics, *allowed);
}

bool has_stunted_window(const TcpTotals& tcp) {
  return tcp.peer_window > 0 && tcp.peer_window < usual_first_window &&
         tcp.window_limited_percent >= tcp_limited_percent;
}

// More of a window or a buffer would only lengthen a queue that stands. And a full link loses
// segments too, but its queue rises before each loss, or else its rate is level.
LinkVerdict limit_of_tcp(const Plan& plan, const FlowTotals& totals, const TcpTotals& tcp,
                         BitRate rate, std::span<const Progress> slices, bool were_ends_idle) {
  const std::vector<double> rates = bit_rates_of(slices);
  const bool level = share_of_top(rates, tcp, rate, 50) >= level_share;
  const bool has_grown = tcp.round_trip > (1 + burst_queue_share) * tcp.least_round_trip;
  // A window of a few segments cannot show a queue of two. Then only the ends' wake-ups could
  // explain a longer round trip as well.
  const bool stands = is_queued(tcp, tcp.round_trip, rate, totals.streams);
  const bool is_surely_full = has_grown ? stands || were_ends_idle : stands && level;
  if (const auto verdict = limit_of_buffers(plan, totals, tcp, rate); verdict && !is_surely_full) {
    return *verdict;
  }
  const auto shows_queue = [&](Seconds round_trip) { return is_queued(tcp, round_trip, rate); };
  if (const auto ceiling = find_ceiling(slices, shows_queue)) return limited_by_ceiling(*ceiling);
  // What follows a pause fills any queue for a while, so the link only looks full.
  const bool pauses = pauses_for_losses(tcp, rate, rates);
  if (!pauses && (is_surely_full || shows_queue(tcp.round_trip))) return limited_behind_queue(tcp);
  if (!pauses && level) {
    return {LinkLimit::network,
            "The network limited it: the rate was level, as on a full link with a short queue, or "
            "behind a policer."};
  }
  const std::optional<BitRate> allowed = rate_that_loss_allows(tcp, totals.streams);
  if (allowed && rate.per_second <= most_over_formula * allowed->per_second &&
      !is_queued(tcp, tcp.high_round_trip, rate, 2)) {
    // The formula leaves out timeouts, which cost the most where a round trip is short.
    const bool fits = most_over_formula * rate.per_second >= allowed->per_second;
    return limited_by_loss(
        plan, totals, tcp,
        "with no queue to explain it" +
            (fits ? fmt::format(". Over a round trip of {}, that allows about {}",
                                to_string(tcp.round_trip), to_string(*allowed))
                  : ""));
  }
  if (pauses) {
    return limited_by_loss(plan, totals, tcp,
                           "and TCP often stood still before it sent them again");
  }
  return {
      LinkLimit::network,
      fmt::format("The network limited it: congestion control held the sender back {:.0f}% of "
                  "the time, and {} of the segments were lost. weir diagnose looks for the cause.",
                  totals.sender.blocked_percent, format_percent(100 * tcp.loss))};
}

}  // namespace weir::link
