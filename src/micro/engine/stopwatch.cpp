#include "micro/engine/stopwatch.hpp"

#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/wait.h>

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

/// Another program keeps a core for a whole turn. Shorter absences, one after another, are more
/// likely a peer that the case itself has woken.
constexpr double least_turn_ns = 100e3;
/// How fast the usual time may follow a body that gets slower, from one sample to the next.
constexpr double usual_growth = 1.1;

bool has_children() {
  siginfo_t child{};
  return waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0;
}

void follow_least(double& usual, double latest) {
  usual = usual > 0 ? std::min(latest, usual * usual_growth) : latest;
}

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
  follow_least(usual_ns_, sample.each(sample.wall_ns - sample.lost_ns));
  follow_least(usual_timed_ns_, sample.each(timed - sample.lost_ns));
  watches_all_ =
      has_waited_ || splits_waits_ || usual_ns_ * static_cast<double>(iterations) > long_sample_ns;
  sample.disturbed = meter_.end_sample(sample) && !timing_.manual;
  return sample;
}

void Stopwatch::look_into(Sample& sample, double timed_ns) {
  const Usage now = read_usage();
  const bool waited = now.waits != at_start_.waits;
  const double off_core = off_core_ns(at_start_, now);
  // With manual time the figure is the case's own, and a preemption need not be part of it.
  sample.preempted = now.preemptions != at_start_.preemptions && !waited && !timing_.manual &&
                     (watches_all_ || off_core > sample.wall_ns / 10);

  const double timed_off_core =
      std::min(splits_waits_ ? timed_off_core_ns_ : timed_part(off_core, sample, timed_ns),
               std::max(timed_ns, 0.0));
  sample.cpu_ns = timed_ns - timed_off_core;
  if (!waited) sample.lost_ns = std::min(timed_off_core, machines_part(off_core, now));
  sample.real_ns -= sample.lost_ns;
  has_waited_ = has_waited_ || waited;
  splits_waits_ = splits_waits_ || (waited && stretches_ > 1);
  at_start_ = now;
}

// It fell where the sample took longer than usual.
double Stopwatch::timed_part(double off_core_ns, const Sample& sample, double timed_ns) const {
  if (watches_all_ && stretches_ == 1) return off_core_ns;
  const auto count = static_cast<double>(sample.iterations);
  const double timed_excess = std::max(timed_ns - usual_timed_ns_ * count, 0.0);
  const double excess = std::max(sample.wall_ns - usual_ns_ * count, timed_excess);
  return excess > 0 ? timed_excess * std::min(off_core_ns / excess, 1.0) : 0;
}

double Stopwatch::machines_part(double off_core_ns, const Usage& now) const {
  if (timing_.manual || timing_.process_cpu || timing_.is_crowded) return 0;
  const long turns = now.preemptions - at_start_.preemptions;
  // With no switch at all, it was the hypervisor that had the core.
  if (turns == 0) return off_core_ns;
  if (off_core_ns < least_turn_ns * static_cast<double>(turns) || has_children()) return 0;
  const Seconds own = now.other_threads_cpu - at_start_.other_threads_cpu;
  return std::max(off_core_ns - std::max(own.count(), 0.0) * 1e9, 0.0);
}

Stopwatch::Usage Stopwatch::read_usage() const {
  const Instant asked = clock_.now();
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  const bool is_alone = __libc_single_threaded != 0 && !timing_.process_cpu;
  const Seconds process = is_alone ? Seconds{} : host::process_cpu_time();
  const Seconds cpu = timing_.process_cpu ? process : host::thread_cpu_time();
  const Instant at = clock_.now();
  const bool lost_core = clock_.seconds(at - asked) > longest_reading;
  return {at,
          lost_core ? asked : at,
          cpu,
          is_alone ? Seconds{} : process - cpu,
          usage.ru_nivcsw,
          usage.ru_nvcsw};
}

double Stopwatch::off_core_ns(const Usage& from, const Usage& to) const {
  const double off_core =
      clock_.nanoseconds(to.cpu_as_of - from.at) - (to.cpu - from.cpu).count() * 1e9;
  // Negative when other threads' time counts. Otherwise a little, with no switch, is clock noise.
  if (timing_.process_cpu) return off_core;
  const bool switched = to.waits != from.waits || to.preemptions != from.preemptions;
  return switched || off_core > suspicious_ns ? std::max(off_core, 0.0) : 0;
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
