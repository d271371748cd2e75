#include "fleet/job/conductor.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <weir/report.hpp>

#include "fleet/job/hello.hpp"
#include "fleet/job/options.hpp"
#include "fleet/job/turn.hpp"
#include "link/control/secrets.hpp"

namespace weir::fleet {
namespace {

/// A program's ranks may each have work of their own to finish.
constexpr double patience_at_first = 4;

/// The senders of a large incast must not all come at once. A server closes connections past 64
/// that it has not yet admitted, and each needs a data port while it is set up.
std::size_t most_arriving(const FleetOptions& options) {
  const PortRange ports = options.data_ports.value_or(PortRange{1, 65535});
  return static_cast<std::size_t>(std::clamp(ports.last - ports.first + 1, 1, 32));
}

Pair turned(Pair pair) { return {pair.receiver, pair.sender}; }

class Conductor {
 public:
  Conductor(Roll& roll, const FleetOptions& options, const Watch& watch)
      : roll_(roll), options_(options), watch_(watch), direction_(direction_of(options)) {}

  FleetResult conduct() {
    std::vector<Host> hosts;
    try {
      fleet_ = muster(gather_hellos(), options_);
      hosts = post_stations();
    } catch (const Roll::Interruption&) {
      throw MeasureError("interrupted before anything was measured");
    }
    const Schedule& schedule = fleet_.schedule;
    Recorder recorder(
        {.pattern = std::string{pattern_names.at(static_cast<std::size_t>(schedule.pattern))},
         .kind = kind_of(options_),
         .planned_rounds = schedule.rounds(),
         .planned_runs = schedule.runs(),
         .file = options_.out,
         .prints_document = options_.write_document != nullptr,
         .anonymous = options_.anonymous,
         .command = options_.command,
         .notes = fleet_.notes},
        hosts);
    hosts = {};
    std::string stop_reason;
    try {
      measure_pattern(recorder);
      measure_suspects(recorder);
    } catch (const Roll::Interruption&) {
      stop_reason = "it was interrupted";
    } catch (const std::exception& error) {
      stop_reason = error.what();
    }
    FleetResult found{recorder.finish(stop_reason), recorder.save_error()};
    if (options_.write_document) recorder.write_document(options_.write_document);
    return found;
  }

 private:
  template <class Wanted>
  std::pair<std::size_t, Wanted> next_to_begin() {
    auto [rank, message] = roll_.next();
    if (!message) {
      throw MeasureError(fmt::format(
          "rank {} does not answer through MPI; if its network is the one at fault, give MPI "
          "another, as with mpirun --mca btl_tcp_if_include eth0",
          rank));
    }
    return {rank, std::get<Wanted>(std::move(*message))};
  }

  std::vector<Hello> gather_hellos() {
    std::vector<Hello> hellos(roll_.ranks());
    for (std::size_t rank = 0; rank < hellos.size(); ++rank) roll_.expect(rank, patience_at_first);
    while (roll_.owed() > 0) {
      auto [rank, hello] = next_to_begin<Hello>();
      hellos[rank] = std::move(hello);
    }
    return hellos;
  }

  std::vector<Host> post_stations() {
    std::vector<Station>& stations = fleet_.stations;
    const std::string token = link::control::make_secret();
    for (const Station& station : stations) {
      if (station.fault.empty()) check_pair(options_, station.attachment.address);
    }
    for (const Station& station : stations) {
      // With room for runs that have failed at the client, and that the server has yet to drop.
      roll_.ask(station.rank, Post{station.attachment, token, 2 * stations.size(),
                                   static_cast<std::uint16_t>(fleet_.one_host ? station.rank : 0)});
    }
    std::vector<Host> hosts(stations.size());
    std::optional<Problem> problem;
    while (roll_.owed() > 0) {
      auto [rank, serving] = next_to_begin<Serving>();
      const auto station = std::ranges::lower_bound(stations, rank, {}, &Station::rank);
      station->port = serving.port;
      if (serving.problem) {
        station->fault = fmt::format("{}: {}", station->name, serving.problem->text);
        problem = {station->fault, serving.problem->bad_input};
      }
      hosts[static_cast<std::size_t>(station - stations.begin())] = {
          station->name, station->attachment.interface, std::move(serving.environment)};
    }
    if (problem && std::ranges::count(stations, "", &Station::fault) < 2) problem->raise();
    return hosts;
  }

  void measure_pattern(Recorder& recorder) {
    const Clock& clock = Clock::get();
    const Instant began = clock.now();
    const std::size_t rounds = fleet_.schedule.rounds();
    for (std::size_t round = 0; round < rounds; ++round) {
      std::string line = fmt::format("round {} of {}", round + 1, rounds);
      if (round > 0) {
        const Seconds each = clock.seconds(clock.now() - began) / static_cast<double>(round);
        line += fmt::format(", {:.0f} s left", each.count() * static_cast<double>(rounds - round));
      }
      if (watch_.on_step) watch_.on_step(line);
      for (const Turn& turn : fleet_.schedule.round(round)) measure(turn, recorder, true);
      recorder.end_round();
    }
  }

  void measure_suspects(Recorder& recorder) {
    for (auto pairs = recorder.suspects(); !pairs.empty(); pairs = recorder.suspects()) {
      if (watch_.on_step) watch_.on_step(fmt::format("pairs to measure again: {}", pairs.size()));
      if (direction_ == Direction::reverse) std::ranges::transform(pairs, pairs.begin(), turned);
      for (const Turn& turn : keep_apart(pairs, fleet_.stations.size())) {
        measure(turn, recorder, false);
        recorder.end_round();
      }
    }
  }

  /// A suspect is measured as it was at first, both ways if need be, but only its own way counts.
  void measure(const Turn& turn, Recorder& recorder, bool keeps_both_ways) {
    // Parsed only when all have come, so that rank 0's own run has its cores to itself.
    const std::vector<Report> reports =
        take_turn(roll_, fleet_.stations, turn, most_arriving(options_));
    const std::size_t ways = direction_ == Direction::both && keeps_both_ways ? 2 : 1;
    for (std::size_t index = 0; index < turn.size(); ++index) {
      const Report& report = reports[index];
      const std::vector<Run> runs = report.problem ? std::vector(ways, failed_run(*report.problem))
                                                   : from_json(report.runs).runs;
      for (std::size_t way = 0; way < ways; ++way) {
        const bool goes_back = way == 1 || direction_ == Direction::reverse;
        recorder.add(goes_back ? turned(turn[index]) : turn[index], runs.at(way));
      }
    }
  }

  [[nodiscard]] Run failed_run(const Problem& problem) const {
    return {kind_of(options_), options_.transport, Status::failed, {problem.text}};
  }

  Roll& roll_;
  const FleetOptions& options_;
  const Watch& watch_;
  Direction direction_;
  Muster fleet_;
};

/// Returns the job's error if it had one.
std::optional<Problem> lead(Member& member, const FleetOptions& options, const Watch& watch,
                            FleetResult& found) {
  Roll roll(member);
  std::optional<Problem> problem;
  try {
    found = Conductor{roll, options, watch}.conduct();
  } catch (const std::exception& error) {
    problem = Problem::of(error);
  }
  try {
    roll.dismiss(problem);
  } catch (const MeasureError&) {
    member.mailbox().give_up();  // What was found still holds.
  }
  return problem;
}

}  // namespace

FleetResult take_part(Mailbox& mailbox, const Hello& hello, const FleetOptions& options,
                      const Watch& watch, Seconds patience) {
  FleetResult found;
  std::optional<Problem> problem;
  try {
    Member member(mailbox, options, watch, patience);
    member.send(0, hello);
    problem = mailbox.rank() == 0 ? lead(member, options, watch, found) : member.follow();
  } catch (const std::exception& error) {
    mailbox.give_up();
    throw Stranded(mailbox.rank(), error);
  }
  if (problem) problem->raise();
  return found;
}

}  // namespace weir::fleet
