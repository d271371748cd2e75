#include "micro/session/selection.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <unordered_set>

#include <fmt/core.h>

#include <weir/units.hpp>

#include "micro/filter/filter.hpp"

namespace weir::micro {
namespace {

bool is_time(const std::optional<Seconds>& time) {
  return !time || (std::isfinite(time->count()) && time->count() >= 0);
}

const char* fault_of(const Case& one) {
  if (one.iterations && one.min_time) return "has both iterations and min_time; give one";
  // A negative count arrives as a huge one.
  if (one.iterations && static_cast<std::int64_t>(*one.iterations) < 1) {
    return "needs at least 1 iteration";
  }
  if (!is_time(one.min_time)) return "has a min_time that is negative or not finite";
  if (!is_time(one.warmup)) return "has a warm-up time that is negative or not finite";
  if (one.repetitions == 0U) return "needs at least 1 repetition";
  return nullptr;
}

}  // namespace

void check_cases(std::span<const Case> cases, Front front) {
  std::unordered_set<std::string_view> names;
  for (const Case& one : cases) {
    const char* fault = fault_of(one);
    if (front == Front::native) {
      if (one.name.empty()) fault = "needs a name";
      if (!names.insert(one.name).second) fault = "is there twice; give each its own name";
    }
    if (fault != nullptr) throw InputError(fmt::format("the case \"{}\" {}", one.name, fault));
  }
}

std::vector<std::size_t> choose(std::span<const Case> cases, std::string_view filter) {
  std::vector<std::string_view> names(cases.size());
  std::ranges::transform(cases, names.begin(), &Case::name);
  return choose(names, filter);
}

Goal goal_of(const Case& wanted, const Options& options) {
  Goal goal = options.goal;
  // In Google Benchmark, the flag's count beats a case's time.
  const bool count_stays = options.front == Front::google && goal.iterations;
  if (wanted.iterations || (wanted.min_time && !count_stays)) {
    goal.iterations = wanted.iterations;
    goal.min_time = wanted.min_time;
  }
  goal.warmup = wanted.warmup.value_or(goal.warmup);
  if (options.dry_run) {
    goal.iterations = 1;
    goal.min_time.reset();
    goal.warmup = {};
  }
  return goal;
}

std::uint64_t repetitions_of(const Case& wanted, const Options& options) {
  return options.dry_run ? 1 : wanted.repetitions.value_or(options.repetitions);
}

std::vector<std::size_t> schedule(std::span<const Case> cases, std::span<const std::size_t> chosen,
                                  const Options& options, std::uint64_t seed) {
  std::vector<std::size_t> order;
  for (const std::size_t index : chosen) {
    const std::uint64_t repetitions = repetitions_of(cases[index], options);
    if (repetitions > most_runs - order.size()) {
      throw InputError(
          fmt::format("the cases and repetitions come to over {} runs", format_count(most_runs)));
    }
    order.insert(order.end(), repetitions, index);
  }
  if (options.interleave) std::shuffle(order.begin(), order.end(), std::mt19937_64{seed});
  return order;
}

}  // namespace weir::micro
