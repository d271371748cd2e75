#include <weir/pacer.hpp>

#include <sys/prctl.h>

#include <algorithm>
#include <thread>

namespace weir {

using namespace std::chrono_literals;

Waiter::Waiter(bool may_spin)
    : clock_(Clock::get()), last_stretch_(may_spin ? clock_.ticks(60us) : Ticks{}) {
  // By default the kernel may end any sleep 50 µs late, to save power.
  prctl(PR_SET_TIMERSLACK, 1UL);
}

Instant Waiter::wait_until(Instant target) {
  const bool may_spin = last_stretch_ > Ticks{};
  // A short sleep saves little and risks a late start: waking takes tens of microseconds.
  const Ticks shortest_sleep = may_spin ? clock_.ticks(100us) : Ticks{};
  Instant now = clock_.now();
  while (target - now > last_stretch_ + shortest_sleep) {
    const Instant wake = target - last_stretch_;
    std::this_thread::sleep_for(clock_.seconds(wake - now));
    now = clock_.now();
    if (!may_spin) continue;
    // Up by 1/8 when late and down by 1/256 otherwise settles where 1 sleep in 30 ends late.
    const std::int64_t stretch = last_stretch_.count;
    const Ticks next{now > target ? stretch + stretch / 8 : stretch - stretch / 256};
    last_stretch_ = std::clamp(next, clock_.ticks(10us), clock_.ticks(120us));
  }
  while (now < target) now = clock_.now();
  return now;
}

}  // namespace weir
