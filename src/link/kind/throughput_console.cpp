#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/ranges.h>

#include "link/kind/console.hpp"

namespace weir::link {
namespace {

std::string rate_of(Node metrics, const PayloadMetrics& keys, bool with_packets) {
  const auto bits = keys.bit_rate.in(metrics);
  const auto packets = keys.packet_rate.in(metrics);
  if (!bits) return "no rate";
  std::string text = report::format(*bits, Unit::bit_rate);
  if (!with_packets || !packets) return text;
  return fmt::format("{} ({})", text, report::format(*packets, Unit::packet_rate));
}

std::string received_line(const Run& run, bool datagrams) {
  const ThroughputKind& keys = throughput_kind();
  std::string text = fmt::format("{}    received {}", console_title(run),
                                 rate_of(run.metrics.values(), keys.received, datagrams));
  const auto rate = keys.received.bit_rate.of(run);
  if (const auto high = keys.received_high.of(run); high && rate && *rate > 0) {
    text += fmt::format(" ±{:.1f}%", std::max(100 * (*high / *rate - 1), 0.1));
  }
  if (datagrams) text += "    lost " + shown(keys.lost_percent, run);
  return text + '\n';
}

std::string sent_line(const Run& run, bool datagrams) {
  const ThroughputKind& keys = throughput_kind();
  std::string text = datagrams ? shown(keys.sent.packets, run) + " packets"
                               : shown(keys.sent.bytes, run) + " bytes";
  text += " at " + rate_of(run.metrics.values(), keys.sent, datagrams);
  if (keys.retransmits.of(run)) text += "; segments retransmitted: " + shown(keys.retransmits, run);
  return labelled("sent", text);
}

std::string packet_lines(const Run& run) {
  const ThroughputKind& keys = throughput_kind();
  std::string wire;
  if (const auto frame = keys.frame_size.of(run); frame && keys.received.wire_rate.of(run)) {
    wire = fmt::format("{} received, as Ethernet frames of {} B with preamble and gap",
                       shown(keys.received.wire_rate, run), *frame);
  }
  std::string counts = shown(keys.lost_packets, run) + " lost";
  if (keys.duplicates.of(run)) {
    counts += fmt::format(", {} duplicated, {} reordered", shown(keys.duplicates, run),
                          shown(keys.reordered, run));
  }
  if (keys.jitter.of(run)) counts += "; jitter " + shown(keys.jitter, run);
  std::string delay;
  if (keys.one_way_delay.of(run)) {
    delay = fmt::format("mean {}, max {} one way, over the least", shown(keys.one_way_delay, run),
                        shown(keys.most_one_way_delay, run));
  }
  return labelled("wire", wire) + labelled("packets", counts) + labelled("delay", delay) +
         drops_line(run);
}

std::string tcp_line(const Run& run) {
  const ThroughputKind& keys = throughput_kind();
  std::string round_trip;
  if (keys.tcp.round_trip.of(run)) {
    round_trip = fmt::format("round trip {}, least {}", shown(keys.tcp.round_trip, run),
                             shown(keys.tcp.least_round_trip, run));
  }
  const bool has_subflows = keys.tcp.subflows.of(run).has_value();
  return labelled("tcp",
                  join_known({std::string{keys.congestion.of(run)}, round_trip,
                              has_subflows ? "subflows: " + shown(keys.tcp.subflows, run) : ""},
                             "; "));
}

std::string cores_of(const std::vector<Node>& cpus) {
  std::set<std::int64_t> cores;
  for (const Node& cpu : cpus) {
    if (const auto number = cpu.integer()) cores.insert(*number);
  }
  if (cores.empty()) return "not pinned";
  return fmt::format("on {} {}", cores.size() > 1 ? "cores" : "core", fmt::join(cores, ","));
}

std::string end_line(const Run& run, const EndMetrics& end, bool on_client) {
  std::string text = "not measured";
  if (const auto cpu = end.cpu_percent.of(run)) text = fmt::format("{:.0f}% CPU", *cpu);
  if (const auto busy = end.busy_percent.of(run)) text += fmt::format(", {:.0f}% busy", *busy);
  const Parameter<List>& cpus = on_client ? link_keys().cpus : link_keys().server_cpus;
  if (cpus.node(run).exists()) text += ", " + cores_of(cpus.of(run));
  if (const auto buffer = end.buffer_bytes.of(run)) {
    text += fmt::format(", socket buffer {} KiB",
                        report::format(std::floor(*buffer / 1024), Unit::count));
  }
  return labelled(end.name, text);
}

}  // namespace

std::string throughput_console(const report::ConsoleBlock& block) {
  const ThroughputKind& keys = throughput_kind();
  const Run& run = block.runs.front();
  if (run.status == Status::failed) return "";
  const bool datagrams = counts_packets(run);
  std::string text = received_line(run, datagrams) + sent_line(run, datagrams);
  text += datagrams ? packet_lines(run) : tcp_line(run);
  if (const std::vector<Node> streams = keys.each_stream.of(run); streams.size() > 1) {
    for (std::size_t index = 0; index < streams.size(); ++index) {
      text += labelled(fmt::format("stream {}", index),
                       rate_of(keys.stream_metrics.in(streams[index]), keys.received, datagrams));
    }
  }
  const bool forward = keys.direction.of(run) != Direction::reverse;
  const bool is_one_sided = keys.operation.node(run).exists() && !keys.duplicates.of(run);
  text += end_line(run, keys.sender, forward);
  text += is_one_sided ? labelled(keys.receiver.name, "takes no part")
                       : end_line(run, keys.receiver, !forward);
  return report::with_status_and_notes(run, std::move(text));
}

}  // namespace weir::link
