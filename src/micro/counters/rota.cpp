#include "micro/counters/rota.hpp"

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

Turn Rota::next(std::uint64_t iterations, double pauses) {
  const bool is_first = samples_ == 0;
  const bool bursts = heap_.is_costly() && is_in_burst(iterations);
  const bool costly_readings = readings_.is_costly();
  const bool rationed =
      costly_readings || (groups_ > 0 && !is_first && (was_short_ || iterations > 1));
  const bool reads = !bursts && (!rationed || readings_are_due());

  Turn turn{.iterations = iterations};
  turn.heap = has_heap_ && (!heap_.is_costly() || bursts);
  // Afterwards the body first runs undetoured, or the processor would learn the old targets again
  // from its history; and then once more, as its own branches are forgotten too.
  const bool relearns = must_forget_ && !turn.heap && was_short_ && iterations >= least_to_share;
  turn.forgets_detours = must_forget_ && !turn.heap && !(relearns && was_detoured_);
  turn.usage = !costly_readings || reads;
  set_aside_ = bursts || relearns || (rationed && reads);

  if (is_first || bursts || relearns) turn.iterations = (iterations + 1) / 2;
  if (turn.usage && (is_first || costly_readings) &&
      pauses * static_cast<double>(turn.iterations) > most_pauses) {
    turn.iterations = static_cast<std::uint64_t>(std::max(most_pauses / pauses, 1.0));
  }
  if (!reads || relearns) return turn;
  if (groups_ > 0) {
    turn.group = reading_turns_ % groups_;
    // For Tally::exact().
    if (reading_turns_ / groups_ % 2 == 1 && turn.iterations > 1) --turn.iterations;
  }
  ++reading_turns_;
  return turn;
}

bool Rota::record(const Turn& turn, Burden burden, double time_ns) {
  time_ns = std::max(time_ns, 0.0);
  if (turn.heap) heap_ = {heap_.cost_ns + burden.heap_ns, heap_.time_ns + time_ns};
  if (turn.usage) readings_ = {readings_.cost_ns + burden.readings_ns, readings_.time_ns + time_ns};
  was_detoured_ = turn.heap && heap_.is_costly();
  must_forget_ = was_detoured_ || (must_forget_ && !turn.forgets_detours);
  was_short_ = time_ns < short_sample_ns;
  if (samples_++ == 0)
    set_aside_ = heap_.is_costly() || readings_.is_costly() || (turn.group && was_short_);
  return set_aside_;
}

bool Rota::is_in_burst(std::uint64_t iterations) {
  if (samples_ >= next_burst_ && std::max(iterations, samples_) >= least_to_share) {
    next_burst_ = 2 * samples_ + 128;
    left_in_burst_ = was_short_ ? burst_length : 1;
  }
  if (left_in_burst_ == 0) return false;
  --left_in_burst_;
  return true;
}

bool Rota::readings_are_due() {
  if (set_aside_) return false;
  // At first each group needs two samples, and a quick case some for its spread.
  if (reading_turns_ < std::max<std::size_t>(2 * groups_ + 1, was_short_ ? 4 : 0)) return true;
  return chance_() % (reading_turns_ < 64 ? 8 : 32) == 0;
}

}  // namespace weir::micro
