#include "link/diagnosis/findings.hpp"

#include <cmath>
#include <functional>

#include <fmt/format.h>

#include "link/analysis/advice.hpp"
#include "link/diagnosis/signs.hpp"

namespace weir::link::diagnosis {
namespace {

/// A shaper must be the slowest hop, also when the measured rate was a little high. Since it counts
/// headers too, it leaves some 4% more than these shares say.
constexpr double shaped_share_of_link = 0.97;
constexpr double shaped_share_of_policer = 0.9;
/// A socket's buffer holds what is in flight, and the kernel's bookkeeping for it.
constexpr double buffer_for_each_byte_in_flight = 2;

std::string_view name_of_end(Side side) { return side == Side::client ? "client" : "server"; }

std::string count_of(double count) { return format_count(static_cast<std::uint64_t>(count)); }

/// The server names its own interface, and what it sends must not become part of a command.
std::string interface_at(const Evidence& evidence, Side side) {
  const std::string& name =
      side == Side::client ? evidence.client_interface : evidence.server_interface;
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
  return name.empty() || name.find_first_not_of(plain) != std::string::npos ? "DEVICE" : name;
}

/// The faults of one direction.
class WayFaults {
 public:
  WayFaults(const Evidence& evidence, Direction direction)
      : evidence_(evidence),
        way_(evidence.way(direction)),
        direction_(direction),
        sender_(direction == Direction::forward ? Side::client : Side::server) {}

  void add_to(std::vector<Finding>& findings) const {
    if (const LoadSeen* load = bloated_load(way_)) findings.push_back(bufferbloat(*load));
    if (const LoadSeen* load = policed_load(way_)) findings.push_back(policer(*load));
    if (loses_packets(way_)) findings.push_back(loss(way_.paced.value()));
    if (reorders_packets(way_)) findings.push_back(reordering(way_.paced.value()));
    if (is_held_by(way_, Restraint::receiver_window)) findings.push_back(receiver_window());
    if (is_held_by(way_, Restraint::send_buffer)) findings.push_back(send_buffer());
    if (lacks_cpu(way_)) findings.push_back(cpu());
  }

 private:
  [[nodiscard]] const LoadSeen& one() const { return way_.one_stream.value(); }

  [[nodiscard]] std::string rates() const {
    std::string text = "One stream carried " + to_string(one().rate);
    if (const auto& many = way_.many_streams) {
      text += fmt::format(", and {} carried {}", many->streams, to_string(many->rate));
    }
    return text + '.';
  }

  [[nodiscard]] Finding begin(PathFault cause, double harm, std::string evidence,
                              std::string repair) const {
    return {cause, direction_, harm, std::move(evidence), std::move(repair)};
  }

  static Finding with_command(Finding finding, Side side, std::string command) {
    finding.repair += fmt::format(" On the {}:", name_of_end(side));
    finding.command = std::move(command);
    finding.command_at = side;
    return finding;
  }

  /// Moves the queue to the sender, where it is short. The burst is a millisecond, or two packets.
  [[nodiscard]] Finding with_shaper(Finding finding, double bits_per_second) const {
    const double burst = std::max(bits_per_second / 8000, 2.1 * static_cast<double>(evidence_.mtu));
    return with_command(
        std::move(finding), sender_,
        fmt::format("tc qdisc replace dev {} root tbf rate {:.0f}kbit burst {:.0f} latency 15ms",
                    interface_at(evidence_, sender_), bits_per_second / 1000, burst));
  }

  [[nodiscard]] Finding bufferbloat(const LoadSeen& load) const {
    const Seconds idle = evidence_.idle_round_trip;
    return with_shaper(
        begin(PathFault::bufferbloat, 1 + load.queue_delay / std::max(idle, bloat_delay),
              fmt::format("At {}, a queue added {} to a round trip of {}{}.", to_string(load.rate),
                          to_string(load.queue_delay), to_string(idle),
                          load.retransmits > 0 ? "" : ", and had room for more"),
              "Shorten the queue before the slowest hop, or use fq_codel or cake there. Failing "
              "that, shape the sender to just under the link's rate."),
        shaped_share_of_link * way_.fastest().rate.per_second);
  }

  [[nodiscard]] Finding policer(const LoadSeen& load) const {
    const BitRate ceiling = lasting_rate(way_);
    const std::string burst =
        began_with_burst(way_) ? " A first burst passed at " + to_string(one().opening_rate) + '.'
                               : "";
    return with_shaper(
        begin(
            PathFault::policer, std::max(gain_of_streams(way_), 1 + load.retransmitted_share()),
            fmt::format(
                "Above about {}, packets are dropped without being queued: TCP "
                "retransmitted {} while the round trip had grown by under {}, and paced at {} "
                "the path was sound. {}{}",
                to_string(ceiling), format_percent(100 * load.retransmitted_share()),
                to_string(visible_delay), to_string(way_.paced.value().rate), rates(), burst),
            "A policer does that, and so does a queue of only a few packets: have it raised, or "
            "made a shaper with a longer queue. Failing that, shape the sender to stay under it."),
        shaped_share_of_policer * ceiling.per_second);
  }

  [[nodiscard]] Finding loss(const PacedSeen& paced) const {
    Finding finding = begin(
        PathFault::loss, std::max(gain_of_streams(way_), 1 + paced.lost_share()),
        fmt::format("{} of {} packets ({}) were {} at only {}, too slow to fill a queue. {}",
                    count_of(paced.lost), count_of(paced.sent),
                    format_percent(100 * paced.lost_share()),
                    paced.reordered ? "lost" : "retransmitted", to_string(paced.rate), rates()),
        "Look for a bad cable, optic or radio link, or a hop that other traffic overloads; error "
        "counters (ip -s link) show where.");
    if (way_.sender_has_bbr) {
      finding.repair += fmt::format(
          " The {}'s own default is BBR already, which keeps its rate in spite of loss.",
          name_of_end(sender_));
      return finding;
    }
    finding.repair += " Until then, BBR keeps its rate in spite of loss.";
    return with_command(std::move(finding), sender_,
                        "sysctl -w net.ipv4.tcp_congestion_control=bbr");
  }

  [[nodiscard]] Finding reordering(const PacedSeen& paced) const {
    return begin(
        PathFault::reordering, std::max(gain_of_streams(way_), 1 + paced.reordered_share()),
        fmt::format("{} of {} packets ({}) came out of order, which TCP can take for loss. {}",
                    count_of(paced.reordered.value_or(0)), count_of(paced.sent),
                    format_percent(100 * paced.reordered_share()), rates()),
        "Something spreads one flow over several links. Have it choose by flow and not by packet: "
        "802.3ad in place of balance-rr on a bond, or per-flow hashing on a router.");
  }

  [[nodiscard]] Finding small_buffer(PathFault cause, std::string_view what, Side side,
                                     std::string (*enlarge)(std::uint64_t)) const {
    const double in_flight = way_.fastest().rate.per_second / 8 * evidence_.idle_round_trip.count();
    const auto needed = static_cast<std::uint64_t>(buffer_for_each_byte_in_flight * in_flight);
    return with_command(
        begin(cause, gain_of_streams(way_),
              fmt::format("The {}'s {} is too small for a round trip of {}. {}", name_of_end(side),
                          what, to_string(evidence_.idle_round_trip), rates()),
              "Let TCP grow it further; a program that sets its own socket buffers forgoes that."),
        side, enlarge(std::max(needed, one().buffer)));
  }

  [[nodiscard]] Finding receiver_window() const {
    return small_buffer(PathFault::receiver_window, "receive window", opposite(sender_),
                        tcp_rmem_command);
  }

  [[nodiscard]] Finding send_buffer() const {
    return small_buffer(PathFault::send_buffer, "send buffer", sender_, tcp_wmem_command);
  }

  [[nodiscard]] Finding cpu() const {
    const bool at_sender = one().restraint == Restraint::sender_cpu;
    const std::string_view end = name_of_end(at_sender ? sender_ : opposite(sender_));
    return begin(
        PathFault::cpu, std::max(gain_of_streams(way_), 1.0),
        fmt::format("The {}'s CPU set the rate, and the path had room: the {} thread was "
                    "{:.0f}% busy{}. {}",
                    end, at_sender ? "sending" : "receiving", one().busy_percent,
                    one().lacked_cores ? ", and the ends often waited for a core" : "", rates()),
        gains_from_streams(way_)
            ? "Use several streams, which can use several cores."
            : fmt::format("Give the {} more or faster cores, a larger CPU quota if it has "
                          "one, or less other work.",
                          end));
  }

  const Evidence& evidence_;
  const WaySeen& way_;
  Direction direction_;
  Side sender_;
};

Finding black_hole(const Evidence& evidence, Direction direction) {
  return {
      PathFault::mtu,
      direction,
      INFINITY,
      fmt::format("Packets of over {} B vanish, and no ICMP message says so: connections open, "
                  "and then hang. All else was measured with packets that fit.",
                  evidence.mtu),
      fmt::format("Let ICMP's \"{}\" through, or clamp TCP's MSS at the router. Failing that, "
                  "lower one end's MTU. On the client:",
                  evidence.ipv6 ? "packet too big" : "fragmentation needed"),
      fmt::format("ip link set dev {} mtu {}", interface_at(evidence, Side::client), evidence.mtu),
      Side::client};
}

Finding duplex_bloat(const Evidence& evidence) {
  const Seconds delay = evidence.forward.duplex.value().queue_delay;
  return {
      PathFault::bufferbloat, Direction::both,
      1 + delay / std::max(evidence.idle_round_trip, bloat_delay),
      fmt::format("Load both ways at once added {} to a round trip of {}, though neither way "
                  "alone added {}.",
                  to_string(delay), to_string(evidence.idle_round_trip), to_string(bloat_delay)),
      "The directions share a medium or a device, as on Wi-Fi. Use fq_codel or cake there."};
}

}  // namespace

std::vector<Finding> find_faults(const Evidence& evidence) {
  std::vector<Finding> findings;
  if (evidence.black_hole) findings.push_back(black_hole(evidence, *evidence.black_hole));
  for (const Direction direction : each_way) WayFaults{evidence, direction}.add_to(findings);
  if (is_bloated_by_duplex(evidence)) findings.push_back(duplex_bloat(evidence));
  std::ranges::stable_sort(findings, std::greater{}, &Finding::harm);
  return findings;
}

}  // namespace weir::link::diagnosis
