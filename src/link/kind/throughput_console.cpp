#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/units.hpp>

#include "report/console/views.hpp"
#include "report/model/measurement.hpp"
#include "report/model/quantity.hpp"

namespace weir::report {
namespace {

std::string rate_of(const Fields& metrics, const std::string& prefix, bool with_packets) {
  const Value* bits = metrics.find(prefix + "_bits_per_second");
  const Value* packets = metrics.find(prefix + "_packets_per_second");
  if (bits == nullptr || packets == nullptr) return "no rate";
  const std::string text = to_string(BitRate{bits->number()});
  return with_packets ? fmt::format("{} ({})", text, to_string(MessageRate{packets->number()}))
                      : text;
}

std::string headline(const Run& run, bool datagrams) {
  const Metrics& metrics = run.metrics;
  std::string text = fmt::format("{}    received {}", link_title(run),
                                 rate_of(metrics.values(), "received", datagrams));
  const auto rate = metrics.number("received_bits_per_second");
  if (const auto high = metrics.number("received_high_bits_per_second");
      high && rate && *rate > 0) {
    text += fmt::format(" ±{:.1f}%", std::max(100 * (*high / *rate - 1), 0.1));
  }
  if (datagrams) text += "    lost " + format_percent(metrics.number("lost_percent").value_or(0));
  return text + '\n';
}

std::string packet_rows(const Run& run) {
  std::string counts = count_of(run, "lost_packets") + " lost";
  if (run.metrics.number("duplicate_packets")) {
    counts += fmt::format(", {} duplicated, {} reordered", count_of(run, "duplicate_packets"),
                          count_of(run, "reordered_packets"));
  }
  if (const auto jitter = run.metrics.number("jitter_ns")) {
    counts += "; jitter " + to_string(Seconds{*jitter * 1e-9});
  }
  return row("packets", counts) + drops_row(run);
}

std::string end_row(const Run& run, const std::string& end, bool on_client) {
  if (end == "receiver" && run.parameters.find("operation") != nullptr &&
      !run.metrics.number("duplicate_packets")) {
    return row(end, "takes no part");
  }
  std::string text = "not measured";
  if (const auto cpu = run.metrics.number(end + "_cpu_percent")) {
    text = fmt::format("{:.0f}% CPU, {:.0f}% busy", *cpu,
                       run.metrics.number(end + "_busy_percent").value_or(0));
  }
  std::set<std::int64_t> cores;
  for (const Value& cpu : run.parameters.at(on_client ? "cpus" : "server_cpus").list()) {
    cores.insert(cpu.integer());
  }
  text += cores.empty()
              ? ", not pinned"
              : fmt::format(", on core{} {}", cores.size() > 1 ? "s" : "", fmt::join(cores, ","));
  if (const auto buffer = run.metrics.number(end + "_buffer_bytes")) {
    text += fmt::format(", socket buffer {} KiB", format(std::floor(*buffer / 1024), Unit::count));
  }
  return row(end, text);
}

}  // namespace

std::string drops_row(const Run& run) {
  if (run.details.find("drops") == nullptr) return "";
  std::string causes;
  const List& shared = run.details.at("shared_drop_counters").list();
  for (const auto& entry : run.details.at("drops").fields()) {
    if (entry.second.integer() == 0) continue;
    const bool is_shared =
        std::ranges::any_of(shared, [&](const Value& name) { return name.text() == entry.first; });
    causes += fmt::format("{}{} {}{}", causes.empty() ? "" : ", ", entry.first,
                          format_count(static_cast<std::uint64_t>(entry.second.integer())),
                          is_shared ? " (other traffic shares this counter)" : "");
  }
  return causes.empty() ? "" : row("drops", causes);
}

std::string throughput_view(const Run& run) {
  const bool datagrams = counts_packets(run);
  std::string text = headline(run, datagrams);
  std::string sent = fmt::format(
      "{} {} at {}", count_of(run, datagrams ? "sent_packets" : "sent_bytes"),
      datagrams ? "packets" : "bytes", rate_of(run.metrics.values(), "sent", datagrams));
  if (run.metrics.number("retransmitted_segments")) {
    sent += fmt::format("; segments retransmitted: {}", count_of(run, "retransmitted_segments"));
  }
  text += row("sent", sent);
  const auto wire = run.metrics.number("received_wire_bits_per_second");
  if (const Value* frame = run.parameters.find("frame_size"); wire && frame != nullptr) {
    text += row("wire", fmt::format("{} received, as Ethernet frames of {} B with preamble and gap",
                                    to_string(BitRate{*wire}), frame->integer()));
  }
  if (datagrams) text += packet_rows(run);
  if (const List& streams = run.details.at("streams").list(); streams.size() > 1) {
    for (std::size_t index = 0; index < streams.size(); ++index) {
      text += row(fmt::format("stream {}", index),
                  rate_of(streams[index].fields().at("metrics").fields(), "received", datagrams));
    }
  }
  const bool forward = run.parameters.at("direction").text() == "forward";
  return text + end_row(run, "sender", forward) + end_row(run, "receiver", !forward);
}

}  // namespace weir::report
