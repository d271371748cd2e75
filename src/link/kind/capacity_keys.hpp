#pragma once

#include "link/capacity/search.hpp"
#include "link/kind/latency_keys.hpp"

namespace weir::link {

/// The lower or the upper bound of a capacity.
struct BoundMetrics {
  MetricSet& set;
  std::string prefix;
  bool leads = false;

  Metric<BitRate> bit_rate{set,
                           prefix + "bits_per_second",
                           {.better = Better::higher, .required = leads, .leads = leads}};
  Metric<MessageRate> packet_rate{set, prefix + "packets_per_second", {Better::higher}};
  Metric<BitRate> frame_rate{set, prefix + "frame_bits_per_second", {Better::higher}};
  Metric<BitRate> wire_rate{set, prefix + "wire_bits_per_second", {Better::higher}};
};

struct TrialKeys {
  Shape shape;
  Field<double> bit_rate{shape, "rate_bits_per_second", {.required = true}};
  Field<bool> paced{shape, "paced"};
  Field<double> seconds{shape, "seconds", {.required = true}};
  Field<std::uint64_t> sent_packets{shape, "sent_packets", {.required = true}};
  Field<std::uint64_t> lost_packets{shape, "lost_packets", {.required = true}};
  Field<double> received{shape, "received_bits_per_second"};
  Field<TrialOutcome> outcome{shape,
                              "outcome",
                              {.required = true,
                               .words = {{TrialOutcome::passed, "passed"},
                                         {TrialOutcome::lost, "lost"},
                                         {TrialOutcome::backlog, "backlog"},
                                         {TrialOutcome::sender_short, "sender_short"}}}};
  Field<Direction> direction{
      shape,
      "direction",
      {.words = {{Direction::forward, "forward"}, {Direction::reverse, "reverse"}}}};
  Field<bool> stalled{shape, "stalled"};
  Field<Fields> drops{shape, "drops"};
};

struct CapacityKind : LinkKind {
  CapacityKind() : LinkKind("capacity") {}

  Parameter<double> loss{parameters, "loss"};
  Parameter<double> width{parameters, "width"};
  Parameter<double> max_rate{parameters, "max_rate_bits_per_second"};

  BoundMetrics low{metrics, "capacity_low_", true};
  BoundMetrics high{metrics, "capacity_high_"};
  RoundTripMetrics rtt{metrics, "ns"};
  Metric<std::uint64_t> rtt_sample_count{metrics, "rtt_sample_count"};
  Metric<Seconds> trial_seconds{metrics, "trial_seconds", {.required = true}};

  TrialKeys trial;
  Detail<List> trials{details, "trials", {.required = true, .shape = &trial.shape}};
};

const CapacityKind& capacity_kind();

}  // namespace weir::link
