// Plan, measure, analyse.

#include <weir/link.hpp>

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

}  // namespace

Seconds check_throughput(const LinkOptions& options) {
  return expected_time(link::plan_throughput(options, link::assumed_path(options)));
}

Seconds check_latency(const LatencyOptions& options) {
  sample_room(options);
  return expected_time(link::plan_latency(options, link::assumed_path(options)));
}

Result measure_throughput(const LinkOptions& options, const Watch& watch) {
  const auto plan = [&](const link::Path& path) { return link::plan_throughput(options, path); };
  const link::Record record = link::run_client(options, plan, watch);
  std::vector<Run> runs;
  for (std::size_t flow = 0; flow < record.plan.flows.size(); ++flow) {
    runs.push_back(link::analyse_throughput(record, flow));
  }
  return link::make_result(record, std::move(runs));
}

Result measure_latency(const LatencyOptions& options, const Watch& watch) {
  const auto plan = [&](const link::Path& path) { return link::plan_latency(options, path); };
  const link::Record record = link::run_client(options, plan, watch, sample_room(options));
  std::vector<Run> runs;
  runs.push_back(link::analyse_latency(
      record, {Clock::get().ticks_per_second(), options.report_ticks, options.keep_samples}));
  return link::make_result(record, std::move(runs));
}

}  // namespace weir
