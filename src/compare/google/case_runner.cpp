#include "compare/google/case_runner.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include <fmt/format.h>

#include <weir/statistics.hpp>

#include "compare/chosen_metric.hpp"

namespace weir::compare::google {
namespace {

/// Interrupts add to CPU time, and many repetitions this short escape them.
constexpr Seconds slice{250e-6};
/// The least that each side of a pair runs on the shared core: some ten slices.
constexpr Seconds least_shared{2.6e-3};
/// A run alone, which is long enough for threads to spread over the cores.
constexpr Seconds whole_run{12e-3};
/// A set-up this long is the sign of data that fills the shared cache.
constexpr Seconds large_set_up{2e-3};
/// The most that a run should spend on what is paused between iterations, if that is more than the
/// library's own limit of so many times its length.
constexpr Seconds most_paused{0.1};
constexpr double most_stretching = 5;
/// A case that is asleep for a smaller share of its time is judged as well by its CPU time.
constexpr double least_asleep = 0.02;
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

/// The mean of the fastest quarter, since interrupts reach half of the repetitions. The ratio of a
/// pair varied by 0.1 to 1% with this, and by 1 to 2% with the middle half.
double typical(const std::vector<double>& all) {
  std::vector<double> times = warm(all);
  std::ranges::sort(times);
  return mean(std::span{times}.first((times.size() + 3) / 4));
}

/// The library stops growing its count when it loses the core for long.
bool fell_short(const ProcessTimes& reading, const RunSize& size) {
  if (!reading.iterations) return false;
  return Seconds{*reading.iterations * typical(reading.cpu_ns) * 1e-9} < size.length / 3;
}

/// Real time alone cannot tell waiting from a busy machine, nor sleep alone a case from its set-up.
bool slept_in_its_loop(const ProcessTimes& alone) {
  return alone.asleep > least_asleep * alone.spent &&
         mean(alone.real_ns) > (1 + least_asleep) * mean(alone.cpu_ns);
}

/// A lone thread's wait for a core is the machine's time. Several may have waited for each other.
Cost cost_alone(const ProcessTimes& reading, std::string_view name) {
  Cost cost{mean(reading.real_ns), mean(reading.cpu_ns)};
  if (reading.has_helpers || has_part(name, "/manual_time/")) return cost;
  const double queued = std::min(reading.queueing * cost.cpu_ns, cost.real_ns - cost.cpu_ns);
  return {cost.real_ns - std::max(queued, 0.0), cost.cpu_ns};
}

}  // namespace

CaseRunner::CaseRunner(Both<BenchmarkProgram*> programs, CaseName wanted, bool has_namesakes,
                       int cpu)
    : programs_(programs), wanted_(std::move(wanted)), has_namesakes_(has_namesakes), cpu_(cpu) {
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

bool CaseRunner::is_brief(Seconds length) const {
  return can_be_sized() && std::max(length, std::min(solos_[0].each, solos_[1].each)) < watch_time;
}

RunSize CaseRunner::size_of(std::size_t side, Seconds length) const {
  const auto pace_of = [&](const SoloFacts& solo) {
    return std::max(solo.each,
                    solo.each_in_all * (length / std::max(most_paused, most_stretching * length)));
  };
  const Seconds own = pace_of(solos_.at(side));
  const Seconds pace = is_known_ ? matched_pace(own, pace_of(solos_.at(1 - side))) : own;
  const double count = std::clamp(std::ceil(length / pace), 1.0, most_iterations);
  if (takes_counts()) return {.iterations = static_cast<std::uint64_t>(count), .warm_up = warm_up_};
  // Of a case that waits the library counts only the CPU time, until it gives up.
  const SoloFacts& solo = solos_.at(side);
  const double counted =
      is_known_ ? std::clamp(solo.each_to_library / solo.each, 1 / most_stretching, 1.0) : 1;
  return {.length = counted * std::min(length, count * solo.each), .warm_up = warm_up_};
}

RunSize CaseRunner::size_for_at_least(std::size_t side, Seconds length) const {
  return size_of(side, takes_counts() ? length : library_overshoot * length);
}

ProcessTimes CaseRunner::run_alone(std::size_t side, const RunSize& size) {
  BenchmarkProgram& program = *programs_.at(side);
  return program.read(wanted_, host::run_process(program.order(wanted_, size, std::nullopt)));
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
  const bool is_real =
      has_part(wanted_.name, "/real_time/") || has_part(wanted_.name, "/manual_time/");
  solo.each_to_library = Nanoseconds{mean(is_real ? reading.real_ns : reading.cpu_ns)};
  solo.whole = reading.spent / static_cast<double>(size.repetitions);
  note_waiting(side, reading, reading.surely_slept() && slept_in_its_loop(reading));
}

void CaseRunner::note_waiting(std::size_t side, const ProcessTimes& reading, bool sleeps) {
  if (waits_ || (!sleeps && !reading.has_helpers)) return;
  waits_ = true;
  why_alternating_ = fmt::format("The {} build {}", programs_.at(side)->side(),
                                 reading.has_helpers ? "uses threads" : "sleeps or blocks");
}

/// A pace with a rare cost or a busy machine in it would make a watch too short. But the time of
/// much data swings severalfold with its share of the cache.
void CaseRunner::note_pace(std::size_t side, const ProcessTimes& reading) {
  const Seconds latest =
      Nanoseconds{std::max(typical(waits_ ? reading.real_ns : reading.cpu_ns), least_ns)};
  Seconds& each = solos_.at(side).each;
  each = has_much_data() ? latest : std::min(each, latest);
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
  const Seconds all =
      std::max({measuring_time, least_shared, programs_[0]->start_up(), programs_[1]->start_up()});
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

PairResult CaseRunner::share_a_core(const PairRequest& request) {
  Both<RunSize> sizes;
  Both<ProcessTimes> readings;
  for (int tries = 1;; ++tries) {
    sizes = shared_sizes(request.measuring_time);
    readings = run_together(sizes, request.leader);
    const bool are_whole = !fell_short(readings[0], sizes[0]) && !fell_short(readings[1], sizes[1]);
    if (are_whole || !can_be_sized() || stretch_ * slice > whole_run) break;
    if (tries > 1) stretch_ *= 2;
  }
  PairResult pair{.steady_ns = {{typical(readings[0].cpu_ns), typical(readings[1].cpu_ns)}},
                  .is_brief = is_brief({})};
  for (const std::size_t side : {0U, 1U}) {
    note_pace(side, readings.at(side));
    // Real time holds the other side's turns.
    pair.costs.at(side) = {std::numeric_limits<double>::quiet_NaN(),
                           mean(warm(readings.at(side).cpu_ns))};
  }
  return pair;
}

PairResult CaseRunner::watch(const PairRequest& request) {
  const Both<ProcessTimes> readings = run_together(
      {size_for_at_least(0, request.measuring_time), size_for_at_least(1, request.measuring_time)},
      request.leader);
  PairResult pair;
  for (const std::size_t side : {0U, 1U}) {
    const ProcessTimes& reading = readings.at(side);
    note_waiting(side, reading, false);
    const double cpu_ns = mean(reading.cpu_ns);
    pair.costs.at(side) = {cpu_ns * (1 + reading.asleep / std::max(reading.cpu, slice)), cpu_ns};
  }
  return pair;
}

PairResult CaseRunner::alternate(const PairRequest& request) {
  const Seconds length = std::max({request.metric.empty() ? request.measuring_time : watch_time,
                                   whole_run, std::min(solos_[0].set_up, most_paused)});
  PairResult pair{.is_brief = is_brief(length)};
  Both<ProcessTimes> readings;
  for (const std::size_t side : {request.leader, 1 - request.leader}) {
    const RunSize size = pair.is_brief ? size_of(side, length) : size_for_at_least(side, length);
    const ProcessTimes& reading = readings.at(side) = run_alone(side, size);
    pair.costs.at(side) = cost_alone(reading, wanted_.name);
    note_waiting(side, reading, slept_in_its_loop(reading));
    if (pair.is_brief) note_pace(side, reading);
  }
  pair.waits = waits_;
  if (!request.metric.empty()) {
    take_metric({&readings[0].last, &readings[1].last}, request, pair);
  } else if (!why_alternating_.empty()) {
    pair.notes = {why_alternating_ + ", so whole runs alternated."};
  }
  return pair;
}

PairResult CaseRunner::take(const PairRequest& request) {
  const bool is_first = !is_known_;
  if (is_first) {
    survey(0);
    survey(1);
    is_known_ = true;
  }
  if (!why_alternating_.empty() || request.pairing == Pairing::apart || !request.metric.empty()) {
    return alternate(request);
  }
  PairResult pair;
  try {
    pair = request.pairing == Pairing::watch ? watch(request) : share_a_core(request);
  } catch (const Unmeasured& unmeasured) {
    // Each has run alone, so they may both want one port or file. A later crash is no such clash.
    if (!is_first && unmeasured.outcome == PairResult::Outcome::crashed) throw;
    pair.notes = {unmeasured.note};
    why_alternating_ = "It failed when both sides ran at once";
  }
  if (!why_alternating_.empty()) pair.outcome = PairResult::Outcome::start_over;
  return pair;
}

}  // namespace weir::compare::google
