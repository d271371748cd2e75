#include "micro/kind/rates.hpp"

#include "micro/kind/keys.hpp"

namespace weir::micro {
namespace {

void scale_metric(Metrics& metrics, const std::string& key, double factor) {
  const std::optional<double> value = metrics.number(key);
  const Better* better = metrics.better().find(key);
  if (value) metrics.set(key, *value * factor, better != nullptr ? *better : Better::neither);
}

/// `speed` is how many times faster the time has become that the rates are taken over.
void scale_google_rates(Run& run, Fields details, double speed) {
  const MicroKind& keys = micro_kind();
  const GoogleCounterKeys& counter = keys.google.counter;
  List counters = Node{details}[keys.google.counters].list();
  for (Value& stored : counters) {
    Fields fields = Node{stored}.fields();
    const std::int64_t flags = counter.flags.in(fields).value_or(0);
    const std::optional<double> value = counter.value.in(fields);
    if (!value || (flags & GoogleCounterKeys::is_rate) == 0) continue;
    const double factor = (flags & GoogleCounterKeys::is_inverted) != 0 ? 1 / speed : speed;
    const std::string name{counter.name.in(fields)};
    scale_metric(run.metrics, run.metrics.number(name) == value ? name : user_key(name), factor);
    counter.value.set(fields, *value * factor);
    stored = std::move(fields);
  }
  keys.google.counters.set(details, std::move(counters));
  keys.google_benchmark.set(run, std::move(details));
}

}  // namespace

void restate_times(Run& run, double real_ns, double cpu_ns) {
  const MicroKind& keys = micro_kind();
  const Node google = keys.google_benchmark.of(run);
  const std::optional<RateBasis> basis = keys.google.uses.in(google);
  const double speed = basis == RateBasis::cpu ? keys.cpu_time.of(run).value_or(0) / cpu_ns
                                               : keys.real_time.of(run).value_or(0) / real_ns;
  keys.real_time.set(run, Nanoseconds{real_ns});
  keys.cpu_time.set(run, Nanoseconds{cpu_ns});
  if (!(speed > 0)) return;
  if (basis) return scale_google_rates(run, google.fields(), speed);
  for (const auto* rate : {&keys.item_rate, &keys.byte_rate}) {
    scale_metric(run.metrics, rate->name, speed);
  }
}

}  // namespace weir::micro
