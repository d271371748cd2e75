#include "micro/session/visitor.hpp"

#include <cstdlib>

#include "core/text.hpp"
#include "micro/session/program.hpp"

namespace weir::micro {

CaseJournal::Entry visit_order(std::size_t index, const Case& wanted, std::uint64_t iterations) {
  return {.mark = mark_of(wanted.name),
          .plan = {.iterations = iterations},
          .text = std::to_string(index)};
}

Visitor::Visitor(SuiteWorker& worker, const Round& round, const Options& options)
    : worker_(worker), round_(round), options_(options) {
  while (auto order = worker.journal().read()) orders_.push_back(std::move(*order));
}

CaseMeasurement& Visitor::next() {
  measurement_.reset();
  // No more of main() may run, as it would act on results that are not there.
  if (done_ == orders_.size()) std::exit(EXIT_SUCCESS);
  const CaseJournal::Entry& order = orders_[done_++];
  index_ = parse_number<std::size_t>(order.text).value();
  if (index_ >= round_.cases().size() || mark_of(round_.cases()[index_].name) != order.mark)
    std::exit(EXIT_FAILURE);

  const Case& wanted = round_.cases()[index_];
  Goal goal = goal_of(wanted, options_);
  goal.is_visit = true;
  goal.min_time.reset();
  if (order.plan.iterations == 0) goal.iterations = goal.iterations.value_or(1);
  if (!goal.iterations) goal.visit_iterations = order.plan.iterations;
  Run blank = micro_run(wanted.name);
  worker_.start(blank, {});
  began_ = program_age();
  return measurement_.emplace(std::move(blank), goal, wanted.timing, std::make_unique<Meter>());
}

void Visitor::record(Run run) {
  run.samples = {};
  worker_.finish({std::move(run)}, {.cost = program_age() - began_});
}

}  // namespace weir::micro
