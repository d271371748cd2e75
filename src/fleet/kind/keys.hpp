/// What a fleet's summary holds, and what it adds to the runs of its pairs. docs/results.md
/// explains each key.
#pragma once

#include <weir/fleet.hpp>

#include "link/kind/keys.hpp"

namespace weir::fleet {

/// In the order of Pattern.
inline constexpr std::array<std::string_view, 4> pattern_names{"pairs", "ring", "incast",
                                                               "all-pairs"};

enum class FleetOutcome { healthy, faulty, undecided, unjudged };
enum class FindingScope { host, link, path };

namespace verdict {
/// In the order in which they are told. The first two are wrong whatever the peers do.
enum Symptom : std::uint8_t { failed, corruption, slow, loss, retransmissions, tail };
inline constexpr std::size_t symptom_count = tail + 1;
}  // namespace verdict

/// Over the pairs through which something arrived.
struct PairSpreadMetrics {
  MetricSet& set;
  std::string ending;
  Better better;

  Metric<double> median{set, "pair_median" + ending, {better}};
  Metric<double> min{set, "pair_min" + ending, {better}};
  Metric<double> max{set, "pair_max" + ending, {better}};
};

struct IncastMetrics {
  MetricSet& set;
  std::string ending;

  Metric<double> total{set, "total" + ending, {Better::higher}};
  Metric<double> slowest{set, "slowest" + ending};
  Metric<double> fastest{set, "fastest" + ending};
};

/// Those with a wording should be the same on every host.
struct FleetHostKeys {
  Shape shape;
  Field<std::string> name{shape, "name", {.required = true}};
  Field<std::string> interface_name{shape, "interface"};
  Field<std::uint64_t> speed{shape, "speed_bits_per_second", {.wording = "link speed"}};
  Field<std::uint64_t> mtu{shape, "mtu", {.wording = "MTU"}};
  Field<std::string> kernel{shape, "kernel", {.wording = "kernel"}};
  Field<std::string> nic_firmware{shape, "nic_firmware", {.wording = "NIC firmware"}};
  Field<std::string> nic_driver{shape, "nic_driver", {.wording = "NIC driver"}};
  Field<std::string> rdma_firmware{shape, "rdma_firmware", {.wording = "RDMA firmware"}};
  Field<std::uint64_t> rdma_speed{shape, "rdma_bits_per_second", {.wording = "RDMA port speed"}};
  Field<std::string> machine_firmware{shape, "machine_firmware", {.wording = "BIOS"}};
};

struct RankPlacementKeys {
  Shape shape;
  Field<std::size_t> ranks{shape, "ranks", {.required = true}};
  Field<std::size_t> hosts{shape, "hosts", {.required = true}};
  Field<std::size_t> machines{shape, "machines", {.required = true}};
};

struct HostDifferenceKeys {
  Shape shape;
  Field<std::string> setting{shape, "setting", {.required = true}};
  Field<std::string> value{shape, "value", {.required = true}};
  /// Text, or null in a tie.
  Field<Value> usual{shape, "usual", {.required = true, .nullable = true}};
  Field<std::vector<std::string>> hosts{shape, "hosts", {.required = true}};
  Field<std::string> text{shape, "text", {.required = true}};
};

struct FairnessKeys {
  Shape shape;
  Field<std::string> slowest{shape, "slowest", {.required = true}};
  Field<std::string> fastest{shape, "fastest", {.required = true}};
  Field<std::string> text{shape, "text", {.required = true}};
};

struct FleetFindingKeys {
  Shape shape;
  Field<FindingScope> scope{shape,
                            "kind",
                            {.required = true,
                             .words = {{FindingScope::host, "host"},
                                       {FindingScope::link, "link"},
                                       {FindingScope::path, "path"}}}};
  Field<bool> confirmed{shape, "confirmed", {.required = true}};
  Field<verdict::Symptom> symptom{shape,
                                  "symptom",
                                  {.required = true,
                                   .words = {{verdict::failed, "failed"},
                                             {verdict::corruption, "corruption"},
                                             {verdict::slow, "slow"},
                                             {verdict::loss, "loss"},
                                             {verdict::retransmissions, "retransmissions"},
                                             {verdict::tail, "tail"}}}};
  Field<std::vector<std::string>> senders{shape, "senders", {.required = true}};
  Field<std::vector<std::string>> receivers{shape, "receivers", {.required = true}};
  Field<bool> both_ways{shape, "both_ways", {.required = true}};
  Field<std::string> text{shape, "text", {.required = true}};
};

struct PairPlaceKeys {
  Shape shape;
  Field<std::uint32_t> sender{shape, "sender", {.required = true}};
  Field<std::uint32_t> receiver{shape, "receiver", {.required = true}};
  Field<std::uint32_t> round{shape, "round", {.required = true}};
  Field<std::uint32_t> pass{shape, "pass", {.required = true}};
};

struct FleetKind : Kind {
  /// It adds the parameters of a link, since a summary has those that all its pairs share.
  FleetKind();

  Parameter<Pattern> pattern{parameters, "pattern"};
  /// The kind of the pairs' runs.
  Parameter<std::string> measure{parameters, "measure"};
  Parameter<bool> ends_sleep{parameters, "ends_sleep"};

  Metric<std::size_t> host_count{metrics, "hosts", {.required = true}};
  Metric<std::size_t> rounds{metrics, "rounds", {.required = true}};
  Metric<std::size_t> runs{metrics, "runs", {.required = true}};
  Metric<std::size_t> failed_runs{metrics, "failed_runs", {.required = true}};
  Metric<std::size_t> invalid_runs{metrics, "invalid_runs", {.required = true}};
  Metric<std::size_t> second_runs{metrics, "second_runs", {.required = true}};
  PairSpreadMetrics pair_rate{metrics, "_bits_per_second", Better::higher};
  PairSpreadMetrics pair_rtt{metrics, "_rtt_p50_ns", Better::lower};
  Metric<std::int64_t> sent_packets{metrics, "sent_packets"};
  Metric<std::int64_t> received_packets{metrics, "received_packets"};
  Metric<std::int64_t> lost_packets{metrics, "lost_packets"};
  Metric<std::int64_t> retransmits{metrics, "retransmitted_segments"};
  Metric<double> lost_percent{metrics, "lost_percent", {Better::lower}};
  IncastMetrics incast_bits{metrics, "_bits_per_second"};
  IncastMetrics incast_replies{metrics, "_packets_per_second"};
  Metric<double> fairness_index{metrics, "fairness_index", {Better::higher}};
  link::RoundTripMetrics rtt{metrics, "ns"};

  FleetHostKeys host;
  Detail<List> hosts{details, "hosts", {.required = true, .shape = &host.shape}};
  RankPlacementKeys placed;
  Detail<Fields> placement{details, "placement", {.shape = &placed.shape}};
  HostDifferenceKeys difference;
  Detail<List> differences{details, "differences", {.required = true, .shape = &difference.shape}};
  FairnessKeys shares;
  Detail<Fields> fairness{details, "fairness", {.shape = &shares.shape}};
  Detail<bool> abridged{details, "abridged", {.required = true}};
  /// It is the summary that a job leaves if it dies.
  Detail<bool> unfinished{details, "unfinished"};

  Shape verdict_shape;
  Field<FleetOutcome> outcome{verdict_shape,
                              "outcome",
                              {.required = true,
                               .words = {{FleetOutcome::healthy, "healthy"},
                                         {FleetOutcome::faulty, "faulty"},
                                         {FleetOutcome::undecided, "undecided"},
                                         {FleetOutcome::unjudged, "unjudged"}}}};
  Field<std::string> headline{verdict_shape, "headline", {.required = true}};
  Field<std::string> verdict_text{verdict_shape, "text", {.required = true}};
  FleetFindingKeys finding;
  Field<List> findings{verdict_shape, "findings", {.required = true, .shape = &finding.shape}};
  Detail<Fields> verdict{details, "verdict", {.required = true, .shape = &verdict_shape}};

  /// Only in memory, where abridged pairs are folded into the summary: their notes, and the keys of
  /// the samples that have each one's status and place among those notes.
  Detail<std::vector<std::string>> pair_notes{details, "pair_notes"};
  std::string_view status_samples = "status";
  std::string_view note_samples = "note";

  /// What a throughput or latency run has beside its own details, if it is a pair's.
  Shape pair_details;
  PairPlaceKeys place;
  Detail<Fields> pair{pair_details, "pair", {.shape = &place.shape}};
};

const FleetKind& fleet_kind();

}  // namespace weir::fleet
