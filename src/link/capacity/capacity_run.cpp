// From a finished search to a capacity run.

#include <fmt/format.h>

#include <weir/units.hpp>

#include "link/analysis/analysis.hpp"
#include "link/analysis/conditions.hpp"
#include "link/frames/sizes.hpp"
#include "link/kind/slice.hpp"

namespace weir::link {
namespace {

double payload_bits(const Run& run) { return 8 * link_keys().size.node(run).number().value_or(0); }

void set_parameters(Run& run, const SearchGoal& goal, const Run& trial) {
  const CapacityKind& keys = capacity_kind();
  for (const auto& [key, value] : trial.parameters) {
    const bool is_of_one_trial =
        key == keys.bit_rate.name || key == keys.packet_rate.name || key == keys.warmup.name;
    if (!is_of_one_trial) run.parameters[key] = value;
  }
  keys.asked_seconds.set(run, goal.final_trial.count());
  if (keys.bidirectional.of(run)) keys.direction.set(run, Direction::both);
  keys.loss.set(run, goal.loss);
  keys.width.set(run, goal.width);
  if (goal.ceiling) keys.max_rate.set(run, *goal.ceiling * payload_bits(run));
}

std::string search_name(const Run& run, double loss) {
  const LinkKind& keys = link_keys();
  std::string name = fmt::format("{}/size:{}", keys.transport.of(run), keys.size.node(run).text());
  if (const auto operation = keys.operation.of(run); !operation.empty()) {
    name += fmt::format("/{}", operation);
  }
  if (keys.streams.of(run) > 1U) name += "/streams:" + keys.streams.node(run).text();
  name += fmt::format("/loss:{}", loss);
  if (keys.bidirectional.of(run)) return name + "/bidirectional";
  return keys.direction.of(run) == Direction::reverse ? name + "/reverse" : name;
}

void add_bound(Run& run, const BoundMetrics& keys, std::optional<double> rate,
               std::string_view why_absent) {
  if (!rate) return keys.bit_rate.set_absent(run, why_absent);
  keys.bit_rate.set(run, {*rate * payload_bits(run)});
  keys.packet_rate.set(run, {*rate});
  if (const auto wire = wire_bits(run)) {
    // With the UDP, IP and Ethernet headers, as a qdisc counts.
    const auto headers = static_cast<double>(frames::headers(link_keys().ip_version.of(run) == 6));
    keys.frame_rate.set(run, {*rate * (payload_bits(run) + 8 * headers)});
    keys.wire_rate.set(run, {*rate * *wire});
  }
}

void add_trials(Run& run, const std::vector<Trial>& trials) {
  const TrialKeys& keys = capacity_kind().trial;
  List list;
  List timeline;
  Seconds total{};
  for (const Trial& trial : trials) {
    const double sent = std::max(static_cast<double>(trial.seen.sent), 1.0);
    timeline.emplace_back(
        stored_slice({.received_bits = {trial.delivered() * payload_bits(run)},
                      .received_messages = {trial.delivered()},
                      .start = total,
                      .length = trial.length,
                      .lost_percent = 100 * static_cast<double>(trial.seen.lost) / sent}));
    total += trial.length;
    Fields stored;
    keys.bit_rate.set(stored, trial.rate() * payload_bits(run));
    keys.paced.set(stored, trial.asked.has_value());
    keys.seconds.set(stored, trial.length.count());
    keys.sent_packets.set(stored, trial.seen.sent);
    keys.lost_packets.set(stored, trial.seen.lost);
    keys.received.set(stored, trial.delivered() * payload_bits(run));
    keys.outcome.set(stored, trial.outcome);
    keys.direction.set(stored, trial.seen.reverse ? Direction::reverse : Direction::forward);
    keys.stalled.set(stored, trial.seen.disturbed);
    if (!trial.seen.drops.empty()) keys.drops.set(stored, trial.seen.drops);
    list.emplace_back(std::move(stored));
  }
  capacity_kind().trial_seconds.set(run, total);
  capacity_kind().trials.set(run, std::move(list));
  capacity_kind().timeline.set(run, std::move(timeline));
}

void add_latency(Run& run, const std::optional<Run>& latency) {
  const CapacityKind& keys = capacity_kind();
  const LatencyKind& own = latency_kind();
  if (!latency || !own.rtt.p50.of(*latency)) {
    return keys.rtt.p50.set_absent(
        run, latency ? latency->notes.front() : "the search found no rate to take it at");
  }
  for (const RankMetric* key : keys.rtt.ranks) copy_metric(*latency, *key, run, *key);
  copy_metric(*latency, own.rtt.mean, run, keys.rtt.mean);
  copy_metric(*latency, own.received_packets, run, keys.rtt_sample_count);
  run.distributions = latency->distributions;
  if (latency->status != Status::valid) {
    const double load =
        own.load.sent.of(*latency).value_or(own.reverse_load.sent.of(*latency).value_or(0));
    run.notes.push_back(fmt::format(
        "The round trips were disturbed, or fell short of that rate: {} flowed beside them.",
        to_string(BitRate{load})));
  }
}

/// The slowest trial above the lower bound that failed for what it lost, or for its queue.
const Trial* bounding_trial(const SearchResult& search) {
  const Trial* slowest = nullptr;
  for (const Trial& trial : search.trials) {
    const bool failed =
        trial.outcome == TrialOutcome::lost || trial.outcome == TrialOutcome::backlog;
    if (!failed || trial.rate() <= search.low.value_or(0)) continue;
    if (slowest == nullptr || trial.rate() <= slowest->rate()) slowest = &trial;
  }
  return slowest;
}

LinkVerdict verdict_of(const SearchResult& search, double bits) {
  if (search.end == SearchEnd::at_ceiling) {
    return {LinkLimit::rate,
            "The link carried the highest rate allowed, so its capacity is at least that; "
            "raise --rate."};
  }
  if (search.end == SearchEnd::at_sender_limit) {
    return {LinkLimit::sender,
            "The sender, not the link, was the limit, so the capacity is at least that. With cores "
            "to spare, try more --streams."};
  }
  if (const Trial* bound = bounding_trial(search);
      bound != nullptr && bound->outcome == TrialOutcome::lost && bound->seen.overflowed) {
    return {LinkLimit::receiver,
            "The receiver, not the link, set the upper bound. " + bound->seen.explanation};
  }
  for (auto trial = search.trials.rbegin(); trial != search.trials.rend(); ++trial) {
    if (trial->asked != search.high || !search.high) continue;
    return {LinkLimit::link,
            trial->outcome == TrialOutcome::lost
                ? fmt::format("At the upper bound, {} of {} packets were lost. {}",
                              format_count(trial->seen.lost), format_count(trial->seen.sent),
                              trial->seen.explanation)
                : "At the upper bound, the link fell behind and its queue grew."};
  }
  if (search.plateau) {
    return {LinkLimit::link,
            fmt::format(fmt::runtime(
                            search.follows_burst
                                ? "After a first burst, as a policer allows, the link delivered {}."
                                : "However much it was overloaded, the link delivered {}."),
                        to_string(BitRate{*search.plateau * bits}))};
  }
  return {LinkLimit::unknown, "The search ended before it found a limit."};
}

void note_direction(Run& run, const SearchResult& search) {
  for (auto trial = search.trials.rbegin(); trial != search.trials.rend() && search.high; ++trial) {
    if (trial->outcome != TrialOutcome::lost && trial->outcome != TrialOutcome::backlog) continue;
    run.notes.push_back(fmt::format("That is the rate for each direction; the {} one set it.",
                                    trial->seen.reverse ? "reverse" : "forward"));
    return;
  }
}

void judge_search(Run& run, const SearchResult& search) {
  if (search.end == SearchEnd::wide) {
    run.notes.emplace_back(
        "The interval is wider than asked: the trials disagreed, as on a busy machine or link.");
  }
  if (search.high && search.high_is_doubtful) {
    invalidate(
        run,
        "An end stalled in every trial at the upper bound; run it again on a quieter machine.");
  }
  if (search.end == SearchEnd::nothing_passed) {
    invalidate(run,
               "No rate that was tried stayed within the loss; the loss may not depend on the "
               "rate. Try a larger --loss.");
  }
  if (search.end == SearchEnd::nothing_arrived) invalidate(run, nothing_arrived_note(run));
  shared_details().cut_short.set(run, search.end == SearchEnd::interrupted);
}

}  // namespace

Run analyse_capacity(const SearchGoal& goal, const SearchResult& search, const Run& trial,
                     const std::optional<Run>& latency) {
  const CapacityKind& keys = capacity_kind();
  Run run{.kind = std::string{keys.name}};
  set_parameters(run, goal, trial);
  run.name = search_name(run, goal.loss);
  add_bound(run, keys.low, search.low, "no rate passed a full trial");
  add_bound(run, keys.high, search.high, "no rate that was reached failed");
  add_latency(run, latency);
  add_trials(run, search.trials);
  set_verdict(run, verdict_of(search, payload_bits(run)));
  if (keys.bidirectional.of(run)) note_direction(run, search);
  judge_search(run, search);
  return run;
}

}  // namespace weir::link
