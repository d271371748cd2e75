#include "gbench/measure.hpp"

#include <algorithm>
#include <barrier>
#include <cmath>

#include <fmt/format.h>

#include "core/flag_name.hpp"
#include "gbench/threads.hpp"

namespace weir::gbench {
namespace {

/// The engine sizes each sample as the loop goes.
class SampledLoop final : public BatchLoop {
 public:
  SampledLoop(FunctionCall& call, micro::CaseMeasurement& measurement)
      : BatchLoop(measurement.stopwatch()), call_(call), measurement_(measurement) {}

  std::uint64_t next(std::uint64_t extra) override try {
    return measurement_.next(extra);
  } catch (...) {
    // From a hook or a meter. It must not unwind the suite's code, which may not expect it.
    call_.attempt([] { throw; });
    return 0;
  }
  void abandon() override { stopwatch.pause(); }

 private:
  FunctionCall& call_;
  micro::CaseMeasurement& measurement_;
};

/// All iterations in one batch, untimed, for a manager to watch. The threads meet before and after.
class WatchedLoop final : public BatchLoop {
 public:
  WatchedLoop(micro::Stopwatch& idle, std::uint64_t count, benchmark::ProfilerManager* profiler,
              std::barrier<>& meeting)
      : BatchLoop(idle), left_(count), profiler_(profiler), meeting_(meeting) {}
  ~WatchedLoop() override { meeting_.arrive_and_drop(); }

  std::uint64_t next(std::uint64_t /*extra*/) override {
    if (left_ == 0) {
      abandon();
    } else {
      meeting_.arrive_and_wait();
      if (profiler_ != nullptr) profiler_->AfterSetupStart();
    }
    return std::exchange(left_, 0);
  }
  void abandon() override {
    if (left_ > 0) meeting_.arrive_and_wait();
    meeting_.arrive_and_wait();
    if (profiler_ != nullptr && left_ == 0) profiler_->BeforeTeardownStop();
  }

 private:
  std::uint64_t left_;
  benchmark::ProfilerManager* profiler_;
  std::barrier<>& meeting_;
};

/// This file is always optimised, as a suite must be for its body to be folded.
double empty_loop_ns() {
  static const double time = micro::time_empty_loop([](std::uint64_t count) {
    for (; count > 0; --count) asm volatile("");
  });
  return time;
}

void fail_if_wrong(micro::CaseMeasurement& measurement, const CallTotals& totals) {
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
CallTotals make_calls(const Instance& instance, micro::CaseMeasurement& measurement,
                      const micro::Hooks& hooks) {
  const Family& family = instance.family();
  const bool on_threads =
      instance.threads > 1 || family.described.timing.manual || family.thread_runner;
  measurement.set_hooks(hooks);
  CallTotals totals;
  while (const std::uint64_t count = measurement.next_call()) {
    FunctionCall call(instance, count);
    if (on_threads) {
      run_on_threads(call, measurement, hooks);
    } else {
      SampledLoop loop(call, measurement);
      call.run([&] { call.run_thread(loop, 0); });
    }
    totals = call.totals();
    fail_if_wrong(measurement, totals);
  }
  return totals;
}

/// One more call: for the memory manager if `memory` is given, else the profiler.
CallTotals watch_call(const Instance& instance, std::uint64_t count, const Watchers& watchers,
                      benchmark::MemoryManager::Result* memory) {
  FunctionCall call(instance, count);
  std::barrier<> meeting(instance.threads);
  call.run([&] {
    if (memory != nullptr) watchers.memory->Start();
    on_each_thread(call, [&](int index) {
      micro::Meter none;
      micro::Stopwatch idle(none);
      WatchedLoop loop(idle, count, memory == nullptr && index == 0 ? watchers.profiler : nullptr,
                       meeting);
      call.run_thread(loop, index);
    });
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

void call_managers(const Instance& instance, micro::CaseMeasurement& measurement,
                   const Watchers& watchers, CallTotals& totals) {
  const auto each = static_cast<std::uint64_t>(totals.iterations / instance.threads);
  if (watchers.memory != nullptr && !measurement.has_failed()) {
    const std::uint64_t count = std::min<std::uint64_t>(each, 16);
    benchmark::MemoryManager::Result memory;
    fail_if_wrong(measurement, watch_call(instance, count, watchers, &memory));
    const std::uint64_t all = count * static_cast<std::uint64_t>(instance.threads);
    add_memory(totals.counters, memory, all);
    totals.memory_iterations = static_cast<benchmark::IterationCount>(all);
  }
  if (watchers.profiler != nullptr && !measurement.has_failed()) {
    fail_if_wrong(measurement, watch_call(instance, each, watchers, nullptr));
  }
}

using benchmark::Counter;
using micro::RateBasis;

double final_value(const Counter& counter, double seconds, double threads, double iterations) {
  const auto has = [&](Counter::Flags flag) { return (counter.flags & flag) != 0; };
  const double value = counter.value * (has(Counter::kIsIterationInvariant) ? iterations : 1) /
                       (has(Counter::kAvgIterations) ? iterations : 1) /
                       (has(Counter::kAvgThreads) ? threads : 1) /
                       (has(Counter::kIsRate) ? seconds : 1);
  return has(Counter::kInvert) ? 1 / value : value;
}

Fields describe(const std::string& name, const Counter& counter, double value) {
  const micro::GoogleCounterKeys& keys = micro::micro_kind().google.counter;
  Fields described;
  keys.name.set(described, name);
  described[keys.value] = std::isfinite(value) ? Value{value} : Value{};
  keys.flags.set(described, static_cast<std::uint32_t>(counter.flags));
  keys.one_k.set(described, counter.oneK);
  if (!std::isfinite(value)) {
    keys.non_finite.set(described, std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
  }
  return described;
}

List add_counters(Metrics& metrics, const CallTotals& totals, int threads, RateBasis uses) {
  const micro::MicroKind& keys = micro::micro_kind();
  const auto iterations = static_cast<double>(totals.iterations);
  const double time_ns =
      (uses == RateBasis::cpu ? keys.cpu_time : keys.real_time).of(metrics).value_or(0);
  // The threads run side by side, so a rate over one thread's time is that of them all.
  const double seconds = time_ns * 1e-9 * iterations / threads;
  List counters;
  for (const auto& [name, counter] : totals.counters) {
    const double value = final_value(counter, seconds, threads, iterations);
    counters.emplace_back(describe(name, counter, value));
    const bool is_throughput = name == keys.item_rate.name || name == keys.byte_rate.name;
    // A counter must not pass for one of Weir's own figures.
    const bool is_taken = metrics.number(name) || metrics.absent().find(name) != nullptr;
    metrics.set(is_taken ? micro::user_key(name) : name, value,
                is_throughput ? Better::higher : Better::neither);
  }
  return counters;
}

/// `run` is the engine's, with times and iterations for one thread. `totals` are of its last call.
void add_figures(Run& run, const Instance& instance, const CallTotals& totals) {
  const Family& family = instance.family();
  const micro::MicroKind& keys = micro::micro_kind();
  const RateBasis uses = family.described.timing.manual ? RateBasis::manual
                         : family.uses_real_time        ? RateBasis::real
                                                        : RateBasis::cpu;
  Fields details;
  keys.google.uses.set(details, uses);
  keys.google.threads.set(details, instance.threads);
  keys.google.label.set(details, totals.label);
  keys.google.skipped.set(
      details, totals.skipped == benchmark::internal::SkippedWithMessage && !totals.exception);
  if (run.status != Status::failed) {
    keys.iterations.set(run, static_cast<std::uint64_t>(totals.iterations));
    keys.google.counters.set(details, add_counters(run.metrics, totals, instance.threads, uses));
    if (totals.memory_iterations > 0) {
      keys.google.memory_iterations.set(details, totals.memory_iterations);
    }
    if (totals.complexity_n != 0) keys.google.complexity_n.set(details, totals.complexity_n);
    if (family.complexity != benchmark::oNone && totals.complexity_n <= 0) {
      run.notes.emplace_back("It has no part in the fit of Complexity(): call SetComplexityN().");
    }
  }
  keys.google_benchmark.set(run, std::move(details));
}

/// The threads run equally many iterations, so the count for one is their mean.
void add_threads_counts(Metrics& metrics, std::span<const Metrics> threads) {
  const micro::MicroKind& keys = micro::micro_kind();
  if (threads.empty()) {
    for (const auto* count : {&keys.cycles, &keys.instructions, &keys.page_faults,
                              &keys.major_faults, &keys.context_switches}) {
      count->each.set_absent(metrics, "a case with threads of its own is counted only with " +
                                          flag_name("--counters"));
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

Run measure(const Instance& instance, micro::CaseMeasurement& measurement,
            const Watchers& watchers) {
  const Family& family = instance.family();
  allow_for_threads(measurement.goal(), instance.threads);
  if (!family.described.timing.manual) measurement.context.empty_loop_ns = empty_loop_ns();

  CallTotals totals = make_calls(instance, measurement, hooks_for(instance.name().str(), watchers));
  if (!measurement.goal().is_visit) call_managers(instance, measurement, watchers, totals);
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
