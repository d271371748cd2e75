#include "micro/session/session.hpp"

#include <algorithm>
#include <cstdio>

#include <weir/report.hpp>

namespace weir::micro {

struct Session::State {
  Options options;
  std::vector<Case> cases;
  std::vector<std::size_t> chosen;
  std::size_t done = 0;
  Goal goal;
  std::optional<Measurement> measurement;
  Result result;
};

Session::Session(Options options) : state_(new State{.options = std::move(options)}) {}
Session::~Session() = default;

Options& Session::options() { return state_->options; }
std::span<const std::size_t> Session::chosen() const { return state_->chosen; }
std::size_t Session::case_index() const { return state_->done; }
const Goal& Session::goal() const { return state_->goal; }
const Result& Session::result() const { return state_->result; }

std::size_t Session::begin(std::vector<Case> cases, Listeners /*listeners*/) {
  state_->cases = std::move(cases);
  state_->done = 0;
  state_->chosen.clear();
  for (std::size_t i = 0; i < state_->cases.size(); ++i) state_->chosen.push_back(i);
  return state_->chosen.size();
}

Measurement* Session::next() {
  if (state_->done == state_->cases.size()) return nullptr;
  const Case& wanted = state_->cases[state_->done];
  Goal& goal = state_->goal = state_->options.goal;
  if (wanted.iterations || wanted.min_time) {
    goal.iterations = wanted.iterations;
    goal.min_time = wanted.min_time;
  }
  goal.warmup = wanted.warmup.value_or(goal.warmup);
  Run run{.kind = "micro", .name = wanted.name, .parameters = wanted.parameters};
  return &state_->measurement.emplace(std::move(run), goal, wanted.timing,
                                      make_meter(state_->options.counters));
}

void Session::record(Run run) {
  state_->result.runs.push_back(std::move(run));
  ++state_->done;
}

int Session::report() {
  std::fputs(to_console(result()).c_str(), stdout);
  return std::ranges::count(result().runs, Status::failed, &Run::status) > 0 ? 1 : 0;
}

}  // namespace weir::micro
