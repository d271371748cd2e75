#include "micro/counters/rota.hpp"

#include <algorithm>

namespace weir::micro {
namespace {

/// With system calls at each, this many pauses take about as long as a plain sample.
constexpr double most_pauses = 64;

}  // namespace

Turn Rota::next(std::uint64_t iterations, double pauses) {
  const bool costly_heap = heap_.is_costly();
  const bool costly_readings = readings_.is_costly();
  const bool group_waits = costly_readings && group_turns_ < 2 * groups_;
  const bool due = !set_aside_ && (group_waits || chance_() % (costly_turns_ < 64 ? 8 : 32) == 0);
  const bool heaps_turn = !costly_readings || costly_turns_ % (groups_ + 1) == groups_;

  Turn turn{.iterations = iterations};
  turn.heap = has_heap_ && (!costly_heap || (due && heaps_turn));
  turn.usage = !costly_readings || due;
  set_aside_ = due && (costly_heap || costly_readings);
  if (set_aside_) ++costly_turns_;

  // The first leaves some iterations for the time, in case it is set aside.
  if (is_first_) turn.iterations = (iterations + 1) / 2;
  if (turn.usage && (is_first_ || costly_readings) &&
      pauses * static_cast<double>(turn.iterations) > most_pauses) {
    turn.iterations = static_cast<std::uint64_t>(std::max(most_pauses / pauses, 1.0));
  }
  if (groups_ > 0 && turn.usage && !(turn.heap && costly_heap)) {
    turn.group = group_turns_ % groups_;
    // For Tally::exact().
    if (group_turns_ / groups_ % 2 == 1 && turn.iterations > 1) --turn.iterations;
    ++group_turns_;
  }
  return turn;
}

bool Rota::record(const Turn& turn, Burden burden, double time_ns) {
  time_ns = std::max(time_ns, 0.0);
  if (turn.heap) heap_ = {heap_.cost_ns + burden.heap_ns, heap_.time_ns + time_ns};
  if (turn.usage) readings_ = {readings_.cost_ns + burden.readings_ns, readings_.time_ns + time_ns};
  if (is_first_) set_aside_ = heap_.is_costly() || readings_.is_costly();
  is_first_ = false;
  return set_aside_;
}

}  // namespace weir::micro
