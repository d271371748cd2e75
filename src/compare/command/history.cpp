#include "compare/command/history.hpp"

namespace weir::compare {
namespace {

/// Any first run can take some milliseconds more, in faults and cold caches.
constexpr Seconds least_first_work{0.025};
constexpr double almost_nothing = 0.1;
/// If a later run takes this share of the first, the work does come again.
constexpr double comparable = 0.5;

}  // namespace

void CommandHistory::add(const host::Usage& run) {
  leaving_in_a_row_ = run.left_work ? leaving_in_a_row_ + 1 : 0;
  const Seconds time = run.wall - run.run_queue;
  if (!first_) {
    // Filling the page cache is waiting and the kernel's time, and is what a warm-up is for.
    first_ = run.read_storage ? run.user_cpu : time;
    return;
  }
  least_later_ = std::min(least_later_, time);
  most_later_ = std::max(most_later_, time);
}

std::optional<Both<Seconds>> CommandHistory::lost_work() const {
  const Seconds first = first_.value_or(Seconds{});
  const bool is_lost = first > least_first_work && least_later_ < almost_nothing * first &&
                       most_later_ < comparable * first;
  return is_lost ? std::optional{Both<Seconds>{first, least_later_}} : std::nullopt;
}

}  // namespace weir::compare
