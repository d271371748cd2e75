// Plan, measure, analyse.

#include <weir/link.hpp>

#include <unistd.h>

#include <weir/environment.hpp>

#include "link/analysis/latency.hpp"
#include "link/analysis/throughput.hpp"
#include "link/session/client.hpp"

namespace weir {
namespace {

Result make_result(const link::Record& record, std::vector<Run> runs) {
  Result result{environment(), std::move(runs)};
  result.environment["server"] = record.server_environment;
  for (Run& run : result.runs) run.process_id = getpid();
  return result;
}

std::uint64_t sample_room(const LatencyOptions& options) {
  if (options.keep_samples && options.count > link::max_samples) {
    throw InputError("at most " + format_count(link::max_samples) + " samples can be listed");
  }
  if (options.count) return *options.count <= link::max_samples ? *options.count : 0;
  return options.keep_samples ? link::max_samples : 0;
}

}  // namespace

Result measure_throughput(const LinkOptions& options, const Watch& watch) {
  const auto plan = [&](const link::Path& path) { return link::plan_throughput(options, path); };
  const link::Record record = link::run_client(options, plan, watch);
  std::vector<Run> runs;
  for (std::size_t flow = 0; flow < record.plan.flows.size(); ++flow) {
    runs.push_back(link::analyse_throughput(record, flow));
  }
  return make_result(record, std::move(runs));
}

Result measure_latency(const LatencyOptions& options, const Watch& watch) {
  const auto plan = [&](const link::Path& path) { return link::plan_latency(options, path); };
  const link::Record record = link::run_client(options, plan, watch, sample_room(options));
  std::vector<Run> runs;
  runs.push_back(link::analyse_latency(
      record, {Clock::get().ticks_per_second(), options.report_ticks, options.keep_samples}));
  return make_result(record, std::move(runs));
}

}  // namespace weir
