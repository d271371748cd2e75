#include "micro/session/session.hpp"

#include <algorithm>
#include <cstdio>

#include <weir/report.hpp>

namespace weir::micro {

Session::Session(Options options) : options_(std::move(options)) {}

void Session::begin(std::vector<Case> cases) { cases_ = std::move(cases); }

Measurement* Session::next() {
  index_ = result_.runs.size();
  if (index_ == cases_.size()) return nullptr;
  const Case& wanted = cases_[index_];
  Goal goal = options_.goal;
  if (wanted.iterations || wanted.min_time) {
    goal.iterations = wanted.iterations;
    goal.min_time = wanted.min_time;
  }
  goal.warmup = wanted.warmup.value_or(goal.warmup);
  Run run{.kind = "micro", .name = wanted.name, .parameters = wanted.parameters};
  return &measurement_.emplace(std::move(run), goal, wanted.timing, make_meter(options_.counters));
}

void Session::record(Run run) { result_.runs.push_back(std::move(run)); }

int Session::report() {
  std::fputs(to_console(result_).c_str(), stdout);
  return std::ranges::count(result_.runs, Status::failed, &Run::status) > 0 ? 1 : 0;
}

}  // namespace weir::micro
