/// What the run of a diagnosis holds. docs/diagnose.md explains each key.
#pragma once

#include <weir/link.hpp>

#include "core/kind.hpp"
#include "link/plan.hpp"

namespace weir::link::diagnosis {

enum class PathFault {
  bufferbloat,
  loss,
  receiver_window,
  send_buffer,
  policer,
  mtu,
  reordering,
  cpu
};

/// What an experiment sends.
enum class Stimulus { idle, load, paced };

std::vector<Key::Word> direction_words();

struct FindingKeys {
  Shape shape;
  Field<PathFault> cause{shape,
                         "cause",
                         {.required = true,
                          .words = {{PathFault::bufferbloat, "bufferbloat"},
                                    {PathFault::loss, "loss"},
                                    {PathFault::receiver_window, "receiver_window"},
                                    {PathFault::send_buffer, "send_buffer"},
                                    {PathFault::policer, "policer"},
                                    {PathFault::mtu, "mtu"},
                                    {PathFault::reordering, "reordering"},
                                    {PathFault::cpu, "cpu"}}}};
  Field<Direction> direction{shape, "direction", {.required = true, .words = direction_words()}};
  /// The evidence, the repair and the command.
  Field<std::string> text{shape, "text", {.required = true}};
  Field<std::string> evidence{shape, "evidence"};
  Field<std::string> repair{shape, "repair"};
  Field<std::string> command{shape, "command"};
  Field<Side> command_at{
      shape, "command_at", {.words = {{Side::client, "client"}, {Side::server, "server"}}}};
};

/// Figures of a stretch of the diagnosis.
struct StretchKeys {
  Shape shape;
  Field<double> start{shape, "start_seconds", {.required = true}};
  Field<double> seconds{shape, "seconds", {.required = true}};
  Field<double> forward{shape, "forward_bits_per_second"};
  Field<double> reverse{shape, "reverse_bits_per_second"};
  Field<double> round_trip{shape, "rtt_ns"};

  [[nodiscard]] const Field<double>& rate(Direction way) const {
    return way == Direction::reverse ? reverse : forward;
  }
};

struct ExperimentKeys : StretchKeys {
  Field<Stimulus> traffic{
      shape,
      "traffic",
      {.required = true,
       .words = {{Stimulus::idle, "idle"}, {Stimulus::load, "load"}, {Stimulus::paced, "paced"}}}};
  Field<std::string> transport{shape, "transport"};
  Field<Direction> direction{shape, "direction", {.words = direction_words()}};
  Field<std::uint64_t> streams{shape, "streams"};
  Field<double> queue_delay{shape, "queue_delay_ns"};
  Field<double> peak_queue_delay{shape, "peak_queue_delay_ns"};
  Field<double> delay_at_loss{shape, "delay_at_loss_ns"};
  Field<double> retransmitted{shape, "retransmitted_percent"};
};

/// What one direction carried, and did to packets.
struct WayMetrics {
  MetricSet& set;
  std::string prefix;

  Metric<BitRate> rate{set, prefix + "bits_per_second", {.better = Better::higher, .leads = true}};
  Metric<BitRate> one_stream{set, prefix + "one_stream_bits_per_second", {Better::higher}};
  Metric<Nanoseconds> round_trip{set, prefix + "rtt_ns", {.better = Better::lower, .leads = true}};
  Metric<double> lost_percent{set, prefix + "lost_percent", {Better::lower}};
  Metric<double> reordered_percent{set, prefix + "reordered_percent", {Better::lower}};
  Metric<BitRate> duplex{set, "both_" + prefix + "bits_per_second", {Better::higher}};
};

struct DiagnosisKind : Kind {
  DiagnosisKind() : Kind("diagnosis") {}

  Parameter<std::string> host{parameters, "host", {.wording = "to {}"}};
  Parameter<int> ip_version{parameters, "ip_version", {.wording = "IPv{}", .usual = "4"}};
  Parameter<std::string> client_interface{parameters, "interface", {.wording = "on {}"}};
  Parameter<std::string> congestion{parameters, "congestion", {.wording = "{}", .usual = "cubic"}};
  Parameter<double> cap{
      parameters, "rate_bits_per_second", {.wording = "capped at {}", .options = {"rate"}}};
  Parameter<double> load_seconds{
      parameters, "seconds", {.identifies = false, .chosen_unless = "seconds", .usual = "*"}};

  Metric<Seconds> seconds{metrics, "seconds", {.required = true}};
  Metric<std::uint64_t> mtu{metrics, "mtu_bytes", {.required = true}};
  Metric<Nanoseconds> idle{metrics, "idle_rtt_ns", {.better = Better::lower, .required = true}};
  WayMetrics forward{metrics, "forward_"};
  WayMetrics reverse{metrics, "reverse_"};
  Metric<Nanoseconds> duplex_round_trip{metrics, "both_rtt_ns", {Better::lower}};

  FindingKeys finding;
  Detail<List> findings{details, "findings", {.required = true, .shape = &finding.shape}};
  ExperimentKeys experiment;
  Detail<List> experiments{details, "experiments", {.shape = &experiment.shape}};
  StretchKeys slice;
  Detail<List> timeline{details, "timeline", {.shape = &slice.shape}};

  [[nodiscard]] const WayMetrics& way(Direction which) const {
    return which == Direction::reverse ? reverse : forward;
  }
};

const DiagnosisKind& diagnosis_kind();

/// "to the server", "from the server" or "both ways".
std::string_view direction_phrase(Direction direction);
/// Of a stored experiment: "8 streams to the server".
std::string experiment_name(Node experiment);

}  // namespace weir::link::diagnosis
