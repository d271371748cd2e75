// Runs the search's trials on a real link.

#include <weir/link.hpp>

#include <algorithm>

#include <fmt/format.h>

#include "core/require.hpp"
#include "link/analysis/analysis.hpp"
#include "link/analysis/slices.hpp"
#include "link/analysis/verdict.hpp"
#include "link/iperf3/untold.hpp"
#include "link/session/client.hpp"
#include "link/transports/transport.hpp"

namespace weir {
namespace link {
namespace {

constexpr Seconds default_final_trial{5};
constexpr Seconds latency_time{1};
/// The packets that go there and back: a negligible share of the load, but within these rates.
constexpr double least_probe_rate = 20;
constexpr double most_probe_rate = 1000;

void check_goal(const CapacityOptions& options) {
  require(find_transport(options.transport).traits().datagrams,
          fmt::format("{} loses nothing, so it has no capacity to search for; use weir throughput",
                      options.transport));
  require(!options.all_sizes, "capacity takes one --size; a plan for weir sweep can list many");
  require(!options.count,
          "capacity takes --seconds, the length of its final trials, and no --count");
  require(!options.seconds || *options.seconds >= Seconds{0.1}, "--seconds must be at least 0.1");
  require(options.loss >= 0 && options.loss < 1,
          "--loss must be from 0 to under 100%; for a percentage, write the sign, as in 1%");
  require(options.width >= 1e-4 && options.width <= 0.5, "--width must be from 0.01% to 50%");
}

/// Every trial must send the same packets, and they must be real ones.
Plan plan_trial(LinkOptions options, const Path& path) {
  if (!options.size && !options.frame_size) options.size = usual_size(options, path);
  if (!options.rate || std::holds_alternative<MaxRate>(*options.rate)) options.burst = 1;
  Plan plan = plan_throughput(options, path);
  for (const Flow& flow : plan.flows) {
    const control::PathEnd& sender = path.end_at(flow.driver());
    if (flow.offload && !splits_segments(sender.interface_kind)) {
      throw InputError(fmt::format("with --offload on {} no packets would exist to be counted",
                                   sender.interface));
    }
  }
  return plan;
}

void count_late_loss(Observation& seen, std::span<const Progress> slices) {
  const auto first =
      std::ranges::find_if(slices, [](const Progress& one) { return one.lost_percent > 0; });
  for (const Progress& slice : slices.last(static_cast<std::size_t>(slices.end() - first) / 2)) {
    const double arrived = slice.received_messages.per_second * slice.length.count();
    seen.late_time += slice.length;
    if (!(arrived > 0)) continue;
    const double sent = arrived / (1 - slice.lost_percent.value_or(0) / 100);
    seen.late_sent += sent;
    seen.late_lost += sent - arrived;
  }
}

class Trials {
 public:
  Trials(const CapacityOptions& options, const Watch& watch) : options_(options), watch_(watch) {}

  /// The packet size, which may depend on the path, turns a ceiling in bits into one in packets.
  std::optional<double> find_ceiling() {
    if (!options_.rate || std::holds_alternative<MaxRate>(*options_.rate)) return std::nullopt;
    if (!options_.size) {
      LinkOptions one_each = options_;
      one_each.seconds.reset();
      one_each.count = options_.streams;
      one_each.rate = MaxRate{};
      one_each.warmup = Seconds{};
      if (options_.iperf3) one_each.direction = Direction::forward;  // It sends no exact count.
      run(one_each);
    }
    return message_rate(*options_.rate, options_.size.value_or(0)).value().per_second;
  }

  std::optional<Observation> operator()(std::optional<double> rate, Seconds length) {
    LinkOptions trial = options_;
    trial.seconds = length;
    if (rate) trial.rate = MessageRate{*rate};
    if (!run(trial)) return std::nullopt;
    // Left open, it would follow each trial's rate, and the trials would load the path unalike.
    options_.offload = std::ranges::all_of(record.plan.flows, &Flow::offload);
    std::vector<Trial> each_way;
    for (std::size_t flow = 0; flow < record.plan.flows.size(); ++flow) {
      const Observation seen = observe(flow);
      each_way.push_back({rate, length, seen, judge(rate, seen, options_.loss)});
    }
    const Trial worst = std::ranges::min(each_way, {}, [](const Trial& one) {
      return std::pair{one.outcome == TrialOutcome::passed, one.delivered()};
    });
    if (!rate || worst.outcome != TrialOutcome::passed) {
      bounding_quota_ = used_up_quota(record, record.plan.flows.front(), length);
    }
    if (watch_.on_step) watch_.on_step(describe(worst));
    return worst.seen;
  }

  /// A few of the packets go there and back, and the rest are their load.
  std::optional<Run> measure_latency(double rate, Seconds length) {
    const double probes =
        std::min(std::clamp(rate * negligible_share, least_probe_rate, most_probe_rate), rate / 2);
    LatencyOptions options{options_};
    options.seconds = length;
    options.rate = MessageRate{probes};
    options.streams = options.burst = 1;
    options.batch.reset();
    options.load = MessageRate{rate - probes};
    options.load_size = options_.size;
    options.load_streams = options_.streams;
    const auto taken =
        attempt(options, [&](const Path& path) { return plan_latency(options, path); });
    if (!taken) return std::nullopt;
    return analyse_latency(*taken, {Clock::get().ticks_per_second()});
  }

  void check_cores(Run& run) const {
    if (!bounding_quota_.empty()) return blame_quota(run, bounding_quota_);
    const auto shares = [](const Seat& seat) { return seat.sharers > 1; };
    if (std::ranges::any_of(record.plan.client_seats, shares) ||
        std::ranges::any_of(record.plan.server_seats, shares)) {
      run.notes.emplace_back(
          "Its threads took turns on a core, so the limit may be the cores' and not the link's, "
          "and the round trips include waking up.");
    }
  }

  /// Of the latest whole trial.
  Record record;
  bool shared_server = false;
  /// Why a later trial could not be run. The earlier ones are kept.
  std::string failure;

 private:
  std::optional<Record> attempt(const LinkOptions& options, const Planner& plan) {
    try {
      Record taken = run_client(options, plan, {.interrupt = watch_.interrupt});
      shared_server = shared_server || taken.shared_server;
      if (taken.stop_reason.empty()) return taken;
      if (watch_.interrupt == nullptr || !*watch_.interrupt) {
        throw MeasureError("a trial ended early, as " + taken.stop_reason);
      }
    } catch (const MeasureError& error) {
      if (record.plan.flows.empty()) throw;
      if (watch_.interrupt == nullptr || !*watch_.interrupt) failure = error.what();
    }
    if (record.plan.flows.empty()) throw MeasureError("interrupted before anything was measured");
    return std::nullopt;
  }

  bool run(const LinkOptions& trial) {
    auto taken = attempt(trial, [&](const Path& path) { return plan_trial(trial, path); });
    if (!taken) return false;
    record = std::move(*taken);
    options_.size = record.plan.flows.front().size;
    options_.frame_size.reset();
    return true;
  }

  [[nodiscard]] Observation observe(std::size_t flow) const {
    const Run run = analyse_throughput(record, flow);
    const FlowTotals totals = add_up(record, flow);
    if (run.status == Status::failed) throw MeasureError(run.notes.front());
    if (totals.received.corrupt_bytes > 0) throw MeasureError("payload bytes arrived changed");
    const Flow& sent = record.plan.flows[flow];
    Observation seen{totals.sent.messages,
                     totals.lost(),
                     totals.sender.span,
                     Seconds{throughput_kind().seconds.of(run).value_or(0)},
                     totals.sender.blocked_percent >= 100 * negligible_share,
                     has_stalled(sent, totals.sender) || has_stalled(sent, totals.receiver) ||
                         !used_up_quota(record, sent, totals.sender.span).empty(),
                     sent.role == Role::reverse};
    if (seen.lost == 0) return seen;
    const std::vector<Cause> causes = find_causes(record, sent, totals);
    const LinkVerdict verdict = limit_of_loss(record.plan, totals, causes);
    count_late_loss(seen, Slicer{record, flow}.all());
    seen.drops = drops_of(causes);
    seen.explanation = verdict.text;
    seen.overflowed = verdict.limit == LinkLimit::receiver;
    return seen;
  }

  [[nodiscard]] std::string describe(const Trial& trial) const {
    return fmt::format(
        "{} for {}: {}, {} of {} lost", describe_rate(record.plan.flows.front(), trial.rate()),
        weir::to_string(trial.length), capacity_kind().trial.outcome.word(trial.outcome),
        format_count(trial.seen.lost), format_count(trial.seen.sent));
  }

  CapacityOptions options_;
  const Watch& watch_;
  /// The CPU quota, if any, that ran out in the latest trial that set a bound.
  std::string bounding_quota_;
};

}  // namespace
}  // namespace link

Seconds check_capacity(const CapacityOptions& options) {
  link::check_goal(options);
  link::plan_trial(options, link::assumed_path(options));
  return 4 * options.seconds.value_or(link::default_final_trial) + Seconds{3};
}

Result measure_capacity(const CapacityOptions& options, const Watch& watch) {
  check_capacity(options);
  link::Trials trials(options, watch);
  const link::SearchGoal goal{options.loss, options.width,
                              options.seconds.value_or(link::default_final_trial),
                              trials.find_ceiling()};
  const link::SearchResult search = link::search_capacity(goal, std::ref(trials));
  if (search.trials.empty()) {
    throw MeasureError(trials.failure.empty() ? "interrupted before anything was measured"
                                              : trials.failure);
  }
  std::optional<Run> latency;
  if (search.low && search.end != link::SearchEnd::interrupted && !options.iperf3) {
    latency = trials.measure_latency(*search.low, std::min(goal.final_trial, link::latency_time));
  }
  Run run =
      link::analyse_capacity(goal, search, link::analyse_throughput(trials.record, 0), latency);
  if (options.iperf3) link::iperf3::leave_out_untold(run, search);
  if (search.end != link::SearchEnd::at_ceiling) trials.check_cores(run);
  if (search.end == link::SearchEnd::interrupted) {
    invalidate(run, fmt::format("Cut short: {}.",
                                trials.failure.empty() ? "it was interrupted" : trials.failure));
  } else if (!trials.failure.empty()) {
    link::capacity_kind().rtt.p50.set_absent(run, trials.failure);
  }
  link::check_ports(run, trials.record, trials.record.plan.flows.front(),
                    link::add_up(trials.record, 0));
  link::note_sharing(run, trials.shared_server);
  return link::make_result(trials.record, {std::move(run)});
}

}  // namespace weir
