#include "sweep/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include <fmt/format.h>

namespace weir::sweep {

std::vector<CellRepeat> jobs_in_plan_order(const SweepPlan& plan) {
  std::vector<CellRepeat> jobs;
  for (std::size_t cell = 0; cell < plan.cells.size(); ++cell) {
    for (std::uint64_t repeat = 0; repeat < plan.section_of(plan.cells[cell]).repeats; ++repeat) {
      jobs.push_back({jobs.size(), cell, repeat});
    }
  }
  return jobs;
}

std::vector<CellRepeat> jobs_in_running_order(const SweepPlan& plan, std::uint64_t seed) {
  std::vector<int> stage(plan.cells.size(), 1);
  for (const PlanCell& cell : plan.cells) {
    if (cell.reference_cell) stage[*cell.reference_cell] = 0;
  }
  // The standard fixes this engine's numbers, but not what std::shuffle does with them.
  std::vector<CellRepeat> jobs = jobs_in_plan_order(plan);
  std::vector<std::uint64_t> lots(jobs.size());
  std::ranges::generate(lots, std::mt19937_64{seed});
  std::ranges::sort(jobs, {}, [&](const CellRepeat& job) {
    return std::tuple{stage[job.cell], job.repeat, lots[job.number]};
  });
  return jobs;
}

TimeForecast::TimeForecast(const SweepPlan& plan, const std::vector<CellRepeat>& jobs)
    : plan_(&plan), sections_(plan.sections.size()) {
  for (const CellRepeat& job : jobs) {
    const PlanCell& cell = plan.cells[job.cell];
    sections_[cell.section].expected_of_rest += cell.expected;
  }
}

void TimeForecast::record(const CellRepeat& job, Seconds taken) {
  const PlanCell& cell = plan_->cells[job.cell];
  Account& account = sections_[cell.section];
  account.expected_of_rest -= cell.expected;
  account.expected_of_done += cell.expected;
  account.taken += taken;
}

Seconds TimeForecast::left(const CellRepeat& current, Seconds so_far) const {
  const PlanCell& cell = plan_->cells[current.cell];
  Seconds left = -std::min(so_far, cell.expected * sections_[cell.section].pace());
  for (const Account& account : sections_) left += account.expected_of_rest * account.pace();
  return std::max(left, Seconds{});
}

std::string format_duration(Seconds time) {
  if (time.count() < 9.95) return fmt::format("{:.1f} s", time.count());
  const double seconds = std::round(time.count());
  if (seconds < 60) return fmt::format("{:.0f} s", seconds);
  const bool is_long = seconds >= 3600;
  const double small = is_long ? std::round(seconds / 60) : seconds;
  return fmt::format("{:.0f} {} {:.0f} {}", std::floor(small / 60), is_long ? "h" : "min",
                     std::fmod(small, 60), is_long ? "min" : "s");
}

}  // namespace weir::sweep
