#include "gbench/figures.hpp"

#include <cmath>

namespace weir::gbench {
namespace {

using benchmark::Counter;

double final_value(const Counter& counter, double seconds, double threads, double iterations) {
  const auto has = [&](Counter::Flags flag) { return (counter.flags & flag) != 0; };
  const double value = counter.value * (has(Counter::kIsIterationInvariant) ? iterations : 1) /
                       (has(Counter::kAvgIterations) ? iterations : 1) /
                       (has(Counter::kAvgThreads) ? threads : 1) /
                       (has(Counter::kIsRate) ? seconds : 1);
  return has(Counter::kInvert) ? 1 / value : value;
}

Fields describe(const std::string& name, const Counter& counter, double value) {
  Fields described{{"name", name},
                   {"value", std::isfinite(value) ? Value{value} : Value{}},
                   {"flags", static_cast<std::uint32_t>(counter.flags)},
                   {"one_k", static_cast<int>(counter.oneK)}};
  if (!std::isfinite(value)) {
    described["non_finite"] = std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
  }
  return described;
}

List add_counters(Metrics& metrics, const Totals& totals, int threads, bool uses_cpu_time) {
  const auto iterations = static_cast<double>(totals.iterations);
  const double time_ns = metrics.number(uses_cpu_time ? "cpu_time_ns" : "real_time_ns").value_or(0);
  // The threads run side by side, so a rate over one thread's time is that of them all.
  const double seconds = time_ns * 1e-9 * iterations / threads;
  List counters;
  for (const auto& [name, counter] : totals.counters) {
    const double value = final_value(counter, seconds, threads, iterations);
    counters.emplace_back(describe(name, counter, value));
    const bool is_throughput = name == "items_per_second" || name == "bytes_per_second";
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
  const std::string_view uses = family.described.timing.manual ? "manual"
                                : family.uses_real_time        ? "real"
                                                               : "cpu";
  Fields details{
      {"uses", uses},
      {"threads", instance.threads},
      {"label", totals.label},
      {"skipped", totals.skipped == benchmark::internal::SkippedWithMessage && !totals.exception}};
  if (run.status != Status::failed) {
    run.metrics.set("iterations", totals.iterations);
    details["counters"] = add_counters(run.metrics, totals, instance.threads, uses == "cpu");
    if (totals.complexity_n != 0) details["complexity_n"] = totals.complexity_n;
    if (family.complexity != benchmark::oNone && totals.complexity_n <= 0) {
      run.notes.emplace_back("It has no part in the fit of Complexity(): call SetComplexityN().");
    }
  }
  run.details[details_key] = std::move(details);
}

}  // namespace weir::gbench
