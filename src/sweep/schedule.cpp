#include "sweep/schedule.hpp"

#include <algorithm>
#include <random>

namespace weir::sweep {

std::vector<Job> jobs_in_plan_order(const Plan& plan) {
  std::vector<Job> jobs;
  for (std::size_t cell = 0; cell < plan.cells.size(); ++cell) {
    for (std::uint64_t repeat = 0; repeat < plan.section_of(plan.cells[cell]).repeats; ++repeat) {
      jobs.push_back({jobs.size(), cell, repeat});
    }
  }
  return jobs;
}

std::vector<Job> jobs_in_running_order(const Plan& plan, std::uint64_t seed) {
  std::vector<int> stage(plan.cells.size(), 1);
  for (const Cell& cell : plan.cells) {
    if (cell.reference_cell) stage[*cell.reference_cell] = 0;
  }
  // The standard fixes this engine's numbers, but not what std::shuffle does with them.
  std::vector<Job> jobs = jobs_in_plan_order(plan);
  std::vector<std::uint64_t> lots(jobs.size());
  std::ranges::generate(lots, std::mt19937_64{seed});
  std::ranges::sort(jobs, {}, [&](const Job& job) {
    return std::tuple{stage[job.cell], job.repeat, lots[job.number]};
  });
  return jobs;
}

Forecast::Forecast(const Plan& plan, const std::vector<Job>& jobs)
    : plan_(&plan), sections_(plan.sections.size()) {
  for (const Job& job : jobs) {
    const Cell& cell = plan.cells[job.cell];
    sections_[cell.section].expected_of_rest += cell.expected;
  }
}

void Forecast::record(const Job& job, Seconds taken) {
  const Cell& cell = plan_->cells[job.cell];
  Account& account = sections_[cell.section];
  account.expected_of_rest -= cell.expected;
  account.expected_of_done += cell.expected;
  account.taken += taken;
}

Seconds Forecast::left(const Job& current, Seconds so_far) const {
  const Cell& cell = plan_->cells[current.cell];
  Seconds left = -std::min(so_far, cell.expected * sections_[cell.section].pace());
  for (const Account& account : sections_) left += account.expected_of_rest * account.pace();
  return std::max(left, Seconds{});
}

}  // namespace weir::sweep
