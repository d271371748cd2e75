#include "micro/engine/stopwatch.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <array>

#include <weir/statistics.hpp>

#include "host/cpus.hpp"

namespace weir::micro {
namespace {

/// Beside a sample this long, system calls do no harm.
constexpr double long_sample_ns = 500e3;
/// Losing the core costs more than this.
constexpr double suspicious_ns = 30e3;
/// Reading the CPU clock lets the kernel see that the thread's turn is over, so many turns end
/// there.
constexpr Seconds longest_reading{100e-6};

/// Keeps the timed code from starting before the clock has been read.
void fence() {
#if defined(__x86_64__)
  __builtin_ia32_lfence();
#else
  asm volatile("isb" : : : "memory");
#endif
}

/// The median of 15 figures.
template <class Take>
double typical(Take take) {
  std::array<double, 15> figures{};
  std::ranges::generate(figures, take);
  std::ranges::sort(figures);
  return median(figures);
}

}  // namespace

Stopwatch::Stopwatch(Meter& meter, Timing timing) : Stopwatch(meter, timing, stretch_cost_ns()) {}

Stopwatch::Stopwatch(Meter& meter, Timing timing, double stretch_cost_ns)
    : meter_(meter),
      timing_(timing),
      stretch_cost_ns_(stretch_cost_ns),
      splits_waits_(timing.process_cpu) {}

// Over many pauses, since the clock may move in steps as large as the cost.
double Stopwatch::stretch_cost_ns() {
  static const double cost = typical([] {
    constexpr int stretches = 200;
    Meter nothing;
    Stopwatch watch(nothing, {}, 0);
    watch.start();
    for (int stretch = 1; stretch < stretches; ++stretch) {
      watch.pause();
      watch.resume();
    }
    return watch.stop(stretches).time();
  });
  return cost;
}

void Stopwatch::start() {
  timed_ = {};
  stretches_ = idle_pauses_ = 0;
  manual_ = {};
  timed_off_core_ns_ = 0;
  in_sample_ = true;
  if (watches_all_ || meter_.gave_way() ||
      clock_.nanoseconds(clock_.now() - stopped_) > long_sample_ns) {
    at_start_ = read_usage();
  }
  started_ = clock_.now();
  resume();
}

// Never inlined, so that the calibration takes the same path as a case.
[[gnu::noinline]] void Stopwatch::resume() {
  if (running_ || !in_sample_) return;
  running_ = true;
  if (splits_waits_) at_resume_ = read_usage();
  meter_.start();
  resumed_ = clock_.now();
  fence();
}

[[gnu::noinline]] void Stopwatch::pause() {
  const Instant now = clock_.now();
  if (!running_) {
    ++idle_pauses_;
    return;
  }
  meter_.stop();
  running_ = false;
  timed_ += now - resumed_;
  ++stretches_;
  if (splits_waits_) timed_off_core_ns_ += off_core_ns(at_resume_, read_usage());
}

Sample Stopwatch::stop(std::uint64_t iterations) {
  pause();
  in_sample_ = false;
  stopped_ = clock_.now();

  Sample sample{.iterations = iterations, .wall_ns = clock_.nanoseconds(stopped_ - started_)};
  const double overhead = stretch_cost_ns_ * static_cast<double>(stretches_);
  const double timed = clock_.nanoseconds(timed_) - overhead;
  sample.real_ns = timing_.manual ? manual_.count() * 1e9 : timed;
  sample.overhead_ns = timing_.manual ? 0 : overhead;
  sample.cpu_ns = timed;

  const bool suspicious =
      sample.wall_ns > usual_ns_ * static_cast<double>(iterations) + suspicious_ns;
  if (watches_all_ || suspicious) look_into(sample, timed);
  const double pace = sample.each(sample.wall_ns);
  usual_ns_ = usual_ns_ > 0 ? std::min(pace, usual_ns_ * 1.1) : pace;
  watches_all_ =
      has_waited_ || splits_waits_ || usual_ns_ * static_cast<double>(iterations) > long_sample_ns;
  sample.disturbed = meter_.end_sample(sample) && !timing_.manual;
  return sample;
}

void Stopwatch::look_into(Sample& sample, double timed_ns) {
  const Usage now = read_usage();
  const bool waited = now.waits != at_start_.waits;
  const double lost_ns = off_core_ns(at_start_, now);
  // With manual time the figure is the case's own, and a preemption need not be part of it.
  sample.preempted = now.preemptions != at_start_.preemptions && !waited && !timing_.manual &&
                     (watches_all_ || lost_ns > sample.wall_ns / 10);

  double off_core = timed_off_core_ns_;
  if (!splits_waits_) {
    const double span = clock_.nanoseconds(now.cpu_as_of - started_);
    off_core = lost_ns * (stretches_ == 1 ? 1 : clock_.nanoseconds(timed_) / span);
  }
  sample.cpu_ns = timed_ns - std::min(off_core, std::max(timed_ns, 0.0));
  has_waited_ = has_waited_ || waited;
  splits_waits_ = splits_waits_ || (waited && stretches_ > 1);
  at_start_ = now;
}

Stopwatch::Usage Stopwatch::read_usage() const {
  const Instant asked = clock_.now();
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  const Seconds cpu = timing_.process_cpu ? host::process_cpu_time() : host::thread_cpu_time();
  const Instant at = clock_.now();
  const bool lost_core = clock_.seconds(at - asked) > longest_reading;
  return {at, lost_core ? asked : at, cpu, usage.ru_nivcsw, usage.ru_nvcsw};
}

double Stopwatch::off_core_ns(const Usage& from, const Usage& to) const {
  const double off_core =
      clock_.nanoseconds(to.cpu_as_of - from.at) - (to.cpu - from.cpu).count() * 1e9;
  // Negative when other threads' time counts. Otherwise, without a switch, it is the clocks' noise.
  const bool switched = to.waits != from.waits || to.preemptions != from.preemptions;
  return timing_.process_cpu || switched ? off_core : 0;
}

double time_empty_loop(void (*loop)(std::uint64_t)) {
  Meter nothing;
  Stopwatch watch(nothing);
  return typical([&] {
    constexpr std::uint64_t iterations = 10'000;
    watch.start();
    loop(iterations);
    return watch.stop(iterations).time();
  });
}

}  // namespace weir::micro
