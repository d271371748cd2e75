// Plan, measure, analyse.

#include "link/measure.hpp"

#include "link/all_sizes.hpp"
#include "link/analysis/latency.hpp"
#include "link/analysis/throughput.hpp"
#include "link/session/client.hpp"

namespace weir {
namespace {

/// A counted run with no rate may take any time; a second is a guess.
Seconds expected_time(const link::Plan& plan) {
  const link::Flow& flow = plan.flows.front();
  const Seconds counted{flow.count && flow.rate ? static_cast<double>(*flow.count) / *flow.rate
                                                : 1};
  return flow.warmup + flow.seconds.value_or(counted);
}

std::uint64_t sample_room(const LatencyOptions& options) {
  if (options.keep_samples && options.count > link::max_samples) {
    throw InputError("at most " + format_count(link::max_samples) + " samples can be listed");
  }
  if (options.count) return *options.count <= link::max_samples ? *options.count : 0;
  return options.keep_samples ? link::max_samples : 0;
}

link::Record record_throughput(const LinkOptions& options, const Watch& watch,
                               const link::ConcurrentRuns* others = nullptr) {
  const auto plan = [&](const link::Path& path) { return link::plan_throughput(options, path); };
  return link::run_client(options, plan, watch, 0, others);
}

std::vector<Run> throughput_runs(const link::Record& record) {
  std::vector<Run> runs;
  for (std::size_t flow = 0; flow < record.plan.flows.size(); ++flow) {
    runs.push_back(link::analyse_throughput(record, flow));
  }
  return runs;
}

link::Record record_latency(const LatencyOptions& options, const Watch& watch,
                            const link::ConcurrentRuns* others = nullptr) {
  const auto plan = [&](const link::Path& path) { return link::plan_latency(options, path); };
  return link::run_client(options, plan, watch, sample_room(options), others);
}

std::vector<Run> latency_runs(const link::Record& record, const LatencyOptions& options) {
  std::vector<Run> runs;
  runs.push_back(link::analyse_latency(
      record, {Clock::get().ticks_per_second(), options.report_ticks, options.keep_samples}));
  return runs;
}

LatencyOptions with_link(LatencyOptions options, const LinkOptions& link) {
  static_cast<LinkOptions&>(options) = link;
  return options;
}

}  // namespace

Seconds check_throughput(const LinkOptions& options) {
  Seconds time{};
  for (const LinkOptions& one : link::at_each_size(options)) {
    time += expected_time(link::plan_throughput(one, link::assumed_path(one)));
  }
  return time;
}

Seconds check_latency(const LatencyOptions& options) {
  sample_room(options);
  Seconds time{};
  for (const LinkOptions& one : link::at_each_size(options)) {
    time += expected_time(link::plan_latency(with_link(options, one), link::assumed_path(one)));
  }
  return time;
}

Result measure_throughput(const LinkOptions& options, const Watch& watch) {
  return link::measure_each_size(link::throughput_kind(), options, watch,
                                 [&](const LinkOptions& one) {
                                   const link::Record record = record_throughput(one, watch);
                                   return link::make_result(record, throughput_runs(record));
                                 });
}

Result measure_latency(const LatencyOptions& options, const Watch& watch) {
  return link::measure_each_size(link::latency_kind(), options, watch, [&](const LinkOptions& one) {
    const link::Record record = record_latency(with_link(options, one), watch);
    return link::make_result(record, latency_runs(record, options));
  });
}

std::vector<Run> link::concurrent_throughput(const LinkOptions& options, const Watch& watch,
                                             const ConcurrentRuns& others) {
  return throughput_runs(record_throughput(options, watch, &others));
}

std::vector<Run> link::concurrent_latency(const LatencyOptions& options, const Watch& watch,
                                          const ConcurrentRuns& others) {
  return latency_runs(record_latency(options, watch, &others), options);
}

}  // namespace weir
