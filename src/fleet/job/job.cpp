#include "fleet/job/job.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/report.hpp>

#include "fleet/job/options.hpp"
#include "fleet/job/rank_control.hpp"
#include "fleet/job/rank_info.hpp"
#include "fleet/recorder.hpp"
#include "link/control/secrets.hpp"
#include "report/model/quantity.hpp"

namespace weir::fleet {
namespace {

/// A program's ranks may each have work of their own to finish.
constexpr double timeouts_at_first = 4;

/// A server closes connections past 64 that it has not yet admitted.
constexpr int most_unadmitted = 32;

/// The senders of a large incast must not all come at once. Each needs a data port while it is set
/// up.
std::size_t most_arriving(const FleetOptions& options) {
  const PortRange ports = options.data_ports.value_or(PortRange{1, 65535});
  return static_cast<std::size_t>(std::clamp(ports.last - ports.first + 1, 1, most_unadmitted));
}

HostPair turned(HostPair pair) { return {pair.receiver, pair.sender}; }

class JobLeader {
 public:
  JobLeader(RankControl& control, const FleetOptions& options, const Watch& watch)
      : control_(control), options_(options), watch_(watch), direction_(direction_of(options)) {}

  FleetResult run() {
    std::vector<FleetHost> hosts;
    try {
      plan_ = plan_job(gather_rank_infos(), options_);
      hosts = start_servers();
    } catch (const RankControl::Interruption&) {
      throw MeasureError("interrupted before anything was measured");
    }
    const PairSchedule& schedule = plan_.schedule;
    FleetRecorder recorder({.pattern = schedule.pattern,
                            .kind = kind_of(options_),
                            .planned_rounds = schedule.rounds(),
                            .planned_runs = schedule.runs(),
                            .file = options_.out,
                            .write_document = options_.write_document,
                            .anonymous = options_.anonymous,
                            .command = options_.command,
                            .notes = plan_.notes,
                            .placement = plan_.placement},
                           hosts);
    hosts = {};
    std::string stop_reason;
    try {
      measure_pattern(recorder);
      measure_suspects(recorder);
    } catch (const RankControl::Interruption&) {
      stop_reason = "it was interrupted" + name_the_gone();
    } catch (const std::exception& error) {
      stop_reason = error.what();
    }
    return {recorder.finish(stop_reason), recorder.save_error()};
  }

 private:
  template <class Wanted>
  std::pair<std::size_t, Wanted> next_to_begin() {
    auto [rank, message] = control_.next();
    if (!message) {
      throw MeasureError(fmt::format(
          "rank {} does not answer through MPI; if its network is the one at fault, give MPI "
          "another, as with mpirun --mca pml ob1 --mca btl self,vader,tcp "
          "--mca btl_tcp_if_include eth0",
          rank));
    }
    return {rank, std::get<Wanted>(std::move(*message))};
  }

  std::vector<RankInfo> gather_rank_infos() {
    std::vector<RankInfo> infos(control_.ranks());
    for (std::size_t rank = 0; rank < infos.size(); ++rank)
      control_.expect(rank, timeouts_at_first);
    while (control_.owed() > 0) {
      auto [rank, info] = next_to_begin<RankInfo>();
      infos[rank] = std::move(info);
    }
    return infos;
  }

  [[nodiscard]] std::uint64_t runs_at_once(const Participant& server) const {
    const std::vector<Participant>& all = plan_.participants;
    if (plan_.schedule.pattern == Pattern::incast) {
      return server.rank == all[plan_.schedule.receiver].rank ? all.size() - 1 : 0;
    }
    const std::uint64_t on_machine = plan_.placement.is_one_host() ? all.size() : 1;
    // In other patterns a rank serves or is served, but not both.
    return plan_.schedule.pattern == Pattern::ring ? on_machine : (on_machine + 1) / 2;
  }

  std::vector<FleetHost> start_servers() {
    std::vector<Participant>& participants = plan_.participants;
    const std::string token = link::control::make_secret();
    for (const Participant& participant : participants) {
      if (participant.fault.empty()) check_pair(options_, participant.address.ip);
    }
    for (const Participant& participant : participants) {
      // With room for runs that have failed at the client, and that the server has yet to drop.
      control_.ask(participant.rank,
                   StartServer{participant.address, token, 2 * participants.size(),
                               static_cast<std::uint16_t>(
                                   plan_.placement.is_one_host() ? participant.rank : 0),
                               runs_at_once(participant)});
    }
    std::vector<FleetHost> hosts(participants.size());
    std::optional<RankError> problem;
    std::optional<RankError> refusal;
    while (control_.owed() > 0) {
      auto [rank, started] = next_to_begin<ServerStarted>();
      const auto participant = std::ranges::lower_bound(participants, rank, {}, &Participant::rank);
      participant->port = started.port;
      if (started.refusal) {
        refusal = {fmt::format("{}: {}", participant->name, started.refusal->text),
                   started.refusal->bad_input};
      }
      if (started.problem) {
        participant->fault = fmt::format("{}: {}", participant->name, started.problem->text);
        problem = {participant->fault, started.problem->bad_input};
      }
      hosts[static_cast<std::size_t>(participant - participants.begin())] = {
          participant->name, participant->address.interface, std::move(started.environment)};
    }
    if (refusal) refusal->raise();
    if (problem && std::ranges::count(participants, "", &Participant::fault) < 2) problem->raise();
    return hosts;
  }

  void measure_pattern(FleetRecorder& recorder) {
    const Clock& clock = Clock::get();
    const Instant began = clock.now();
    const std::size_t rounds = plan_.schedule.rounds();
    for (std::size_t round = 0; round < rounds; ++round) {
      std::string line = fmt::format("round {} of {}", round + 1, rounds);
      if (round > 0) {
        const Seconds each = clock.seconds(clock.now() - began) / static_cast<double>(round);
        line += fmt::format(", {:.0f} s left", each.count() * static_cast<double>(rounds - round));
      }
      if (watch_.on_step) watch_.on_step(line);
      for (const PairBatch& batch : plan_.schedule.round(round)) measure(batch, recorder, true);
      recorder.end_round();
    }
  }

  void measure_suspects(FleetRecorder& recorder) {
    for (auto pairs = recorder.suspects(); !pairs.empty(); pairs = recorder.suspects()) {
      if (direction_ == Direction::reverse) std::ranges::transform(pairs, pairs.begin(), turned);
      const std::vector<PairBatch> batches = keep_apart(pairs, plan_.participants.size());
      const std::string line =
          fmt::format("checking suspects: {} with the same traffic, for about {:.0f} s",
                      report::counted(pairs.size(), "pair"),
                      std::ceil(batch_time_.count() * static_cast<double>(batches.size())));
      if (const auto& tell = options_.on_checks ? options_.on_checks : watch_.on_step) tell(line);
      for (const PairBatch& batch : batches) {
        measure(batch, recorder, false);
        recorder.end_round();
      }
    }
  }

  /// A suspect is measured as it was at first, both ways if need be, but only its own way counts.
  void measure(const PairBatch& batch, FleetRecorder& recorder, bool keeps_both_ways) {
    const Clock& clock = Clock::get();
    const Instant began = clock.now();
    // Parsed only when all have come, so that rank 0's own run has its cores to itself.
    const std::vector<RunReport> reports =
        run_batch(control_, plan_.participants, batch, most_arriving(options_));
    batch_time_ = clock.seconds(clock.now() - began);
    const std::size_t ways = direction_ == Direction::both && keeps_both_ways ? 2 : 1;
    bool has_new_failure = false;
    for (std::size_t index = 0; index < batch.size(); ++index) {
      const RunReport& report = reports[index];
      const std::vector<Run> runs = report.problem ? std::vector(ways, failed_run(*report.problem))
                                                   : from_json(report.runs).runs;
      if (report.problem || shared_details().cut_short.of(runs.at(0))) {
        has_new_failure |= note_failure(batch[index]);
      }
      for (std::size_t way = 0; way < ways; ++way) {
        const bool goes_back = way == 1 || direction_ == Direction::reverse;
        recorder.add(goes_back ? turned(batch[index]) : batch[index], runs.at(way));
      }
    }
    if (has_new_failure) control_.await_launcher();
  }

  /// True if no earlier failure explains it, so that a rank may have died just now.
  bool note_failure(HostPair pair) {
    bool is_new = true;
    for (const std::size_t host : {pair.sender, pair.receiver}) {
      is_new &= have_failed_.insert(host).second && plan_.participants[host].fault.empty();
    }
    return is_new;
  }

  std::string name_the_gone() {
    constexpr std::size_t most_named = 8;
    const std::vector<std::size_t> ranks = control_.missing_at_interruption();
    if (ranks.empty()) return "";
    std::vector<std::string> names;
    for (const std::size_t rank : std::span{ranks}.first(std::min(ranks.size(), most_named))) {
      const auto found = std::ranges::find(plan_.participants, rank, &Participant::rank);
      names.push_back(found == plan_.participants.end()
                          ? fmt::format("rank {}", rank)
                          : fmt::format("{} (rank {})", found->name, rank));
    }
    if (ranks.size() > most_named)
      names.push_back(fmt::format("{} more", ranks.size() - most_named));
    return fmt::format(", and by then {} no longer answered", fmt::join(names, ", "));
  }

  [[nodiscard]] Run failed_run(const RankError& problem) const {
    return {kind_of(options_), options_.transport, Status::failed, {problem.text}};
  }

  RankControl& control_;
  const FleetOptions& options_;
  const Watch& watch_;
  Direction direction_;
  JobPlan plan_;
  Seconds batch_time_{};
  std::set<std::size_t> have_failed_;
};

/// Returns the job's error if it had one.
std::optional<RankError> lead(RankWorker& worker, const FleetOptions& options, const Watch& watch,
                              FleetResult& found) {
  RankControl control(worker);
  std::optional<RankError> problem;
  try {
    found = JobLeader{control, options, watch}.run();
  } catch (const std::exception& error) {
    problem = RankError::of(error);
  }
  try {
    control.end_job(problem);
  } catch (const MeasureError&) {
    worker.messenger().give_up();  // What was found still holds.
  }
  return problem;
}

}  // namespace

FleetResult take_part(Messenger& messenger, const RankInfo& info, const FleetOptions& options,
                      const Watch& watch, Seconds timeout) {
  FleetResult found;
  std::optional<RankError> problem;
  try {
    RankWorker worker(messenger, options, watch, timeout);
    worker.send(0, info);
    problem = messenger.rank() == 0 ? lead(worker, options, watch, found) : worker.follow();
  } catch (const std::exception& error) {
    messenger.give_up();
    throw RankCutOff(messenger.rank(), error);
  }
  if (problem) problem->raise();
  return found;
}

}  // namespace weir::fleet
