#include "link/capacity/capacity_run.hpp"

#include <fmt/core.h>

#include <weir/units.hpp>

#include "link/analysis/conditions.hpp"
#include "link/frames/sizes.hpp"
#include "report/lookup.hpp"

namespace weir::link {
namespace {

/// Turns messages a second into bits a second.
struct Sizes {
  explicit Sizes(const Fields& parameters)
      : payload_bits(8 * parameters.at("size").number()),
        frame_bits(payload_bits + 8 * static_cast<double>(frames::headers(
                                          report::number_at(parameters, "ip_version") == 6))) {}

  double payload_bits;
  /// With the UDP, IP and Ethernet headers, as a qdisc counts.
  double frame_bits;
};

Fields parameters_of(const SearchGoal& goal, const Run& trial) {
  Fields parameters;
  for (const auto& [key, value] : trial.parameters) {
    if (!key.starts_with("rate_") && key != "warmup_seconds") parameters[key] = value;
  }
  parameters["seconds"] = goal.final_trial.count();
  if (parameters.at("bidirectional").boolean()) parameters["direction"] = "both ways";
  parameters["loss"] = goal.loss;
  parameters["width"] = goal.width;
  if (goal.ceiling)
    parameters["max_rate_bits_per_second"] = *goal.ceiling * Sizes{parameters}.payload_bits;
  return parameters;
}

std::string name_of(const Fields& parameters, double loss) {
  std::string name =
      fmt::format("{}/size:{}", parameters.at("transport").text(), parameters.at("size").integer());
  if (const Value* operation = parameters.find("operation")) name += "/" + operation->text();
  if (const auto streams = parameters.at("streams").integer(); streams > 1)
    name += fmt::format("/streams:{}", streams);
  name += fmt::format("/loss:{}", loss);
  if (parameters.at("bidirectional").boolean()) return name + "/bidirectional";
  return parameters.at("direction").text() == "reverse" ? name + "/reverse" : name;
}

void add_bound(Run& run, std::string_view bound, std::optional<double> rate,
               const std::string& why_absent) {
  const auto key = [bound](std::string_view unit) {
    return fmt::format("capacity_{}_{}_per_second", bound, unit);
  };
  if (!rate) return run.metrics.set_absent(key("bits"), why_absent);
  const Sizes sizes{run.parameters};
  run.metrics.set(key("bits"), *rate * sizes.payload_bits, Better::higher);
  run.metrics.set(key("packets"), *rate, Better::higher);
  if (const auto wire = wire_bits(run.parameters)) {
    run.metrics.set(key("frame_bits"), *rate * sizes.frame_bits, Better::higher);
    run.metrics.set(key("wire_bits"), *rate * *wire, Better::higher);
  }
}

void add_trials(Run& run, const std::vector<Trial>& trials) {
  const double bits = Sizes{run.parameters}.payload_bits;
  List list;
  Seconds total{};
  for (const Trial& trial : trials) {
    total += trial.length;
    list.emplace_back(Fields{{"rate_bits_per_second", trial.rate() * bits},
                             {"paced", trial.asked.has_value()},
                             {"seconds", trial.length.count()},
                             {"sent_packets", trial.seen.sent},
                             {"lost_packets", trial.seen.lost},
                             {"received_bits_per_second", trial.delivered() * bits},
                             {"outcome", to_string(trial.outcome)},
                             {"direction", trial.seen.reverse ? "reverse" : "forward"},
                             {"stalled", trial.seen.disturbed}});
  }
  run.metrics.set("trial_seconds", total.count());
  run.details["trials"] = std::move(list);
}

void add_latency(Run& run, const std::optional<Run>& latency) {
  if (!latency || !latency->metrics.number("rtt_p50_ns")) {
    return run.metrics.set_absent(
        "rtt_p50_ns", latency ? latency->notes.front() : "the search found no rate to take it at");
  }
  for (const auto& [key, value] : latency->metrics.values()) {
    if (key.starts_with("rtt_")) run.metrics.set(key, value, Better::lower);
  }
  run.metrics.set("rtt_sample_count", latency->metrics.values().at("received_packets"));
  run.distributions = latency->distributions;
  if (latency->status != Status::valid) {
    const double load =
        latency->metrics.number("load_sent_bits_per_second")
            .value_or(latency->metrics.number("reverse_load_sent_bits_per_second").value_or(0));
    run.notes.push_back(fmt::format(
        "The round trips were disturbed, or fell short of that rate: {} flowed beside them.",
        to_string(BitRate{load})));
  }
}

Fields verdict_of(const SearchResult& search, const Sizes& sizes) {
  const auto verdict = [](std::string_view limit, std::string_view text) {
    return Fields{{"limit", limit}, {"text", text}};
  };
  if (search.end == SearchResult::End::at_ceiling) {
    return verdict("rate",
                   "The link carried the highest rate allowed, so its capacity is at least that; "
                   "raise --rate.");
  }
  if (search.end == SearchResult::End::at_sender_limit) {
    return verdict(
        "sender",
        "The sender, not the link, was the limit, so the capacity is at least that. With cores "
        "to spare, try more --streams.");
  }
  for (auto trial = search.trials.rbegin(); trial != search.trials.rend(); ++trial) {
    if (trial->asked != search.high || !search.high) continue;
    return verdict("link",
                   trial->outcome == Outcome::lost
                       ? fmt::format("At the upper bound, {} of {} packets were lost.",
                                     format_count(trial->seen.lost), format_count(trial->seen.sent))
                       : "At the upper bound, the link fell behind and its queue grew.");
  }
  if (search.plateau) {
    return verdict("link", fmt::format("However much it was overloaded, the link delivered {}.",
                                       to_string(BitRate{*search.plateau * sizes.payload_bits})));
  }
  return verdict("unknown", "The search ended before it found a limit.");
}

void note_direction(Run& run, const SearchResult& search) {
  for (auto trial = search.trials.rbegin(); trial != search.trials.rend() && search.high; ++trial) {
    if (trial->outcome != Outcome::lost && trial->outcome != Outcome::backlog) continue;
    run.notes.push_back(fmt::format("That is the rate for each direction; the {} one set it.",
                                    trial->seen.reverse ? "reverse" : "forward"));
    return;
  }
}

void judge_search(Run& run, const SearchResult& search) {
  if (search.end == SearchResult::End::wide) {
    run.notes.emplace_back(
        "The interval is wider than asked: the trials disagreed, as on a busy machine or link.");
  }
  if (search.high && search.high_is_doubtful) {
    invalidate(
        run,
        "An end stalled in every trial at the upper bound; run it again on a quieter machine.");
  }
  if (search.end == SearchResult::End::nothing_passed) {
    invalidate(run,
               "No rate that was tried stayed within the loss; the loss may not depend on the "
               "rate. Try a larger --loss.");
  }
  if (search.end == SearchResult::End::nothing_arrived)
    invalidate(run, std::string{nothing_arrived_note});
  if (search.end == SearchResult::End::interrupted)
    invalidate(run, "Cut short: it was interrupted.");
  run.details["cut_short"] = search.end == SearchResult::End::interrupted;
}

}  // namespace

Run analyse_capacity(const SearchGoal& goal, const SearchResult& search, const Run& trial,
                     const std::optional<Run>& latency) {
  Run run{.kind = "capacity", .parameters = parameters_of(goal, trial)};
  run.name = name_of(run.parameters, goal.loss);
  add_bound(run, "low", search.low, "no rate passed a full trial");
  add_bound(run, "high", search.high, "no rate that was reached failed");
  add_latency(run, latency);
  add_trials(run, search.trials);
  run.details["verdict"] = verdict_of(search, Sizes{run.parameters});
  if (run.parameters.at("bidirectional").boolean()) note_direction(run, search);
  judge_search(run, search);
  return run;
}

}  // namespace weir::link
