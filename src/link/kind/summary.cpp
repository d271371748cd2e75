// A link's runs in a few words: in a sweep's summary, and in a report's table of the system.

#include <fmt/format.h>

#include "link/kind/columns.hpp"

namespace weir::link {
namespace {

/// Empty for a stream.
FigureColumn column_of_packets(std::string heading, const MetricKey& metric) {
  const auto cell = [&metric](const Measurement& one) {
    if (!has_datagrams(one)) return Cell{};
    if (metric.unit == Unit::packet_rate && was_batched(one)) {
      return Cell{"batches, not packets"};
    }
    return one.cell(metric);
  };
  return {std::move(heading), cell};
}

}  // namespace

std::vector<FigureColumn> throughput_summary() {
  const ThroughputKind& kind = throughput_kind();
  return {{"Received", kind.received.bit_rate.name},
          column_of_packets("Packets", kind.received.packet_rate),
          column_of_packets("Lost", kind.lost_percent)};
}

std::vector<FigureColumn> capacity_summary() {
  const BoundMetrics& low = capacity_kind().low;
  return {{"At least", low.bit_rate.name}, column_of_packets("Packets", low.packet_rate)};
}

std::vector<FigureColumn> latency_summary() {
  const LatencyKind& kind = latency_kind();
  return {{"Requests/s", kind.pool.request_rate.name},
          {"Median", kind.rtt.p50.name},
          {"p99", kind.rtt.p99.name}};
}

std::string server_of(const Run& run, Node environment) {
  const std::string host{link_keys().host.of(run)};
  if (host.empty()) return "";
  const Node server =
      environment["servers"].exists() ? environment["servers"][host] : environment["server"];
  const std::string name = server["host_name"].text();
  // Neither sign is enough: a tunnel begins on loopback, and two machines can share a name.
  const bool is_here = link_keys().client_interface.of(run).string() == "lo" &&
                       (name.empty() || name == environment["host_name"].text());
  if (host == own_peer_host || is_here) return "same machine";
  return name.empty() || name == host ? host : fmt::format("{} at {}", name, host);
}

}  // namespace weir::link
