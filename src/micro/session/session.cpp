#include "micro/session/session.hpp"

#include <algorithm>
#include <cstdlib>
#include <random>

#include <fmt/format.h>

#include <weir/environment.hpp>
#include <weir/report.hpp>

#include "host/build_id.hpp"
#include "host/launch.hpp"
#include "micro/counters/allocations.hpp"
#include "micro/kind/keys.hpp"
#include "micro/paired/side.hpp"
#include "micro/session/caught_interrupts.hpp"
#include "micro/session/google_formats.hpp"
#include "micro/session/heap.hpp"
#include "micro/session/held_runs.hpp"
#include "micro/session/outputs.hpp"
#include "micro/session/program.hpp"
#include "micro/session/stdout_claim.hpp"
#include "micro/session/streams.hpp"
#include "micro/session/visitor.hpp"
#include "micro/session/worker.hpp"
#include "micro/session/worker_process.hpp"
#include "saving/earlier.hpp"

namespace weir::micro {
namespace {

constexpr std::string_view quick_notice =
    "Quick: each case is watched for a few milliseconds only, so a rare cost can be missed.";

}  // namespace

struct Session::State {
  Options options;
  /// Null when the cases run in the process that the user started.
  SuiteWorker* worker = SuiteWorker::attach();
  /// If a comparison started the program, this takes the place of the schedule and the outputs.
  ComparedSuite* side = ComparedSuite::attach();
  /// The same, if a worker did.
  std::optional<Visitor> visitor;
  std::vector<std::string> notices;
  bool has_given_notices = false;

  std::optional<Round> round;
  /// Only from begin() to report(), and only if there is something to measure.
  std::optional<Outputs> outputs;
  std::optional<HeldRuns> held;
  std::optional<CaseMeasurement> measurement;
  std::optional<CaughtInterrupts> interrupts;
  Result result;
  bool follow_up_failed = false;
  bool has_chosen_a_case = false;
  bool has_failed_round = false;
  /// How many of its runs have their command, and have been concealed.
  std::size_t finished_runs = 0;

  void list_names(const Listeners& listeners) const {
    std::vector<GoogleRow> rows;
    for (const std::size_t index : round->chosen()) rows.push_back(round->blank_row(index));
    if (listeners.list) return listeners.list(rows);
    print_result(micro::list_names(rows, options.destination.json ? Format::json : options.format));
  }

  /// A worker that has finished runs to take over goes on, though the disk has filled since.
  void check_files() const {
    if (worker != nullptr && (!worker->has_recalled_all() || worker->board().is_visit)) return;
    options.destination.check();
    if (!options.benchmark_out.empty()) check_writable(options.benchmark_out);
    options.destination.check_apart("--benchmark_out", options.benchmark_out);
  }

  void open_outputs(Listeners listeners) {
    check_files();
    if (!std::exchange(has_given_notices, true)) {
      if (options.quick) notices.emplace_back(quick_notice);
      check_counters(options.counters);
      std::ranges::move(counter_notices(options.counters), std::back_inserter(notices));
    }
    outputs.emplace(options, *round, std::move(listeners));
    result.runs.reserve(result.runs.size() + round->measurements());
    held.emplace(*round, options, worker);
    if (!held->notice().empty()) notices.push_back(held->notice());
    for (const std::string& notice : std::exchange(notices, {})) outputs->notify(notice);
    if (worker == nullptr && outputs->writes_at_the_end())
      interrupts.emplace([this] { wind_up(); });
  }

  CaseMeasurement& begin_measuring(Run blank) {
    if (options.verbosity > 0) remark("measuring " + blank.name);
    const Case& wanted = round->cases()[round->case_index()];
    Goal goal = goal_of(wanted, options);
    goal.has_visits = held->begin(goal);
    if (goal.is_quick) micro_kind().quick.set(blank, true);
    std::unique_ptr<Meter> meter = make_meter(options.counters);
    if (worker != nullptr) {
      goal.on_sample = [&pulse = worker->board().pulse] {
        pulse.fetch_add(1, std::memory_order_relaxed);
      };
      worker->start(blank, options.timeout);
    } else {
      goal.on_sample = CaughtInterrupts::check;
      CaughtInterrupts::set_in_case(true);
    }
    measurement.emplace(std::move(blank), goal, wanted.timing, std::move(meter));
    if (held->may_visit()) measurement->look_for_writes();
    return *measurement;
  }

  void take(Run run, const VisitPlan& plan) {
    held->add(std::move(run), plan);
    if (worker != nullptr && (held->must_wait() || outputs->writes_at_the_end())) {
      worker->board().unwritten = true;
    }
    if (!held->must_wait()) release();
    if (worker != nullptr) worker->mark_shown();
  }

  void release() {
    for (FirstVisit& first : held->release()) {
      Run& run = result.runs.emplace_back(std::move(first.run));
      note_ending(run, goal_of(round->cases()[first.index], options));
      outputs->add(run, first.index);
      if (const auto done = round->add(first.index, run)) outputs->add(*done);
      // Google Benchmark's interface has no way to ask for it.
      if (options.front == Front::google && !outputs->writes_at_the_end()) result.runs.pop_back();
    }
  }

  void end_round() {
    if (!outputs || !held->must_wait()) return;
    held->visit([this] { wind_up_if_asked(); });
    if (!held->notice().empty()) outputs->notify(held->notice());
    release();
    worker->mark_shown();
  }

  /// Capturing the environment takes as long as a case, so it waits until somebody wants it.
  void finish_result() {
    if (!result.environment.empty() && finished_runs == result.runs.size()) return;
    result.environment = environment();
    if (!options.context.empty()) result.environment["context"] = options.context;
    const std::vector<std::string> command = original_arguments();
    const std::string id = host::build_id();
    for (; finished_runs < result.runs.size(); ++finished_runs) {
      shared_details().command.set(result.runs[finished_runs], command);
      if (options.own_main) micro_kind().own_main.set(result.runs[finished_runs], true);
      if (!id.empty()) shared_details().program_id.set(result.runs[finished_runs], id);
    }
    options.destination.conceal(result);
  }

  void close_outputs() {
    if (!outputs) return;
    if (worker != nullptr && worker->has_recalled_all()) worker->unmute();
    release();
    for (const CompletedCase& done : round->cut_short()) outputs->add(done);
    if (options.destination.json || !options.destination.files.empty()) finish_result();
    outputs->finish(result);
    outputs.reset();
    if (worker != nullptr) worker->board().unwritten = false;
  }

  /// After an interrupt no more of the program runs than it takes to keep the finished runs.
  void wind_up() {
    Run* last = held ? held->last() : nullptr;
    if (last == nullptr && !result.runs.empty()) last = &result.runs.back();
    if (last == nullptr && worker == nullptr) return;
    if (last != nullptr) last->notes.emplace_back(saving::interrupted_note);
    try {
      close_outputs();
    } catch (const MeasureError& error) {
      remark(error.what());
    }
  }

  void wind_up_if_asked() {
    CaughtInterrupts::set_in_case(false);
    if (worker == nullptr || !worker->board().wind_up || !worker->has_recalled_all()) return;
    wind_up();
    std::_Exit(EXIT_FAILURE);
  }
};

Session::Session(Options options) : state_(new State{.options = std::move(options)}) {
  claim_stdout(state_->options);
  if (state_->options.help) {
    print(describe_flags());
    std::exit(EXIT_SUCCESS);
  }
  raise_heap_thresholds();
  if (state_->side != nullptr) return;
  // A second process of a rank could not join the job.
  if (const auto launch = host::find_launch(); launch && launch->size != 1U) {
    state_->options.in_step = state_->options.in_process = true;
  }
  // A later session would have all that came before it done again.
  static bool is_first = true;
  const Options& given = state_->options;
  if (!given.list_tests) state_->check_files();
  if (std::exchange(is_first, false) && state_->worker == nullptr && !given.in_process &&
      !given.list_tests) {
    const std::string obstacle = supervise(given.fork_worker);
    state_->worker = SuiteWorker::attach();
    if (state_->worker != nullptr) return;
    state_->notices.push_back(
        fmt::format("A crash or a hang will end the whole suite, since {}.", obstacle));
  }
}

Session::~Session() = default;

Options& Session::options() { return state_->options; }
std::size_t Session::case_index() const {
  if (state_->visitor) return state_->visitor->case_index();
  return state_->side != nullptr ? state_->side->case_index() : state_->round.value().case_index();
}

std::span<const std::size_t> Session::chosen() const {
  return state_->round ? state_->round->chosen() : std::span<const std::size_t>{};
}

const Result& Session::result() const {
  state_->finish_result();
  return state_->result;
}

std::size_t Session::begin(std::vector<Case> cases, Listeners listeners) {
  State& state = *state_;
  const bool has_cases = !cases.empty();
  const std::uint64_t seed = state.worker != nullptr
                                 ? state.worker->board().seed + state.result.runs.size()
                                 : std::random_device{}();
  state.outputs.reset();
  if (state.options.quick) state.options.context["weir_quick"] = true;
  state.round.emplace(std::move(cases), state.options, seed, std::move(listeners.after_family));
  if (state.side != nullptr) {
    state.side->begin(*state.round, state.options);
  } else if (state.worker != nullptr && state.worker->board().is_visit) {
    state.visitor.emplace(*state.worker, *state.round, state.options);
  } else if (chosen().empty()) {
    if (state.options.front == Front::google) {
      print_error("Failed to match any benchmarks against regex: " + state.options.filter + '\n');
    } else {
      remark(has_cases ? fmt::format("no case matches the filter \"{}\"", state.options.filter)
                       : "the suite has no cases");
    }
  } else if (state.options.list_tests) {
    state.list_names(listeners);
  } else {
    state.open_outputs(std::move(listeners));
  }
  return chosen().size();
}

CaseMeasurement* Session::next() {
  State& state = *state_;
  state.measurement.reset();
  level_heap();
  if (state.side != nullptr) return state.side->next();
  if (state.visitor) return &state.visitor->next();
  while (state.outputs) {
    state.wind_up_if_asked();
    std::optional<Run> blank = state.round->advance();
    if (!blank) break;
    auto outcome = state.worker != nullptr ? state.worker->recall(*blank) : std::nullopt;
    if (!outcome) return &state.begin_measuring(std::move(*blank));
    // Each further repetition of a hang would cost the whole timeout.
    if (outcome->ended_a_worker) state.round->drop_repetitions();
    state.take(std::move(outcome->runs.at(0)), outcome->plan);
  }
  state.end_round();
  return nullptr;
}

void Session::record(Run run) {
  State& state = *state_;
  if (state.side != nullptr) return state.side->record(std::move(run));
  if (state.visitor) return state.visitor->record(std::move(run));
  // The interrupt may have spoilt this run.
  state.wind_up_if_asked();
  const VisitPlan plan = state.measurement.value().visit_plan();
  if (state.worker != nullptr) state.worker->finish({run}, plan);
  state.take(std::move(run), plan);
}

void Session::follow_up(const FollowUp& step) {
  State& state = *state_;
  if (!state.outputs || state.options.dry_run) return;
  const std::atomic<bool>* interrupt =
      state.worker != nullptr ? &state.worker->board().wind_up : nullptr;
  std::vector<Run> runs = step(state.result.runs, interrupt);
  state.outputs->add_view({.runs = runs});
  for (Run& run : runs) {
    state.follow_up_failed = state.follow_up_failed || run.status == Status::failed;
    state.result.runs.push_back(std::move(run));
  }
  state.wind_up_if_asked();
}

int Session::status() const {
  if (chosen().empty()) return 1;
  return state_->follow_up_failed || state_->round.value().has_failure() ? 1 : 0;
}

int Session::report() {
  State& state = *state_;
  if (state.worker != nullptr) state.worker->board().running = 0;
  state.has_chosen_a_case |= !chosen().empty();
  state.has_failed_round |= !chosen().empty() && status() != 0;
  // The main() of a Google Benchmark suite returns 0 whatever happened. Its filter need not match
  // in every round.
  if (state.worker != nullptr && state.options.front == Front::google) {
    state.worker->board().status = state.has_failed_round || !state.has_chosen_a_case ? 1 : 0;
  }
  if (state.visitor) std::exit(EXIT_SUCCESS);
  if (state.outputs) allocations::seal();
  state.close_outputs();
  state.interrupts.reset();
  return status();
}

}  // namespace weir::micro
