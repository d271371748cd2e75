#include <weir/pacer.hpp>

#include <sys/prctl.h>

#include <algorithm>
#include <cmath>
#include <thread>

#include <weir/error.hpp>

namespace weir {

using namespace std::chrono_literals;

namespace {

constexpr double catch_up_seconds = 100e-6;
constexpr std::uint64_t least_catch_up_burst = 16;

constexpr double smooth_gap_share = 0.94;
constexpr double smooth_limit_seconds = 5e-3;
/// Below this gap a system call for each message takes too much of it, and batches are better.
constexpr double least_smooth_gap_seconds = 10e-6;

/// Saturates, since a slow rate times a huge count is beyond any integer.
Instant ticks_after(Instant start, double ticks) {
  const auto room = static_cast<double>((Instant::never() - start).count);
  if (ticks >= room) return Instant::never();
  return start + Ticks{static_cast<std::int64_t>(std::ceil(ticks))};
}

}  // namespace

Pacer::Pacer(Pace pace, Instant start, double ticks_per_second)
    : start_(start),
      gap_(ticks_per_second / pace.rate.per_second),
      catch_up_(pace.catch_up),
      burst_(pace.burst),
      next_departure_(start) {
  if (!(gap_ > 0) || !std::isfinite(gap_) || burst_ == 0) {
    throw InputError("a pacer needs a rate and a burst above zero");
  }
  if (!(catch_up_ > 1)) throw InputError("a pacer's catch_up must be above 1");
  const double in_catch_up_time = std::min(pace.rate.per_second * catch_up_seconds, 1e9);
  catch_up_burst_ =
      std::max({burst_, least_catch_up_burst, static_cast<std::uint64_t>(in_catch_up_time)});
  if (pace.smooth && 1 / pace.rate.per_second >= least_smooth_gap_seconds) {
    smooth_limit_ = {static_cast<std::int64_t>(smooth_limit_seconds * ticks_per_second)};
  }
}

std::uint64_t Pacer::due(Instant now) const {
  if (now < next_departure_) return 0;
  const std::uint64_t rest_of_group = burst_ - sent_ % burst_;
  if (now - scheduled(sent_) < smooth_limit_) return rest_of_group;
  const auto group = static_cast<double>(burst_);
  const double groups = std::floor(static_cast<double>((now - start_).count) / (gap_ * group)) + 1;
  const double owed = groups * group - static_cast<double>(sent_);
  return static_cast<std::uint64_t>(
      std::clamp(owed, static_cast<double>(rest_of_group), static_cast<double>(catch_up_burst_)));
}

void Pacer::record_sent(std::uint64_t count, Instant now, Instant finished) {
  if (count == 0) return;
  const bool smoothing = now - scheduled(sent_) < smooth_limit_ && count <= burst_;
  sent_ += count;
  if (sent_ % burst_ != 0) return;  // The rest of a group follows at once.
  double wait = static_cast<double>(count) * gap_ / catch_up_;
  if (smoothing) {
    wait = static_cast<double>(count) * gap_ * smooth_gap_share;
    const auto send = static_cast<double>((finished - now).count);
    usual_send_ = usual_send_ > 0 ? std::min(send, usual_send_ * 1.01) : send;
    // After an interrupt the message may have left at any point of a slow send. One gap is spoilt
    // either way; counting from the send's end keeps the next from being spoilt too.
    const auto late = static_cast<double>((now - next_departure_).count);
    if (late > gap_ * (1 - smooth_gap_share) || send > wait) wait += send - usual_send_;
  }
  next_departure_ = std::max(scheduled(sent_), ticks_after(now, wait));
}

Instant Pacer::scheduled(std::uint64_t index) const { return end_of(index - index % burst_); }

Instant Pacer::end_of(std::uint64_t count) const {
  return ticks_after(start_, static_cast<double>(count) * gap_);
}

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
