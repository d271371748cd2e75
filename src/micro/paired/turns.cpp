#include "micro/paired/turns.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <cmath>

namespace weir::micro {
namespace {

/// The steps of a SidePosition. Each slice that is done adds one to the last.
constexpr std::uint64_t told_core = 1;
constexpr std::uint64_t in_place = 2;

/// A change beyond this is plain anyway, and the slower side would have little left to time.
constexpr double least_share = 0.5;
/// How much of a difference is levelled. With all of it, a side that fell behind in a contested
/// cache went on to lose its share, and identical code differed twofold.
constexpr double levelling = 0.75;
/// Of a slice's weight in the pace, with each later one.
constexpr double fading = 0.95;

long waits_so_far() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

}  // namespace

Seconds helpers_cpu_time() {
  rusage children{};
  getrusage(RUSAGE_CHILDREN, &children);
  const Seconds process = host::process_cpu_time();
  Seconds time = process - host::thread_cpu_time();
  for (const timeval& part : {children.ru_utime, children.ru_stime}) {
    time += std::chrono::seconds{part.tv_sec} + std::chrono::microseconds{part.tv_usec};
  }
  return time;
}

TurnTaker::TurnTaker(const PairBoard& board, std::size_t side, std::uint32_t number,
                     const SideOrder& order, SideAnswer& answer)
    : board_(board), side_(side), number_(number), order_(order), answer_(answer) {
  answer.slices.reserve(order.slices);
  if (order.setups_share_core) share_core();
}

void TurnTaker::meet(std::uint64_t own_step, std::uint64_t others_step) const {
  board_.reach(side_, {number_, static_cast<std::uint32_t>(own_step)});
  board_.await(side_, {number_, static_cast<std::uint32_t>(others_step)});
}

// The kernel has chosen it, so two comparisons at once keep out of each other's way.
void TurnTaker::share_core() {
  board_.state_of(side_).cpu = sched_getcpu();
  meet(told_core, told_core);
  pinned_.emplace(board_.state_of(order_.leader).cpu);
}

void TurnTaker::begin_loop() {
  if (order_.loops_share_core && !pinned_) share_core();
  board_.state_of(side_).pace_ns = 0;
  meet(in_place, in_place);
  began_ = Clock::get().now();
  helpers_before_ = helpers_cpu_time();
}

void TurnTaker::end_loop() {
  answer_.has_helpers =
      (helpers_cpu_time() - helpers_before_).count() * 1e9 > helpers_share * wall_ns_;
  // The teardown must not disturb the other's last slice.
  meet(SidePosition::end, SidePosition::end);
  answer_.setup_time -= Clock::get().seconds(Clock::get().now() - began_);
  pinned_.reset();
}

// Sides share a cache by their traffic. With equal iterations, the one that reads 30% more also
// keeps more of the cache, and seemed only 15% slower.
std::uint64_t TurnTaker::levelled(std::uint64_t iterations) {
  const double own = board_.state_of(side_).pace_ns;
  const double other = board_.state_of(1 - side_).pace_ns;
  if (!order_.levels_time || other <= 0 || own <= other) return iterations;
  owed_ +=
      static_cast<double>(iterations) * std::max(std::pow(other / own, levelling), least_share);
  const double whole = std::max(std::floor(owed_), 1.0);
  owed_ = std::max(owed_ - whole, 0.0);
  return static_cast<std::uint64_t>(whole);
}

std::uint64_t TurnTaker::begin_sample(std::uint64_t /*iterations*/) {
  begins_slice_ = !is_settling_;
  // A side that goes first has also had the last slice.
  const bool goes_first = (slices_ % 2 == 0) == (side_ == order_.leader);
  if (begins_slice_) {
    meet(in_place + slices_, in_place + slices_ + (goes_first ? 0 : 1));
    waits_before_ = waits_so_far();
  }
  const std::uint64_t left = slicing_.iterations - iterations_;
  is_settling_ = begins_slice_ && !goes_first && slicing_.settling > 0 && slicing_.settling < left;
  if (is_settling_) return levelled(slicing_.settling);
  return slices_ + 1 < order_.slices ? std::min(levelled(slicing_.batch), left) : left;
}

bool TurnTaker::end_sample(const Sample& sample) {
  iterations_ += sample.iterations;
  wall_ns_ += sample.wall_ns;
  if (order_.levels_time && !is_settling_ && sample.cpu_ns > 0) {
    log_paces_ = log_paces_ * fading + std::log(sample.each(sample.cpu_ns));
    paces_ = paces_ * fading + 1;
    board_.state_of(side_).pace_ns = std::exp(log_paces_ / paces_);
  }
  // A body that runs more than it was asked to may end its loop in any sample.
  const bool is_last = iterations_ >= slicing_.iterations;
  if ((is_settling_ && !is_last) || (slices_++ < order_.warmup && !is_last)) return false;
  answer_.waits = answer_.waits || waits_so_far() != waits_before_;
  answer_.slices.push_back({sample.time(), sample.each(sample.cpu_ns), sample.preempted});
  return false;
}

}  // namespace weir::micro
