#include "link/analysis/metric_names.hpp"

#include "core/percentiles.hpp"

namespace weir::link {
namespace {

using Names = std::vector<std::string>;

/// Adds each beginning with each ending.
void add(Names& names, const Names& beginnings, const Names& endings) {
  for (const std::string& beginning : beginnings) {
    for (const std::string& ending : endings) names.emplace_back(beginning + '_') += ending;
  }
}

Names round_trip_figures() {
  Names figures{"rtt_min", "rtt_mean", "rtt_max"};
  for (const auto& [name, percent] : reported_percentiles) figures.emplace_back("rtt_") += name;
  return figures;
}

Names traffic_metrics() {
  Names names{"seconds", "corrupt_bytes", "retransmitted_segments", "sender_cpu_percent"};
  add(names, {"sent", "received", "lost", "duplicate", "reordered"}, {"packets"});
  add(names, {"sender", "receiver"}, {"buffer_bytes"});
  return names;
}

}  // namespace

Names throughput_metrics() {
  Names names = traffic_metrics();
  names.insert(names.end(), {"lost_percent", "too_late_packets", "jitter_ns", "last_jitter_ns",
                             "sender_seconds", "receiver_cpu_percent"});
  add(names, {"sent", "received"},
      {"bytes", "bits_per_second", "packets_per_second", "wire_bits_per_second"});
  add(names, {"received_low", "received_high"}, {"bits_per_second"});
  add(names, {"sender", "receiver"}, {"busy_percent", "longest_stall_ns"});
  add(names, {"sender_blocked", "sender_window_limited", "sender_buffer_limited"}, {"percent"});
  return names;
}

Names latency_metrics() {
  Names names = traffic_metrics();
  names.insert(names.end(), {"lost_request_packets", "lost_reply_packets", "sender_mean_delay_ns"});
  add(names, round_trip_figures(), {"ns", "ticks"});
  add(names, {"load", "reverse_load"},
      {"sent_bits_per_second", "received_bits_per_second", "lost_packets"});
  return names;
}

Names capacity_metrics() {
  Names names{"trial_seconds", "rtt_sample_count"};
  add(names, {"capacity_low", "capacity_high"},
      {"bits_per_second", "packets_per_second", "frame_bits_per_second", "wire_bits_per_second"});
  add(names, round_trip_figures(), {"ns"});
  return names;
}

}  // namespace weir::link
