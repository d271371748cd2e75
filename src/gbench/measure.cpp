#include "gbench/measure.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "gbench/figures.hpp"
#include "gbench/team.hpp"

namespace weir::gbench {
namespace {

/// The engine sizes each sample as the loop goes.
class SampledLoop final : public Loop {
 public:
  SampledLoop(Call& call, micro::Measurement& measurement)
      : Loop(measurement.stopwatch()), call_(call), measurement_(measurement) {}

  std::uint64_t next(std::uint64_t extra) override try {
    return measurement_.next(extra);
  } catch (...) {
    // From a hook or a meter. It must not unwind the suite's code, which may not expect it.
    call_.attempt([] { throw; });
    return 0;
  }
  void abandon() override { stopwatch.pause(); }

 private:
  Call& call_;
  micro::Measurement& measurement_;
};

/// All iterations in one batch, untimed, for a manager to watch.
class WatchedLoop final : public Loop {
 public:
  WatchedLoop(micro::Stopwatch& idle, std::uint64_t count, benchmark::ProfilerManager* profiler)
      : Loop(idle), left_(count), profiler_(profiler) {}

  std::uint64_t next(std::uint64_t /*extra*/) override {
    if (profiler_ != nullptr && left_ > 0) profiler_->AfterSetupStart();
    if (left_ == 0) abandon();
    return std::exchange(left_, 0);
  }
  void abandon() override {
    if (profiler_ != nullptr && left_ == 0) profiler_->BeforeTeardownStop();
  }

 private:
  std::uint64_t left_;
  benchmark::ProfilerManager* profiler_;
};

/// This file is always optimised, as a suite must be for its body to be folded.
double empty_loop_ns() {
  static const double time = micro::time_empty_loop([](std::uint64_t count) {
    for (; count > 0; --count) asm volatile("");
  });
  return time;
}

void fail_if_wrong(micro::Measurement& measurement, const Totals& totals) {
  if (totals.exception) {
    try {
      std::rethrow_exception(totals.exception);
    } catch (...) {
      measurement.fail_by_exception();
    }
  } else if (totals.skipped != benchmark::internal::NotSkipped) {
    measurement.fail(totals.skip_message);
  }
}

micro::Hooks hooks_for(const std::string& name, const Watchers& watchers) {
  const auto bind = [&name](const auto& hook) -> decltype(micro::Hooks::before) {
    if (!hook) return {};
    return [name, &hook](std::uint64_t iterations) {
      hook->call(name, static_cast<benchmark::IterationCount>(iterations));
    };
  };
  micro::Hooks hooks;
  hooks.before = bind(watchers.before_loop);
  hooks.after = bind(watchers.after_loop);
  return hooks;
}

/// The totals of the last call.
Totals make_calls(const Instance& instance, micro::Measurement& measurement,
                  const micro::Hooks& hooks) {
  const Family& family = instance.family();
  const bool as_team =
      instance.threads > 1 || family.described.timing.manual || family.thread_runner;
  if (!as_team) measurement.set_hooks(hooks);
  Totals totals;
  while (const std::uint64_t count = measurement.next_call()) {
    Call call(instance, count);
    if (as_team) {
      run_as_team(call, measurement, hooks);
    } else {
      SampledLoop loop(call, measurement);
      call.run([&] { call.run_thread(loop, 0); });
    }
    totals = call.totals();
    fail_if_wrong(measurement, totals);
  }
  return totals;
}

/// One more call, on one thread: for the memory manager if `memory` is given, else the profiler.
Totals watch_call(const Instance& instance, std::uint64_t count, const Watchers& watchers,
                  benchmark::MemoryManager::Result* memory) {
  micro::Meter none;
  micro::Stopwatch idle(none);
  WatchedLoop loop(idle, count, memory != nullptr ? nullptr : watchers.profiler);
  Call call(instance, count);
  call.run([&] {
    if (memory != nullptr) watchers.memory->Start();
    call.run_thread(loop, 0);
    if (memory != nullptr) watchers.memory->Stop(*memory);
  });
  return call.totals();
}

void add_memory(benchmark::UserCounters& counters, const benchmark::MemoryManager::Result& memory,
                std::uint64_t iterations) {
  counters["allocs_per_iter"] =
      static_cast<double>(memory.num_allocs) / static_cast<double>(iterations);
  for (const auto& [name, bytes] : {std::pair{"max_bytes_used", memory.max_bytes_used},
                                    {"total_allocated_bytes", memory.total_allocated_bytes},
                                    {"net_heap_growth", memory.net_heap_growth}}) {
    if (bytes != benchmark::MemoryManager::TombstoneValue) {
      counters[name] = static_cast<double>(bytes);
    }
  }
}

void call_managers(const Instance& instance, micro::Measurement& measurement,
                   const Watchers& watchers, Totals& totals) {
  const auto each = static_cast<std::uint64_t>(totals.iterations / instance.threads);
  if (watchers.memory != nullptr && !measurement.has_failed()) {
    const std::uint64_t count = std::min<std::uint64_t>(each, 16);
    benchmark::MemoryManager::Result memory;
    fail_if_wrong(measurement, watch_call(instance, count, watchers, &memory));
    add_memory(totals.counters, memory, count);
  }
  if (watchers.profiler != nullptr && !measurement.has_failed()) {
    fail_if_wrong(measurement, watch_call(instance, each, watchers, nullptr));
  }
}

/// The threads run equally many iterations, so the count for one is their mean.
void add_threads_counts(Metrics& metrics, std::span<const Metrics> threads) {
  const micro::MicroKind& keys = micro::micro_kind();
  if (threads.empty()) {
    for (const auto* count : {&keys.cycles, &keys.instructions, &keys.page_faults,
                              &keys.major_faults, &keys.context_switches}) {
      count->each.set_absent(metrics,
                             "a case with threads of its own is counted only with --counters");
    }
  }
  Keyed<double> sums;
  for (const Metrics& thread : threads) {
    for (const auto& [key, reason] : thread.absent()) {
      if (micro::stem_of(key)) metrics.set_absent(key, reason);
    }
    for (const auto& [key, count] : thread.values()) sums[key] += count.number();
  }
  for (const auto& [key, sum] : sums) {
    if (!micro::stem_of(key) || metrics.absent().find(key) != nullptr) continue;
    metrics.set(key, sum / static_cast<double>(threads.size()));
  }
  for (const auto* count : {&keys.allocations, &keys.allocated_bytes}) {
    count->each.set_absent(metrics, "they are not counted in a case with threads of its own");
  }
}

}  // namespace

Run measure(const Instance& instance, micro::Measurement& measurement, const Watchers& watchers) {
  const Family& family = instance.family();
  allow_for_threads(measurement.goal(), instance.threads);
  if (!family.described.timing.manual) measurement.context.empty_loop_ns = empty_loop_ns();

  Totals totals = make_calls(instance, measurement, hooks_for(instance.name().str(), watchers));
  call_managers(instance, measurement, watchers, totals);
  Run run = measurement.finish();
  add_figures(run, instance, totals);
  if (run.status == Status::failed) return run;
  if (!is_metered(instance)) add_threads_counts(run.metrics, totals.counts);
  if (instance.threads > usable_cores()) {
    run.notes.push_back(
        fmt::format("Its {} threads take turns on {} core{}, and the real time includes the waits.",
                    instance.threads, usable_cores(), usable_cores() == 1 ? "" : "s"));
  }
  return run;
}

}  // namespace weir::gbench
