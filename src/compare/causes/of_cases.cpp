// Samples the timed loop of a suite's case, in a process of its own.

#include <algorithm>
#include <numeric>

#include "compare/causes/causes.hpp"

namespace weir::compare::causes {
namespace {

constexpr Seconds sampled_loop{0.25};
/// The traced iterations take about this long without the tracer.
constexpr double counted_ns = 400'000;
constexpr double most_counted_iterations = 64;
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

/// The CPU time that a case takes beside its loop.
Seconds set_up_time(google::BenchmarkProgram& program, const google::CaseName& name) {
  const google::ProcessTimes once =
      program.read(name, host::run_process(program.order(name, {}, std::nullopt)));
  return std::max(once.cpu - timed_in(once), Seconds{});
}

/// The share of its loop that a case times: less than 1 if it pauses the timer.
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

/// Turns what running a case throws into CannotSample.
auto run_alone(const auto& run) try { return run(); } catch (const google::RunInterrupted&) {
  throw CannotSample{"Weir was interrupted"};
} catch (const google::Unmeasured&) {
  throw CannotSample{"it does not run alone"};
} catch (const MeasureError&) {
  throw CannotSample{"the programs do not run one case alone"};
}

class CaseSubject final : public Subject {
 public:
  CaseSubject(const Run& run, Both<google::BenchmarkProgram>& programs)
      : programs_(programs),
        name_{std::string{case_of(run)}},
        with_waits_(counts_waits(run)),
        cpu_ns_(comparison_kind().cpu_time.sides[1].of(run)) {
    const auto has_it_once = [&](const google::BenchmarkProgram& program) {
      return std::ranges::count(program.names(), name_.name) == 1;
    };
    if (!std::ranges::all_of(programs_, has_it_once))
      throw CannotSample{"another case has its name"};
    if (!with_waits_) set_up_ = set_up_time(programs_[0], name_);
  }

  Sampled sample(std::size_t side) override {
    google::BenchmarkProgram& program = programs_.at(side);
    WatchedRun run = run_alone([&] {
      return run_watched(program.order(name_, {.length = sampled_loop}, std::nullopt), with_waits_);
    });
    const google::ProcessTimes times = run_alone([&] { return program.read(name_, run.ended); });
    if (side == 0) timed_share_ = std::max(timed_share_, timed_share_of(times, set_up_));
    if (side == 1 && !cpu_ns_) cpu_ns_ = times.real_ns.back();

    const double threads = micro::micro_kind().threads.of(times.last).number().value_or(1);
    double loop_ns = times.real_ns.back() * times.iterations.value_or(0) / std::max(threads, 1.0);
    // A manual time need not be that of any clock.
    if (loop_ns <= 0 || name_.name.find("/manual_time") != std::string::npos) {
      loop_ns =
          Nanoseconds{std::min(sampled_loop / google::library_overshoot, times.spent)}.count();
    }
    const watch::Nanos end = last_sample_time(run.recording);
    const watch::Nanos from = end - static_cast<watch::Nanos>(loop_ns * (1 - loop_margin));
    const watch::Nanos to = end - static_cast<watch::Nanos>(loop_ns * loop_margin);
    Sampled loop = time_between(std::move(run.recording), from, to, with_waits_);
    loop.iterations = static_cast<double>(to - from) / times.real_ns.back();
    return loop;
  }

  [[nodiscard]] double timed_share() const override { return with_waits_ ? 1 : timed_share_; }

  IterationCounts count(std::size_t side,
                        std::span<const std::optional<FunctionPlace>> functions) override {
    const auto iterations = static_cast<std::uint64_t>(
        std::clamp(counted_ns / std::max(cpu_ns_.value_or(1), 1.0), 1.0, most_counted_iterations));
    const bool takes_counts = programs_[0].takes_counts() && programs_[1].takes_counts();
    IterationCounts counts = run_alone([&] {
      return count_iteration(programs_.at(side), name_, iterations, !takes_counts, functions);
    });
    counts.with_set_up = !takes_counts;
    return counts;
  }

 private:
  Both<google::BenchmarkProgram>& programs_;
  google::CaseName name_;
  bool with_waits_;
  /// Of an iteration on the new side.
  std::optional<double> cpu_ns_;
  Seconds set_up_{};
  double timed_share_ = 0;
};

}  // namespace

SubjectMaker cases_of(const Both<Argv>& commands, const CompareOptions& options) {
  const auto programs = std::make_shared<std::optional<Both<google::BenchmarkProgram>>>();
  return [&commands, &options, programs](const Run& run) {
    return run_alone([&] {
      if (!*programs) *programs = google::both_programs(commands, options);
      return std::make_unique<CaseSubject>(run, **programs);
    });
  };
}

}  // namespace weir::compare::causes
