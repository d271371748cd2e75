#include "compare/causes/sampling.hpp"

#include <algorithm>
#include <numeric>

#include "watch/watcher.hpp"

namespace weir::compare::causes {
namespace {

/// At the loop's start, caches are cold. After its end come the teardown and the report.
constexpr double loop_margin = 0.05;
/// The library's own work, and what is not known of its trials, take less than the rest.
constexpr double surely_paused = 0.8;

Seconds timed_in(const google::ProcessTimes& times) {
  return Nanoseconds{std::reduce(times.cpu_ns.begin(), times.cpu_ns.end()) *
                     times.iterations.value_or(0)};
}

watch::Nanos last_sample_time(const watch::Recording& recording) {
  watch::Nanos last = 0;
  for (const watch::Window& window : recording.windows) {
    for (const watch::ThreadRecord& thread : window.threads) {
      if (!thread.samples.empty()) last = std::max(last, thread.samples.back().time);
    }
  }
  return last;
}

}  // namespace

SampledLoop sample_loop(google::BenchmarkProgram& program, const google::CaseName& name,
                        Seconds length, bool with_waits) {
  watch::Watcher watcher{with_waits ? watch::Gather::everything : watch::Gather::samples,
                         watch::Sight::wakeups, watch::Sampling::close};
  host::RunningProcess process{program.order(name, {.length = length}, std::nullopt)};
  watcher.follow(process.guard_id());
  while (!process.has_ended()) {
    host::RunningProcess::follow(std::array{&process}, watcher.interval());
    watcher.take_in();
  }
  SampledLoop loop{watcher.finish()};
  if (loop.recording.sight == watch::Sight::proc && loop.recording.samples == 0)
    throw CannotSample{loop.recording.hindrance + ", and ptrace gave no sample"};
  if (!loop.recording.has_libdw) throw CannotSample{"libdw is not installed"};

  const google::ProcessTimes& times = loop.times = program.read(name, process.wait());
  const double threads = micro::micro_kind().threads.of(times.last).number().value_or(1);
  double loop_ns = times.real_ns.back() * times.iterations.value_or(0) / std::max(threads, 1.0);
  // A manual time need not be that of any clock.
  if (loop_ns <= 0 || name.name.find("/manual_time") != std::string::npos) {
    loop_ns = Nanoseconds{std::min(length / google::library_overshoot, times.spent)}.count();
  }
  const watch::Nanos end = last_sample_time(loop.recording);
  loop.from = end - static_cast<watch::Nanos>(loop_ns * (1 - loop_margin));
  loop.to = end - static_cast<watch::Nanos>(loop_ns * loop_margin);
  return loop;
}

Seconds set_up_time(google::BenchmarkProgram& program, const google::CaseName& name) {
  const google::ProcessTimes once =
      program.read(name, host::run_process(program.order(name, {}, std::nullopt)));
  return std::max(once.cpu - timed_in(once), Seconds{});
}

double timed_share_of(const google::ProcessTimes& times, Seconds set_up) {
  if (!times.iterations) return 1;
  Seconds timed = timed_in(times);
  Seconds in_loops = times.cpu - set_up;
  // The library first runs 1, 10, 100 and so on iterations, to find their number.
  for (std::uint64_t trial = 1;
       static_cast<double>(trial) * google::library_overshoot <= *times.iterations; trial *= 10) {
    timed += Nanoseconds{times.cpu_ns.back() * static_cast<double>(trial)};
    in_loops -= set_up;
  }
  return timed > Seconds{} && timed < surely_paused * in_loops ? timed / in_loops : 1;
}

}  // namespace weir::compare::causes
