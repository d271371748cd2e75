#include "compare/google/trial.hpp"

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
constexpr Seconds least_shared{2.6e-3};
constexpr Seconds whole_run{12e-3};
/// A set-up this long is the sign of data that fills the shared cache.
constexpr Seconds large_set_up{2e-3};
/// The most that a run should spend on what is paused between iterations.
constexpr Seconds most_paused{0.1};
/// In logarithms: how far noise may widen the tolerance, and how far both sides alike may differ
/// between a long run and short ones.
constexpr double most_doubt = 0.04;
constexpr double most_excess = 0.3;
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
bool fell_short(const Reading& reading, const Size& size) {
  if (!reading.iterations) return false;
  return Seconds{*reading.iterations * typical(reading.cpu_ns) * 1e-9} < size.length / 3;
}

bool is_off_the_core(const Reading& reading) {
  return mean(reading.real_ns) > 1.003 * mean(reading.cpu_ns);
}

}  // namespace

Trial::Trial(Both<Program*> programs, CaseName wanted, bool has_namesakes,
             const CompareOptions& options, int cpu)
    : programs_(programs),
      wanted_(std::move(wanted)),
      has_namesakes_(has_namesakes),
      tolerance_(std::max(options.threshold, 0.02)),
      max_time_(options.max_time),
      cpu_(cpu) {
  if (const std::string_view what = declared_waiting(wanted_.name); !what.empty()) {
    waits_ = true;
    why_alternating_ = fmt::format("It {}", what);
  }
}

bool Trial::can_be_sized() const { return profiles_[0].can_be_sized && profiles_[1].can_be_sized; }

bool Trial::has_much_data() const {
  return std::max(profiles_[0].set_up, profiles_[1].set_up) >= large_set_up;
}

/// Namesakes run together, and one count need not suit them all.
bool Trial::takes_counts() const {
  return programs_[0]->takes_counts() && programs_[1]->takes_counts() && !has_namesakes_ &&
         can_be_sized();
}

Size Trial::size_of(std::size_t side, Seconds length) const {
  const auto count_for = [&](const Profile& profile) {
    return std::min(length / profile.each, std::max(most_paused, length) / profile.each_in_all);
  };
  const double own = count_for(profiles_.at(side));
  const double other = is_known_ ? count_for(profiles_.at(1 - side)) : own;
  // Equal counts, unless one side would be left with too little to time.
  const bool are_alike = own < 30 * other && other < 30 * own;
  const double count = std::clamp(are_alike ? std::sqrt(own * other) : own, 1.0, most_iterations);
  if (takes_counts()) return {.iterations = static_cast<std::uint64_t>(count), .warm_up = warm_up_};
  return {.length = std::min(length, count * profiles_.at(side).each * (are_alike ? 2 : 1)),
          .warm_up = warm_up_};
}

Reading Trial::run_alone(std::size_t side, const Size& size, std::optional<int> cpu) {
  Program& program = *programs_.at(side);
  return program.read(wanted_, host::run_process(program.order(wanted_, size, cpu)));
}

void Trial::get_to_know(std::size_t side) {
  Profile& profile = profiles_.at(side);
  Size size = takes_counts() ? Size{1} : Size{};
  size.repetitions = 2;
  Reading reading = run_alone(side, size);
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
    const bool goes_by_real_time = waits_ || reading.sleeps > 2;
    const double ns = mean(goes_by_real_time ? reading.real_ns : reading.cpu_ns);
    profile.each = Seconds{std::max(ns, 1e-3) * 1e-9};
    if (asked == 1) profile.set_up = std::max(first_spent - count * profile.each, Seconds{});
    const Seconds growth = std::max(reading.spent / repetitions - first_spent, first_spent / 20);
    profile.each_in_all = std::max(growth / count, Seconds{1e-12});
    profile.can_be_sized = !has_part(wanted_.name, "/iterations:") &&
                           (takes_counts() || !has_part(wanted_.name, "/min_time:"));
    const Size next = size_of(side, whole_run);
    const double wished =
        next.iterations ? static_cast<double>(*next.iterations) : next.length / profile.each;
    const bool was_long = size.length > whole_run / 2;
    if (!profile.can_be_sized || was_long || wished < 2 * std::max(count, asked)) break;
    size = next;
    asked = wished;
    reading = run_alone(side, size);
  }
  profile.alone_ns = mean(reading.cpu_ns);
  profile.whole = reading.spent / static_cast<double>(size.repetitions);
  look_for_waiting(side, std::move(reading), size);
}

/// Real time alone cannot tell waiting from a busy machine, nor sleeps alone a case from its
/// set-up.
void Trial::look_for_waiting(std::size_t side, Reading alone, const Size& size) {
  const auto seems_to_wait = [&] { return alone.sleeps > 0 && is_off_the_core(alone); };
  if (waits_) return;
  // Any process can sleep once or twice in the kernel, above all when it is moved to another core.
  for (int more = 3; more > 0 && alone.sleeps < 6 && seems_to_wait() && !alone.has_helpers;
       --more) {
    alone = run_alone(side, size, cpu_);
  }
  if (alone.has_helpers || seems_to_wait()) {
    waits_ = true;
    why_alternating_ = fmt::format("The {} build {}", programs_.at(side)->side(),
                                   alone.has_helpers ? "uses threads" : "sleeps or blocks");
  }
  profiles_.at(side).untimed_sleeps = alone.sleeps;
}

/// Noise only adds to a time, so the least of a few tries are compared. The gap to the next one
/// tells how far the least can be trusted.
void Trial::check_sharing(Pair shared, Seconds effort, Deadline deadline) {
  Both<std::vector<double>> alone{{{profiles_[0].alone_ns}, {profiles_[1].alone_ns}}};
  Both<double> shared_ns{shared.old_cost.cpu_ns, shared.new_cost.cpu_ns};
  for (std::size_t tries = 0;; ++tries) {
    double doubt = 0;
    for (std::vector<double>& times : alone) {
      std::ranges::sort(times);
      if (times.size() > 1) doubt += std::min(std::log(times[1] / times[0]), most_doubt);
    }
    const double old_excess = std::log(alone[0][0] / shared_ns[0]);
    const double gap = std::log(alone[1][0] / shared_ns[1]) - old_excess;
    if (!(std::abs(gap) > tolerance_ + doubt || std::abs(old_excess) > most_excess)) return;
    if (tries == 4 || (tries > 0 && Deadline::clock::now() > deadline)) break;
    for (const std::size_t side : {tries % 2, 1 - tries % 2}) {
      alone.at(side).push_back(mean(run_alone(side, size_of(side, whole_run), cpu_).cpu_ns));
    }
    shared = share_a_core(effort, tries % 2);
    if (waits_) return;
    shared_ns = {std::min(shared_ns[0], shared.old_cost.cpu_ns),
                 std::min(shared_ns[1], shared.new_cost.cpu_ns)};
  }
  why_alternating_ = "Long runs alone gave other times than short ones on a shared core";
}

Both<Size> Trial::shared_sizes(Seconds effort) const {
  const auto& [before, after] = profiles_;
  // Each repetition runs the set-up again. A short one is lost in the noise of the start-up.
  const Seconds set_up = std::max(std::max(before.set_up, after.set_up) - 4 * slice, Seconds{});
  // Much data takes several passes to settle in the cache.
  const Seconds length =
      std::clamp(set_up, has_much_data() ? whole_run : stretch_ * slice, 4 * whole_run);
  const Seconds repetition = can_be_sized() ? std::max({length, before.each, after.each}) + set_up
                                            : std::max({before.whole, after.whole, slice});
  // What differs between processes outweighs the noise within one, so pairs are many and short.
  const Seconds all =
      std::max({effort / 8, least_shared, programs_[0]->start_up(), programs_[1]->start_up()});
  const double least = repetition < least_shared ? 6 : 1;
  // One side's next set-up would fall into the other's loop.
  const double most = has_much_data() ? 1 : most_repetitions;
  Both<Size> sizes{size_of(0, length), size_of(1, length)};
  for (Size& size : sizes) {
    size.repetitions = static_cast<std::size_t>(std::clamp(all / repetition, least, most));
    // It takes the wait for the other side's start-up, which would end the search for a count.
    if (!size.iterations && can_be_sized() && length < 4 * slice) size.warm_up = size.length / 2;
  }
  return sizes;
}

Both<Reading> Trial::run_together(const Both<Size>& sizes, std::size_t first) {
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
  Both<Reading> readings;
  readings.at(first) = programs_.at(first)->read(wanted_, one.wait());
  readings.at(1 - first) = programs_.at(1 - first)->read(wanted_, other.wait());
  return readings;
}

Pair Trial::share_a_core(Seconds effort, std::size_t first) {
  Both<Size> sizes;
  Both<Reading> readings;
  for (int tries = 1;; ++tries) {
    sizes = shared_sizes(effort);
    readings = run_together(sizes, first);
    const bool are_whole = !fell_short(readings[0], sizes[0]) && !fell_short(readings[1], sizes[1]);
    if (are_whole || !can_be_sized() || stretch_ * slice > whole_run) break;
    if (tries > 1) stretch_ *= 2;
  }
  for (const std::size_t side : {0U, 1U}) {
    const auto runs = static_cast<std::int64_t>(sizes.at(side).repetitions);
    if (readings.at(side).sleeps > runs * profiles_.at(side).untimed_sleeps + 1 &&
        ++second_looks_ <= 3) {
      look_for_waiting(side, run_alone(side, sizes.at(side), cpu_), sizes.at(side));
    }
  }
  // Its time swings severalfold with its share of the cache, and the next runs are sized by it.
  if (has_much_data()) {
    for (const std::size_t side : {0U, 1U}) {
      profiles_.at(side).each = Seconds{std::max(mean(readings.at(side).cpu_ns), least_ns) * 1e-9};
    }
  }
  // Real time holds the other side's turns.
  constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
  Pair pair{{unknown, typical(readings[0].cpu_ns)}, {unknown, typical(readings[1].cpu_ns)}};
  const double with_outliers = mean(warm(readings[1].cpu_ns)) / mean(warm(readings[0].cpu_ns));
  if (std::isnormal(with_outliers)) pair.ratio_with_outliers = with_outliers;
  return pair;
}

Pair Trial::alternate(Seconds effort, std::size_t first) {
  const Seconds length = std::max({effort, whole_run, std::min(profiles_[0].set_up, most_paused)});
  Both<Cost> costs;
  for (const std::size_t side : {first, 1 - first}) {
    const Reading reading = run_alone(side, size_of(side, length));
    costs.at(side) = {mean(reading.real_ns), mean(reading.cpu_ns)};
    if (!waits_ && reading.sleeps > 1 && ++second_looks_ <= 3) {
      look_for_waiting(side, reading, size_of(side, length));
    }
  }
  return {.old_cost = costs[0],
          .new_cost = costs[1],
          .waits = waits_,
          .notes = {why_alternating_ + ", so whole runs alternated."}};
}

Pair Trial::take(Seconds effort, std::size_t number) {
  const Deadline start = Deadline::clock::now();
  const bool is_first = !is_known_;
  if (is_first) {
    get_to_know(0);
    get_to_know(1);
    is_known_ = true;
  }
  if (!why_alternating_.empty()) return alternate(effort, number % 2);
  Pair pair;
  try {
    pair = share_a_core(effort, number % 2);
  } catch (const Unmeasured& unmeasured) {
    // Each has run alone, so they may both want one port or file. A later crash is no such clash.
    if (!is_first && unmeasured.outcome == Pair::Outcome::crashed) throw;
    pair.notes = {unmeasured.note};
    why_alternating_ = "It failed when both sides ran at once";
  }
  // With much data the shared runs are as long as those alone, so they miss nothing.
  if (is_first && why_alternating_.empty() && !has_much_data()) {
    check_sharing(pair, effort, start + max_time_ / 3);
  }
  if (!why_alternating_.empty()) pair.outcome = Pair::Outcome::start_over;
  return pair;
}

}  // namespace weir::compare::google
