#include "micro/session/fresh_processes.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <unordered_set>

#include <weir/report.hpp>

#include "micro/session/program.hpp"
#include "micro/session/visitor.hpp"
#include "micro/session/worker_process.hpp"

namespace weir::micro {
namespace {

using namespace std::chrono_literals;

/// A case that needs no visit is still run, in case later ones use what it leaves, if it costs no
/// more than a short visit.
constexpr Seconds cheap_enough = 30ms;

constexpr const char* other_cases =
    "the program does not come to the same cases when it is started again";

/// After this long a step has hung, perhaps on something that the worker holds.
Seconds patience_for(Seconds expected) { return 2s + 10 * expected; }

struct VisitedCase {
  FirstVisit* first;
  std::optional<VisitSeries> series;

  [[nodiscard]] bool is_open() const { return series && !series->is_settled(); }
  [[nodiscard]] Seconds cost() const {
    return is_open() ? first->plan.cost : first->plan.least_cost;
  }
};

/// What the next process is to run, in order.
std::vector<VisitedCase*> choose_steps(std::span<VisitedCase> cases) {
  std::vector<VisitedCase*> steps;
  std::unordered_set<std::size_t> chosen;
  for (VisitedCase& one : cases) {
    const bool is_cheap = !one.first->plan.runs_once && one.cost() <= cheap_enough;
    const bool is_new = chosen.insert(one.first->index).second;
    if (one.is_open() || (is_new && is_cheap)) steps.push_back(&one);
  }
  while (!steps.empty() && !steps.back()->is_open()) steps.pop_back();
  return steps;
}

double count_open(std::span<VisitedCase* const> steps) {
  return static_cast<double>(std::ranges::count_if(steps, &VisitedCase::is_open));
}

/// Each must pay for its visits, and its share of all else in a process.
void drop_unaffordable(std::span<VisitedCase> cases, Seconds start_up) {
  const std::vector<VisitedCase*> steps = choose_steps(cases);
  Seconds shared = start_up;
  for (const VisitedCase* step : steps) shared += step->is_open() ? Seconds{} : step->cost();
  const Seconds overhead = shared / count_open(steps);
  for (VisitedCase& one : cases) {
    if (one.series && !one.series->is_affordable(overhead)) one.series.reset();
  }
}

/// The answers, which are fewer than the steps if the process ended early.
std::vector<CaseJournal::Entry> follow(CaseJournal& journal, std::span<VisitedCase* const> steps,
                                       Seconds start_up) {
  std::vector<CaseJournal::Entry> answers;
  WorkerProcess process(journal, WorkerStart::execute);
  Seconds quiet_since = program_age();
  for (bool has_ended = false; !has_ended;) {
    has_ended = process.wait(200ms).has_value();
    while (auto answer = journal.read()) {
      answers.push_back(std::move(*answer));
      quiet_since = program_age();
    }
    const Seconds expected = answers.size() < steps.size() ? steps[answers.size()]->cost() : 0s;
    if (program_age() - quiet_since > patience_for(expected + (answers.empty() ? start_up : 0s)))
      break;
  }
  return answers;
}

void take_out(VisitedCase& one, std::string_view why) {
  if (one.is_open()) {
    one.series.reset();
    one.first->run.notes.push_back(
        std::string{"Its figures are from one process, as it failed in a fresh one. "}.append(why));
  }
  one.first->plan.runs_once = true;
}

/// False if the program did not get to its cases, or has others.
bool run_process(std::span<VisitedCase* const> steps, const VisitSetting& setting) {
  const Seconds began = program_age();
  CaseJournal journal = CaseJournal::create();
  journal.board().is_visit = true;
  for (const VisitedCase* step : steps) {
    const std::size_t index = step->first->index;
    journal.append(visit_order(index, setting.round.cases()[index],
                               step->is_open() ? step->first->plan.iterations : 0));
  }
  const std::vector<CaseJournal::Entry> answers = follow(journal, steps, setting.start_up);

  Seconds shared = program_age() - began;
  for (std::size_t at = 0; at < answers.size(); ++at) {
    if (steps[at]->is_open()) shared -= answers[at].plan.cost;
  }
  const Seconds overhead = shared / count_open(steps);
  for (std::size_t at = 0; at < answers.size(); ++at) {
    const Run run = std::move(from_json(answers[at].text).runs.at(0));
    if (run.status != Status::valid) {
      take_out(*steps[at], run.notes.empty() ? "" : run.notes.front());
    } else if (std::optional<VisitSeries>& series = steps[at]->series;
               series && !series->is_settled()) {
      series->add(run, answers[at].plan.cost + overhead);
    }
  }
  if (answers.size() == steps.size()) return true;
  if (journal.board().running == 0) return false;
  take_out(*steps[answers.size()], "It crashed or hung there.");
  return true;
}

/// Why the program must not be started again, as a start under ban_writes() shows; or empty. What
/// main() writes on its way to the cases would replace the worker's files, or never be cleared
/// away.
std::string try_starting(const VisitSetting& setting) {
  const CaseJournal journal = CaseJournal::create();
  journal.board().is_visit = journal.board().is_trial = true;
  WorkerProcess process(journal, WorkerStart::execute);
  const Seconds end = program_age() + patience_for(setting.start_up);
  std::optional<int> status;
  while (!status && program_age() < end) status = process.wait(200ms);
  if (!journal.board().is_trial) {
    return setting.options.processes ? ""
                                     : "this system has no seccomp, to try another start safely";
  }
  if (status && WIFSIGNALED(*status) && WTERMSIG(*status) == SIGSYS) {
    return "the program writes files, or starts others, outside its cases";
  }
  return status ? "" : other_cases;
}

std::string run_processes(std::span<VisitedCase> cases, const VisitSetting& setting) try {
  std::vector<VisitedCase*> steps = choose_steps(cases);
  if (steps.empty()) return {};
  if (std::string obstacle = obstacle_to_a_twin(); !obstacle.empty()) return obstacle;
  if (std::string obstacle = try_starting(setting); !obstacle.empty()) return obstacle;
  const Orphans orphans;
  for (std::size_t number = 2; !steps.empty(); ++number, steps = choose_steps(cases)) {
    setting.on_process(number);
    const bool got_there = run_process(steps, setting);
    orphans.end();
    if (!got_there) return other_cases;
  }
  return {};
} catch (const MeasureError& error) {
  return error.what();
}

}  // namespace

std::string visit_fresh_processes(std::span<FirstVisit> firsts, const VisitSetting& setting) {
  std::vector<VisitedCase> cases;
  cases.reserve(firsts.size());
  for (FirstVisit& first : firsts) {
    VisitedCase& one = cases.emplace_back(&first);
    if (first.plan.iterations == 0 || first.run.status != Status::valid) continue;
    one.series.emplace(first.run, first.plan, setting.options.goal, setting.options.processes);
    if (!one.series->is_affordable({})) one.series.reset();
  }
  drop_unaffordable(cases, setting.start_up);
  std::string obstacle = run_processes(cases, setting);
  for (const VisitedCase& one : cases) {
    if (one.series && one.series->has_enough()) one.series->restate(one.first->run);
  }
  return obstacle;
}

}  // namespace weir::micro
