#include "micro/counters/counting_schedule.hpp"

#include <algorithm>

namespace weir::micro {
namespace {

/// With system calls at each, this many pauses take about as long as a plain sample.
constexpr double most_pauses = 64;
/// Samples under this length can be spared more freely.
constexpr double short_sample_ns = 500e3;
constexpr int burst_length = 6;
/// So that a case of very few iterations keeps some for the time.
constexpr std::uint64_t least_to_share = 8;

}  // namespace

SamplePlan CountingSchedule::next(std::uint64_t iterations, double pauses) {
  const bool is_first = samples_ == 0;
  const bool bursts = heap_.is_costly() && is_in_burst(iterations);
  const bool costly_readings = readings_.is_costly();
  const bool rationed =
      costly_readings || (groups_ > 0 && !is_first && (was_short_ || iterations > 1));
  const bool reads = !bursts && (!rationed || readings_are_due());

  SamplePlan plan{.iterations = iterations};
  plan.heap = has_heap_ && (!heap_.is_costly() || bursts);
  // Afterwards the body first runs undetoured, or the processor would learn the old targets again
  // from its history; and then once more, as its own branches are forgotten too.
  const bool relearns = must_forget_ && !plan.heap && was_short_ && iterations >= least_to_share;
  plan.forgets_detours = must_forget_ && !plan.heap && !(relearns && was_detoured_);
  plan.usage = !costly_readings || reads;
  set_aside_ = bursts || relearns || (rationed && reads);

  if (is_first || bursts || relearns) plan.iterations = (iterations + 1) / 2;
  if (plan.usage && (is_first || costly_readings) &&
      pauses * static_cast<double>(plan.iterations) > most_pauses) {
    plan.iterations = static_cast<std::uint64_t>(std::max(most_pauses / pauses, 1.0));
  }
  if (!reads || relearns) return plan;
  if (groups_ > 0) {
    plan.group = reading_turns_ % groups_;
    // For CountEstimate::exact().
    if (reading_turns_ / groups_ % 2 == 1 && plan.iterations > 1) --plan.iterations;
  }
  ++reading_turns_;
  return plan;
}

bool CountingSchedule::record(const SamplePlan& plan, CountingCost cost, double time_ns) {
  time_ns = std::max(time_ns, 0.0);
  if (plan.heap) heap_ = {heap_.cost_ns + cost.heap_ns, heap_.time_ns + time_ns};
  if (plan.usage) readings_ = {readings_.cost_ns + cost.readings_ns, readings_.time_ns + time_ns};
  was_detoured_ = plan.heap && heap_.is_costly();
  must_forget_ = was_detoured_ || (must_forget_ && !plan.forgets_detours);
  was_short_ = time_ns < short_sample_ns;
  if (samples_++ == 0)
    set_aside_ = heap_.is_costly() || readings_.is_costly() || (plan.group && was_short_);
  return set_aside_;
}

bool CountingSchedule::is_in_burst(std::uint64_t iterations) {
  if (samples_ >= next_burst_ && std::max(iterations, samples_) >= least_to_share) {
    next_burst_ = 2 * samples_ + 128;
    left_in_burst_ = was_short_ ? burst_length : 1;
  }
  if (left_in_burst_ == 0) return false;
  --left_in_burst_;
  return true;
}

bool CountingSchedule::readings_are_due() {
  if (set_aside_) return false;
  // At first each group needs two samples, and a quick case some for its spread.
  if (reading_turns_ < std::max<std::size_t>(2 * groups_ + 1, was_short_ ? 4 : 0)) return true;
  return chance_() % (reading_turns_ < 64 ? 8 : 32) == 0;
}

}  // namespace weir::micro
