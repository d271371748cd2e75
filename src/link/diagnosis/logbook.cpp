#include "link/diagnosis/logbook.hpp"

#include "link/diagnosis/findings.hpp"
#include "link/diagnosis/readings.hpp"
#include "link/diagnosis/signs.hpp"
#include "link/kind/keys.hpp"

namespace weir::link::diagnosis {
namespace {

/// The key under which a diagnosis keeps what a run is about: a rate, or the round trip.
const Field<double>& figure_for(const Run& run, const StretchKeys& keys) {
  if (latency_kind().has(run)) return keys.round_trip;
  return keys.rate(link_keys().direction.of(run).value_or(Direction::forward));
}

/// The slices of the first run, with the figures of all. A direction without traffic is at zero.
List merged_slices(std::span<const Run> runs, double offset) {
  const StretchKeys& keys = diagnosis_kind().slice;
  const auto& theirs = link_keys().slice;
  std::vector<Fields> slices;
  const std::vector<Node> first = link_keys().timeline.of(runs.front());
  for (const Node slice : first) {
    Fields& ours = slices.emplace_back();
    keys.start.set(ours, offset + theirs.start.in(slice).value_or(0));
    keys.seconds.set(ours, theirs.seconds.in(slice).value_or(0));
    for (const Direction direction : each_way) keys.rate(direction).set(ours, 0);
  }
  for (const Run& run : runs) {
    const std::vector<Node> own = link_keys().timeline.of(run);
    const Field<double>& from = latency_kind().has(run) ? theirs.round_trip : theirs.received;
    const Field<double>& to = figure_for(run, keys);
    for (std::size_t index = 0; index < slices.size(); ++index) {
      slices[index].erase(to);
      const std::optional<double> figure = from.in(slice_beside(own, first[index]));
      if (figure) to.set(slices[index], *figure);
    }
  }
  return {slices.begin(), slices.end()};
}

Fields stored_finding(const Finding& finding) {
  const FindingKeys& keys = diagnosis_kind().finding;
  Fields stored;
  keys.cause.set(stored, finding.cause);
  keys.direction.set(stored, finding.direction);
  keys.text.set(stored, join_known({finding.evidence, finding.repair, finding.command}, " "));
  keys.evidence.set(stored, finding.evidence);
  keys.repair.set(stored, finding.repair);
  if (!finding.command.empty()) {
    keys.command.set(stored, finding.command);
    keys.command_at.set(stored, finding.command_at);
  }
  return stored;
}

void write_way(Run& run, const WayMetrics& keys, const WaySeen& way) {
  if (!way.one_stream) return keys.rate.set_absent(run, "the diagnosis ended before it");
  keys.rate.set(run, lasting_rate(way));
  keys.one_stream.set(run, way.one_stream->rate);
  const auto many = way.many_streams ? way.many_streams->round_trip : std::nullopt;
  if (const auto longest = std::max(way.one_stream->round_trip, many)) {
    keys.round_trip.set(run, *longest);
  }
  if (way.paced && way.paced->reordered) {
    keys.lost_percent.set(run, 100 * way.paced->lost_share());
    keys.reordered_percent.set(run, 100 * way.paced->reordered_share());
  } else if (way.paced) {
    keys.lost_percent.set_absent(run, "no UDP passed");
    keys.reordered_percent.set_absent(run, "no UDP passed");
  }
  if (way.duplex) keys.duplex.set(run, way.duplex->rate);
}

}  // namespace

Fields Experiment::stored() const {
  const ExperimentKeys& keys = diagnosis_kind().experiment;
  Fields fields;
  keys.traffic.set(fields, traffic);
  keys.transport.set(fields, transport);
  if (traffic == Stimulus::idle) return fields;
  keys.direction.set(fields, direction);
  keys.streams.set(fields, streams);
  return fields;
}

void Logbook::add(const Experiment& experiment, std::span<const Run> runs, const LoadSeen* load) {
  const ExperimentKeys& keys = diagnosis_kind().experiment;
  const List slices = merged_slices(runs, elapsed_);
  double seconds = 0;
  for (const Value& slice : slices) seconds += keys.seconds.in(Node{slice}).value_or(0);
  Fields stored = experiment.stored();
  keys.start.set(stored, elapsed_);
  keys.seconds.set(stored, seconds);
  for (const Run& run : runs) {
    const std::optional<double> figure = latency_kind().has(run)
                                             ? latency_kind().rtt.p50.of(run)
                                             : throughput_kind().received.bit_rate.of(run);
    if (figure) figure_for(run, keys).set(stored, *figure);
  }
  if (load != nullptr) {
    keys.queue_delay.set(stored, Nanoseconds{load->queue_delay}.count());
    keys.peak_queue_delay.set(stored, Nanoseconds{load->peak_queue_delay}.count());
    keys.delay_at_loss.set(stored, Nanoseconds{load->delay_at_loss}.count());
    keys.retransmitted.set(stored, 100 * load->retransmitted_share());
  }
  experiments_.emplace_back(std::move(stored));
  timeline_.insert(timeline_.end(), slices.begin(), slices.end());
  elapsed_ += seconds;
}

void Logbook::write(Run& run, const Evidence& evidence) const {
  const DiagnosisKind& keys = diagnosis_kind();
  keys.mtu.set(run, evidence.mtu);
  keys.idle.set(run, evidence.idle_round_trip);
  for (const Direction direction : each_way) {
    write_way(run, keys.way(direction), evidence.way(direction));
  }
  if (const auto& duplex = evidence.forward.duplex; duplex && duplex->round_trip) {
    keys.duplex_round_trip.set(run, *duplex->round_trip);
  }
  List findings;
  for (const Finding& finding : find_faults(evidence))
    findings.emplace_back(stored_finding(finding));
  keys.findings.set(run, std::move(findings));
  keys.experiments.set(run, experiments_);
  keys.timeline.set(run, timeline_);
}

}  // namespace weir::link::diagnosis
