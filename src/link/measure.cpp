// Plan, measure, analyse.

#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include "core/require.hpp"
#include "link/analysis/analysis.hpp"
#include "link/kind/keys.hpp"
#include "link/session/client.hpp"

namespace weir {
namespace link {
namespace {

/// The options of each measurement: `options` themselves, unless they ask for all sizes.
template <class Options>
std::vector<Options> at_each_size(const Options& options) {
  if (!options.all_sizes) return {options};
  require(!options.size && !options.frame_size, "give a size or --all, not both");
  const TransportTraits& traits = find_transport(options.transport).traits();
  // Frames are never fragmented.
  const std::uint64_t most = traits.frames ? usual_size(options, {}) : traits.max_size;
  Options one = options;
  one.all_sizes = false;
  if (!one.count && !one.seconds) one.seconds = Seconds{1};
  std::vector<Options> all;
  for (std::uint64_t size = 2; size <= std::min<std::uint64_t>(8 << 20, most); size *= 2) {
    one.size = size;
    if (size >= traits.min_size()) all.push_back(one);
  }
  return all;
}

/// If a later size fails, a failed run says why, and is the last.
template <class Options>
Result measure_each_size(const LinkKind& kind, const Options& options, const Watch& watch,
                         Result (*measure)(const Options&, const Watch&, const ConcurrentRuns*)) {
  const std::vector<Options> all = at_each_size(options);
  Result result = measure(all.front(), watch, nullptr);
  for (const Options& one : std::span{all}.subspan(1)) {
    const std::uint64_t size = one.size.value_or(0);
    try {
      if (watch.interrupt != nullptr && *watch.interrupt) throw MeasureError("it was interrupted");
      if (watch.on_step) watch.on_step("next: " + format_size(size));
      std::ranges::move(measure(one, watch, nullptr).runs, std::back_inserter(result.runs));
    } catch (const std::runtime_error& error) {
      const std::string_view transport = find_transport(one.transport).name();
      Run& run = result.runs.emplace_back(
          Run{.kind = std::string{kind.name},
              .name = fmt::format("{}/size:{}", transport, size),
              .status = Status::failed,
              .notes = {fmt::format("The sizes end here: {}.", error.what())}});
      kind.transport.set(run, std::string{transport});
      kind.size.set(run, size);
      break;
    }
  }
  return result;
}

/// A counted run with no rate may take any time; a second is a guess.
template <class Options>
Seconds expected_time(const Options& options, Plan (*plan)(const Options&, const Path&)) {
  Seconds time{};
  for (const Options& one : at_each_size(options)) {
    const Flow flow = plan(one, assumed_path(one)).flows.front();
    const Seconds counted{flow.count && flow.rate ? static_cast<double>(*flow.count) / *flow.rate
                                                  : 1};
    time += flow.warmup + flow.seconds.value_or(counted);
  }
  return time;
}

std::uint64_t sample_room(const LatencyOptions& options) {
  if (options.keep_samples && options.count > max_samples) {
    throw InputError("at most " + format_count(max_samples) + " samples can be listed");
  }
  if (options.count) return *options.count <= max_samples ? *options.count : 0;
  return options.keep_samples ? max_samples : 0;
}

Result throughput_at_one_size(const LinkOptions& options, const Watch& watch,
                              const ConcurrentRuns* others) {
  const auto plan = [&](const Path& path) { return plan_throughput(options, path); };
  const Record record = run_client(options, plan, watch, 0, others);
  std::vector<Run> runs;
  for (std::size_t flow = 0; flow < record.plan.flows.size(); ++flow) {
    runs.push_back(analyse_throughput(record, flow));
  }
  return others != nullptr ? Result{{}, std::move(runs)} : make_result(record, std::move(runs));
}

Result latency_at_one_size(const LatencyOptions& options, const Watch& watch,
                           const ConcurrentRuns* others) {
  const auto plan = [&](const Path& path) { return plan_latency(options, path); };
  const Record record = run_client(options, plan, watch, sample_room(options), others);
  std::vector<Run> runs;
  runs.push_back(analyse_latency(
      record, {Clock::get().ticks_per_second(), options.report_ticks, options.keep_samples}));
  for (std::size_t load = 1; options.load_runs && load < record.plan.flows.size(); ++load) {
    runs.push_back(analyse_throughput(record, load));
  }
  return others != nullptr ? Result{{}, std::move(runs)} : make_result(record, std::move(runs));
}

}  // namespace

std::vector<Run> concurrent_throughput(const LinkOptions& options, const Watch& watch,
                                       const ConcurrentRuns& others) {
  return throughput_at_one_size(options, watch, &others).runs;
}

std::vector<Run> concurrent_latency(const LatencyOptions& options, const Watch& watch,
                                    const ConcurrentRuns& others) {
  return latency_at_one_size(options, watch, &others).runs;
}

}  // namespace link

Seconds check_throughput(const LinkOptions& options) {
  return link::expected_time(options, link::plan_throughput);
}

Seconds check_latency(const LatencyOptions& options) {
  link::sample_room(options);
  return link::expected_time(options, link::plan_latency);
}

Result measure_throughput(const LinkOptions& options, const Watch& watch) {
  return link::measure_each_size(link::throughput_kind(), options, watch,
                                 link::throughput_at_one_size);
}

Result measure_latency(const LatencyOptions& options, const Watch& watch) {
  return link::measure_each_size(link::latency_kind(), options, watch, link::latency_at_one_size);
}

}  // namespace weir
