#include "fleet/recorder.hpp"

#include <unistd.h>

#include <optional>

#include <fmt/core.h>

#include "fleet/growing_document.hpp"
#include "fleet/host_facts.hpp"
#include "fleet/kind/document.hpp"
#include "fleet/round_trips.hpp"
#include "fleet/shared_settings.hpp"
#include "fleet/summary.hpp"
#include "fleet/verdict/checks.hpp"
#include "host/environment/pseudonyms.hpp"
#include "report/model/quantity.hpp"

namespace weir::fleet {
namespace {

/// All pairs of 64 hosts. A whole run takes 15 KB, and an abridged one 130 bytes.
constexpr std::size_t most_whole_runs = 4096;
/// A histogram takes 100 KB.
constexpr std::size_t most_runs_with_histograms = 1024;

/// A launcher gives a job that it ends about a second. A larger document stays as its rounds left
/// it.
constexpr std::size_t most_runs_in_haste = 100'000;

/// Room is kept for the checks, since a table of a million rows would double to take one more.
constexpr std::size_t runs_for_each_check = 8;

/// Of a core, for a thread that waits for its replies without sleeping.
constexpr double spinning_percent = 80;

Run first_summary(const FleetSetup& setup, const std::vector<FleetHost>& hosts,
                  host::Pseudonyms& names) {
  const FleetKind& keys = fleet_kind();
  Run summary{.kind = std::string{keys.name},
              .name = std::string{keys.pattern.word(setup.pattern)},
              .notes = setup.notes,
              .process_id = getpid()};
  keys.pattern.set(summary, setup.pattern);
  keys.measure.set(summary, setup.kind);
  if (!setup.command.empty()) shared_details().command.set(summary, setup.command);
  if (setup.anonymous) {
    for (const FleetHost& one : hosts) names.add_host(one.name);
    for (const FleetHost& one : hosts) names.add_host(Node{one.environment}["host_name"].string());
    host::anonymise(names, summary);
  }
  const auto shown = [&](const std::string& text, bool is_a_host) {
    return !setup.anonymous ? text
           : is_a_host      ? names.without_hosts(text)
                            : names.without_addresses(text);
  };
  List described;
  for (const FleetHost& one : hosts) {
    Fields facts;
    keys.host.name.set(facts, shown(one.name, true));
    if (!one.interface.empty()) keys.host.interface_name.set(facts, shown(one.interface, false));
    for (const auto& [key, value] : facts_of(one.environment, one.interface)) facts[key] = value;
    described.emplace_back(std::move(facts));
  }
  keys.differences.set(summary, differences_among(described));
  keys.hosts.set(summary, std::move(described));
  setup.placement.store_in(summary);
  keys.abridged.set(summary, setup.planned_runs > most_whole_runs);
  return summary;
}

}  // namespace

struct FleetRecorder::State {
  State(FleetSetup given, const std::vector<FleetHost>& hosts)
      : setup(std::move(given)),
        result{hosts.empty() ? Fields{} : hosts.front().environment,
               {first_summary(setup, hosts, names)}},
        table(summary()),
        lines(table) {
    table.reserve(setup.planned_runs + setup.planned_runs / runs_for_each_check);
    if (!setup.anonymous) return;
    Result bare{std::move(result.environment)};
    host::anonymise(names, bare);
    result.environment = std::move(bare.environment);
  }

  Run& summary() { return result.runs.front(); }

  /// The settings are known only once a pair has been measured, with its defaults.
  void adopt_settings(const Run& run) {
    Run settings = settings_of(run);
    if (const auto cpu = link::latency_kind().sender_cpu_percent.of(run);
        cpu && table.is_latency()) {
      fleet_kind().ends_sleep.set(settings, *cpu < spinning_percent);
    }
    if (setup.anonymous) host::anonymise(names, settings);
    summary().name += '/' + settings.name;
    for (const auto& [key, value] : settings.parameters) summary().parameters[key] = value;
    has_settings = true;
    on_disk.reset();
  }

  void keep_whole(const PairPlace& place, Run run) {
    if (setup.planned_runs > most_runs_with_histograms && table.is_latency()) {
      run.samples = {};
      run.distributions = {};
    }
    if (setup.anonymous) host::anonymise(names, run);
    run.kind = setup.kind;
    run.name = table.name_of(place);
    fleet_kind().pair.set(run, place.stored());
    result.runs.push_back(std::move(run));
  }

  /// Writes the document so far, with a summary that says that it is unfinished.
  void start_document() {
    Result so_far = result;
    Run& first = so_far.runs.front();
    fleet_kind().unfinished.set(first, true);
    invalidate(first, fmt::format("The job did not finish, or has not yet: it plans {}.",
                                  report::counted(setup.planned_rounds, "round")));
    if (is_abridged) table.fold_into(first);
    on_disk.emplace(setup.file, so_far);
  }

  void save_rounds() {
    if (setup.file.empty() || !report::is_replaceable(setup.file)) return;
    if (on_disk) {
      std::string text;
      for (std::size_t at = saved; at < table.rows().size(); ++at) {
        is_abridged ? lines.append(text, table.rows()[at]) : append_run(text, result.runs[at + 1]);
      }
      on_disk->append(std::move(text));
    } else {
      start_document();
    }
    saved = table.rows().size();
  }

  const verdict::CellScores& updated_scores() {
    if (!scores) scores.emplace(table, conditions_of(summary()));
    scores->update();
    return *scores;
  }

  /// A disk that is full must not end the measurement.
  void try_to(const std::function<void()>& save) {
    try {
      save();
      save_error.clear();
    } catch (const MeasureError& error) {
      save_error = error.what();
    }
  }

  FleetSetup setup;
  bool is_abridged = setup.planned_runs > most_whole_runs;
  host::Pseudonyms names;
  /// The summary, and the pairs' runs if they are whole.
  Result result;
  PairTable table;
  AbridgedRuns lines;
  MergedRoundTrips round_trips;
  std::optional<verdict::CellScores> scores;
  std::optional<GrowingDocument> on_disk;
  std::size_t saved = 0;
  std::string save_error;
  bool has_settings = false;
  std::uint32_t round = 0;
  std::uint32_t pass = 0;
};

FleetRecorder::FleetRecorder(FleetSetup setup, const std::vector<FleetHost>& hosts)
    : state_(std::make_unique<State>(std::move(setup), hosts)) {
  state_->save_rounds();
}

FleetRecorder::~FleetRecorder() = default;

void FleetRecorder::add(HostPair pair, const Run& run) {
  State& state = *state_;
  const PairPlace place{static_cast<std::uint32_t>(pair.sender),
                        static_cast<std::uint32_t>(pair.receiver), state.round, state.pass};
  std::string note;
  if (run.status != Status::valid) note = run.notes.empty() ? "No reason was given." : run.notes[0];
  if (state.setup.anonymous) note = state.names.without_hosts(note);
  state.table.add(place, run.status, note, run.metrics.values());
  if (run.status != Status::failed) {
    if (!state.has_settings) state.adopt_settings(run);
    if (keep_shared_settings(state.summary(), run)) state.on_disk.reset();
  }
  if (const Distribution* round_trips =
          run.distributions.find(link::latency_kind().rtt.samples_key);
      round_trips != nullptr && state.pass == 0) {
    state.round_trips.add(*round_trips);
  }
  if (!state.is_abridged) state.keep_whole(place, run);
}

void FleetRecorder::end_round() {
  ++state_->round;
  state_->try_to([&] { state_->save_rounds(); });
}

std::vector<HostPair> FleetRecorder::suspects() {
  const verdict::CellScores& scores = state_->updated_scores();
  std::vector<HostPair> pairs;
  for (const auto& [sender, receiver] :
       verdict::plan_checks(scores, verdict::confirm_suspects(scores), ++state_->pass)) {
    pairs.push_back({sender, receiver});
  }
  return pairs;
}

Result FleetRecorder::finish(std::string_view stop_reason) {
  State& state = *state_;
  Run& summary = state.summary();
  conclude(summary, state.updated_scores());
  state.round_trips.put_into(summary);
  if (!stop_reason.empty()) {
    const std::string reason = fmt::format(
        "Cut short after {} of its {}: {}.", fleet_kind().rounds.of(summary).value_or(0),
        report::counted(state.setup.planned_rounds, "round"), stop_reason);
    invalidate(summary, state.setup.anonymous ? state.names.without_hosts(reason) : reason);
  }
  shared_details().cut_short.set(summary, !stop_reason.empty());
  if (state.is_abridged) state.table.fold_into(summary);
  state.scores.reset();
  const bool leaves_document = !stop_reason.empty() && state.on_disk && state.save_error.empty() &&
                               state.saved == state.table.rows().size() &&
                               state.saved > most_runs_in_haste;
  state.on_disk.reset();
  if (!state.setup.file.empty() && !leaves_document) {
    state.try_to([&] {
      report::write_pieces(state.setup.file,
                           [&](const report::Sink& write) { write_document(write); });
    });
  }
  return state.setup.prints_document ? state.result : std::move(state.result);
}

const std::string& FleetRecorder::save_error() const { return state_->save_error; }

void FleetRecorder::write_document(const std::function<void(std::string_view)>& write) const {
  write_fleet_document(state_->result, write);
}

}  // namespace weir::fleet
