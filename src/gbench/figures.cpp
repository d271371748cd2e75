#include "gbench/figures.hpp"

#include <cmath>

#include "micro/kind/keys.hpp"

namespace weir::gbench {
namespace {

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

List add_counters(Metrics& metrics, const Totals& totals, int threads, RateBasis uses) {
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
    metrics.set(is_taken ? "user_" + name : name, value,
                is_throughput ? Better::higher : Better::neither);
  }
  return counters;
}

}  // namespace

void add_figures(Run& run, const Instance& instance, const Totals& totals) {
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
    if (totals.complexity_n != 0) keys.google.complexity_n.set(details, totals.complexity_n);
    if (family.complexity != benchmark::oNone && totals.complexity_n <= 0) {
      run.notes.emplace_back("It has no part in the fit of Complexity(): call SetComplexityN().");
    }
  }
  keys.google_benchmark.set(run, std::move(details));
}

}  // namespace weir::gbench
