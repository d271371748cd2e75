#include "compare/google/case_runner.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include <fmt/core.h>

#include <weir/statistics.hpp>

namespace weir::compare::google {
namespace {

/// Interrupts add to CPU time, and most repetitions this short escape them. Here the ratio of a
/// pair varied by 0.1-0.2% with 16 of these, and by 2-3% with four of 1 ms.
constexpr Seconds slice{250e-6};
/// The least that each side of a pair runs on the shared core: some ten slices.
constexpr Seconds least_shared{2.6e-3};
/// A run alone, in which costs that are too rare for a slice show.
constexpr Seconds whole_run{12e-3};
/// A set-up this long is the sign of data that fills the shared cache.
constexpr Seconds large_set_up{2e-3};
/// The most that a run should spend on what is paused between iterations.
constexpr Seconds most_paused{0.1};
/// In logarithms: how far noise may widen the tolerance, and how far both sides alike may differ
/// between a long run and short ones.
constexpr double most_doubt = 0.04;
constexpr double most_excess = 0.3;
/// How far the ratio alone may be from that on a shared core, however small the threshold.
constexpr double least_tolerance = 0.02;
constexpr std::size_t most_sharing_checks = 4;
/// Where one side is this many times as fast, equal counts would leave it too little to time.
constexpr double most_alike_ratio = 30;
/// Real time past this multiple of the CPU time was spent off the core.
constexpr double off_core_ratio = 1.003;
/// With fewer sleeps than this, a case is run again before it is taken to wait.
constexpr std::int64_t convincing_sleeps = 6;
/// Each costs a process, and a busy machine would ask for one in every pair.
constexpr int most_second_looks = 3;
constexpr double most_iterations = 1e9;
constexpr double most_repetitions = 400;

bool has_part(std::string_view name, std::string_view part) {
  return (std::string{name} + '/').find(part) != std::string::npos;
}

/// What the name says that CPU time would miss; empty if nothing.
std::string_view declared_waiting(std::string_view name) {
  if (has_part(name, "/manual_time/")) return "reports manual time";
  if (has_part(name, "/real_time/")) return "reports real time";
  return has_part(name, "/threads:") && !has_part(name, "/threads:1/") ? "uses threads" : "";
}

/// Without the first repetition, which is cold.
std::vector<double> warm(const std::vector<double>& times) {
  return {times.begin() + (times.size() > 2 ? 1 : 0), times.end()};
}

/// The mean of the middle half.
double typical(const std::vector<double>& all) {
  std::vector<double> times = warm(all);
  std::ranges::sort(times);
  return trimmed_mean(times, (times.size() + 1) / 4);
}

/// The library stops growing its count when it loses the core for long.
bool fell_short(const ProcessTimes& reading, const RunSize& size) {
  if (!reading.iterations) return false;
  return Seconds{*reading.iterations * typical(reading.cpu_ns) * 1e-9} < size.length / 3;
}

bool is_off_the_core(const ProcessTimes& reading) {
  return mean(reading.real_ns) > off_core_ratio * mean(reading.cpu_ns);
}

}  // namespace

CaseRunner::CaseRunner(Both<BenchmarkProgram*> programs, CaseName wanted, bool has_namesakes,
                       const CompareOptions& options, int cpu)
    : programs_(programs),
      wanted_(std::move(wanted)),
      has_namesakes_(has_namesakes),
      tolerance_(std::max(options.threshold, least_tolerance)),
      max_time_(options.max_time),
      cpu_(cpu) {
  if (const std::string_view what = declared_waiting(wanted_.name); !what.empty()) {
    waits_ = true;
    why_alternating_ = fmt::format("It {}", what);
  }
}

bool CaseRunner::can_be_sized() const { return solos_[0].can_be_sized && solos_[1].can_be_sized; }

bool CaseRunner::has_much_data() const {
  return std::max(solos_[0].set_up, solos_[1].set_up) >= large_set_up;
}

/// Namesakes run together, and one count need not suit them all.
bool CaseRunner::takes_counts() const {
  return programs_[0]->takes_counts() && programs_[1]->takes_counts() && !has_namesakes_ &&
         can_be_sized();
}

RunSize CaseRunner::size_of(std::size_t side, Seconds length) const {
  const auto count_for = [&](const SoloFacts& solo) {
    return std::min(length / solo.each, std::max(most_paused, length) / solo.each_in_all);
  };
  const double own = count_for(solos_.at(side));
  const double other = is_known_ ? count_for(solos_.at(1 - side)) : own;
  const bool are_alike = own < most_alike_ratio * other && other < most_alike_ratio * own;
  const double count = std::clamp(are_alike ? std::sqrt(own * other) : own, 1.0, most_iterations);
  if (takes_counts()) return {.iterations = static_cast<std::uint64_t>(count), .warm_up = warm_up_};
  return {.length = std::min(length, count * solos_.at(side).each * (are_alike ? 2 : 1)),
          .warm_up = warm_up_};
}

ProcessTimes CaseRunner::run_alone(std::size_t side, const RunSize& size, std::optional<int> cpu) {
  BenchmarkProgram& program = *programs_.at(side);
  return program.read(wanted_, host::run_process(program.order(wanted_, size, cpu)));
}

void CaseRunner::survey(std::size_t side) {
  SoloFacts& solo = solos_.at(side);
  RunSize size = takes_counts() ? RunSize{1} : RunSize{};
  size.repetitions = 2;
  ProcessTimes reading = run_alone(side, size);
  const std::vector<double>& times = reading.sleeps > 0 ? reading.real_ns : reading.cpu_ns;
  if (Seconds{(times.front() - 2 * times.back()) * 1e-9} > slice) {
    // A case that sets itself up in its first iteration. Any warm-up time gives one more call.
    warm_up_ = size.warm_up = std::chrono::nanoseconds{1};
    reading = run_alone(side, size);
  }
  const Seconds first_spent = reading.spent / static_cast<double>(reading.cpu_ns.size());
  for (double asked = 1;;) {
    const auto repetitions = static_cast<double>(reading.cpu_ns.size());
    const double count = size.iterations ? asked : reading.iterations.value_or(asked);
    const bool goes_by_real_time = waits_ || reading.surely_slept();
    const double ns = mean(goes_by_real_time ? reading.real_ns : reading.cpu_ns);
    solo.each = Seconds{std::max(ns, 1e-3) * 1e-9};
    if (asked == 1) solo.set_up = std::max(first_spent - count * solo.each, Seconds{});
    const Seconds growth = std::max(reading.spent / repetitions - first_spent, first_spent / 20);
    solo.each_in_all = std::max(growth / count, Seconds{1e-12});
    solo.can_be_sized = !has_part(wanted_.name, "/iterations:") &&
                        (takes_counts() || !has_part(wanted_.name, "/min_time:"));
    const RunSize next = size_of(side, whole_run);
    const double wished =
        next.iterations ? static_cast<double>(*next.iterations) : next.length / solo.each;
    const bool was_long = size.length > whole_run / 2;
    if (!solo.can_be_sized || was_long || wished < 2 * std::max(count, asked)) break;
    size = next;
    asked = wished;
    reading = run_alone(side, size);
  }
  solo.alone_ns = mean(reading.cpu_ns);
  solo.whole = reading.spent / static_cast<double>(size.repetitions);
  look_for_waiting(side, std::move(reading), size);
}

/// Real time alone cannot tell waiting from a busy machine, nor sleeps alone a case from its
/// set-up.
void CaseRunner::look_for_waiting(std::size_t side, ProcessTimes alone, const RunSize& size) {
  const auto seems_to_wait = [&] { return alone.sleeps > 0 && is_off_the_core(alone); };
  if (waits_) return;
  for (int more = most_second_looks;
       more > 0 && alone.sleeps < convincing_sleeps && seems_to_wait() && !alone.has_helpers;
       --more) {
    alone = run_alone(side, size, cpu_);
  }
  if (alone.has_helpers || seems_to_wait()) {
    waits_ = true;
    why_alternating_ = fmt::format("The {} build {}", programs_.at(side)->side(),
                                   alone.has_helpers ? "uses threads" : "sleeps or blocks");
  }
  solos_.at(side).untimed_sleeps = alone.sleeps;
}

/// Noise only adds to a time, so the least of a few tries are compared. The gap to the next one
/// tells how far the least can be trusted.
void CaseRunner::check_sharing(PairResult shared, Seconds measuring_time, Deadline deadline) {
  Both<std::vector<double>> alone{{{solos_[0].alone_ns}, {solos_[1].alone_ns}}};
  Both<double> shared_ns{shared.costs[0].cpu_ns, shared.costs[1].cpu_ns};
  for (std::size_t tries = 0;; ++tries) {
    double doubt = 0;
    for (std::vector<double>& times : alone) {
      std::ranges::sort(times);
      if (times.size() > 1) doubt += std::min(std::log(times[1] / times[0]), most_doubt);
    }
    const double old_excess = std::log(alone[0][0] / shared_ns[0]);
    const double gap = std::log(alone[1][0] / shared_ns[1]) - old_excess;
    if (!(std::abs(gap) > tolerance_ + doubt || std::abs(old_excess) > most_excess)) return;
    if (tries == most_sharing_checks || (tries > 0 && Deadline::clock::now() > deadline)) break;
    for (const std::size_t side : {tries % 2, 1 - tries % 2}) {
      alone.at(side).push_back(mean(run_alone(side, size_of(side, whole_run), cpu_).cpu_ns));
    }
    shared = share_a_core(measuring_time, tries % 2);
    if (waits_) return;
    shared_ns = {std::min(shared_ns[0], shared.costs[0].cpu_ns),
                 std::min(shared_ns[1], shared.costs[1].cpu_ns)};
  }
  why_alternating_ = "Long runs alone gave other times than short ones on a shared core";
}

Both<RunSize> CaseRunner::shared_sizes(Seconds measuring_time) const {
  const auto& [before, after] = solos_;
  // Each repetition runs the set-up again. A short one is lost in the noise of the start-up.
  const Seconds set_up = std::max(std::max(before.set_up, after.set_up) - 4 * slice, Seconds{});
  // Much data takes several passes to settle in the cache.
  const Seconds length =
      std::clamp(set_up, has_much_data() ? whole_run : stretch_ * slice, 4 * whole_run);
  const Seconds repetition = can_be_sized() ? std::max({length, before.each, after.each}) + set_up
                                            : std::max({before.whole, after.whole, slice});
  // What differs between processes outweighs the noise within one, so pairs are many and short.
  const Seconds all = std::max(
      {measuring_time / 8, least_shared, programs_[0]->start_up(), programs_[1]->start_up()});
  const double least = repetition < least_shared ? 6 : 1;
  // One side's next set-up would fall into the other's loop.
  const double most = has_much_data() ? 1 : most_repetitions;
  Both<RunSize> sizes{size_of(0, length), size_of(1, length)};
  for (RunSize& size : sizes) {
    size.repetitions = static_cast<std::size_t>(std::clamp(all / repetition, least, most));
    // It takes the wait for the other side's start-up, which would end the search for a count.
    if (!size.iterations && can_be_sized() && length < 4 * slice) size.warm_up = size.length / 2;
  }
  return sizes;
}

Both<ProcessTimes> CaseRunner::run_together(const Both<RunSize>& sizes, std::size_t first) {
  // Addresses move some cases by several percent. Drawn anew for each pair but shared by its sides,
  // they cancel in the ratio, and no one layout decides.
  const std::uint32_t layout = std::random_device{}();
  const auto order = [&](std::size_t side) {
    host::ProcessOptions process = programs_.at(side)->order(wanted_, sizes.at(side), cpu_);
    process.layout = layout;
    return process;
  };
  host::RunningProcess one(order(first));
  host::RunningProcess other(order(1 - first));
  // Each must be followed while it runs, or it would block on a full pipe.
  while (!one.has_ended() && !other.has_ended()) {
    host::RunningProcess::follow(std::array{&one, &other}, Seconds{1});
  }
  Both<ProcessTimes> readings;
  readings.at(first) = programs_.at(first)->read(wanted_, one.wait());
  readings.at(1 - first) = programs_.at(1 - first)->read(wanted_, other.wait());
  return readings;
}

PairResult CaseRunner::share_a_core(Seconds measuring_time, std::size_t first) {
  Both<RunSize> sizes;
  Both<ProcessTimes> readings;
  for (int tries = 1;; ++tries) {
    sizes = shared_sizes(measuring_time);
    readings = run_together(sizes, first);
    const bool are_whole = !fell_short(readings[0], sizes[0]) && !fell_short(readings[1], sizes[1]);
    if (are_whole || !can_be_sized() || stretch_ * slice > whole_run) break;
    if (tries > 1) stretch_ *= 2;
  }
  for (const std::size_t side : {0U, 1U}) {
    const auto runs = static_cast<std::int64_t>(sizes.at(side).repetitions);
    if (readings.at(side).sleeps > runs * solos_.at(side).untimed_sleeps + 1 &&
        ++second_looks_ <= most_second_looks) {
      look_for_waiting(side, run_alone(side, sizes.at(side), cpu_), sizes.at(side));
    }
  }
  // Its time swings severalfold with its share of the cache, and the next runs are sized by it.
  if (has_much_data()) {
    for (const std::size_t side : {0U, 1U}) {
      solos_.at(side).each = Seconds{std::max(mean(readings.at(side).cpu_ns), least_ns) * 1e-9};
    }
  }
  // Real time holds the other side's turns.
  constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
  PairResult pair{
      {Cost{unknown, typical(readings[0].cpu_ns)}, Cost{unknown, typical(readings[1].cpu_ns)}}};
  const double with_outliers = mean(warm(readings[1].cpu_ns)) / mean(warm(readings[0].cpu_ns));
  if (std::isnormal(with_outliers)) pair.ratio_with_outliers = with_outliers;
  return pair;
}

PairResult CaseRunner::alternate(Seconds measuring_time, std::size_t first) {
  const Seconds length =
      std::max({measuring_time, whole_run, std::min(solos_[0].set_up, most_paused)});
  Both<Cost> costs;
  for (const std::size_t side : {first, 1 - first}) {
    const ProcessTimes reading = run_alone(side, size_of(side, length));
    costs.at(side) = {mean(reading.real_ns), mean(reading.cpu_ns)};
    if (!waits_ && reading.sleeps > 1 && ++second_looks_ <= most_second_looks) {
      look_for_waiting(side, reading, size_of(side, length));
    }
  }
  return {
      .costs = costs, .waits = waits_, .notes = {why_alternating_ + ", so whole runs alternated."}};
}

PairResult CaseRunner::take(Seconds measuring_time, std::size_t number) {
  const Deadline start = Deadline::clock::now();
  const bool is_first = !is_known_;
  if (is_first) {
    survey(0);
    survey(1);
    is_known_ = true;
  }
  if (!why_alternating_.empty()) return alternate(measuring_time, number % 2);
  PairResult pair;
  try {
    pair = share_a_core(measuring_time, number % 2);
  } catch (const Unmeasured& unmeasured) {
    // Each has run alone, so they may both want one port or file. A later crash is no such clash.
    if (!is_first && unmeasured.outcome == PairResult::Outcome::crashed) throw;
    pair.notes = {unmeasured.note};
    why_alternating_ = "It failed when both sides ran at once";
  }
  // With much data the shared runs are as long as those alone, so they miss nothing.
  if (is_first && why_alternating_.empty() && !has_much_data()) {
    check_sharing(pair, measuring_time, start + max_time_ / 3);
  }
  if (!why_alternating_.empty()) pair.outcome = PairResult::Outcome::start_over;
  return pair;
}

}  // namespace weir::compare::google
