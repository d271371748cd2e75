#include "pipeline/analysis/analyse.hpp"

#include <algorithm>
#include <string>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "pipeline/analysis/findings.hpp"

namespace weir::pipeline {
namespace {

/// A standstill at the end is noted from this share of the steady part, and this many items' time.
constexpr double notable_standstill = 0.25;
constexpr double standstill_in_items = 5;
/// One item more or less moves a rate by 5% or more, with fewer than these.
constexpr double least_sure_items = 20;

void note_drops(const Study& study, Run& run) {
  const auto& channels = study.whole.channels;
  const auto worst = std::ranges::max_element(channels, {}, &ChannelUsage::drops);
  if (worst == channels.end() || !(worst->drops > 0.0)) return;
  run.notes.push_back(
      fmt::format("\"{}\" dropped {} items.",
                  study.shape.channel_names[static_cast<std::size_t>(worst - channels.begin())],
                  format_count(static_cast<std::uint64_t>(worst->drops.value_or(0)))));
}

void note_standstill(const Study& study, Run& run) {
  double still = 0;
  for (std::size_t window = study.steady_range.last; window > study.steady_range.first; --window) {
    const PipelineUsage& used = study.windows[window - 1];
    if (std::ranges::any_of(study.shape.order, [&](std::size_t stage) {
          return volume(study.shape, used, stage) > 0;
        })) {
      break;
    }
    still += used.seconds;
  }
  const double items = delivery(study.shape, study.whole).items.value_or(0);
  if (items > 0 && still > notable_standstill * study.steady.seconds &&
      still > standstill_in_items * (study.whole.seconds - still) / items) {
    run.notes.push_back(
        fmt::format("No stage finished an item in the last {}, which the rates include.",
                    to_string(Seconds{still})));
  }
}

void note_start_up(const Study& study, Run& run) {
  if (study.steady.start < 0.5 * study.whole.seconds) return;
  run.notes.push_back(fmt::format("The first {} is start-up, which the rates and gains leave out.",
                                  to_string(Seconds{study.steady.start})));
}

void note_evidence(const Study& study, const GainForecast& forecast, Run& run) {
  if (forecast.evidence == RankedBy::pressure) {
    run.notes.emplace_back(
        forecast.what_ifs.empty()
            ? "Some stages have no times, so they are ranked by pressure, and no gain is predicted."
            : "Working times are missing or may include blocked pushes, so stages are ranked by "
              "pressure and CPU time. A blocked stage may be slower than its CPU time shows, and "
              "the gains then smaller.");
  }
  if (const Amount items = delivery(study.shape, study.whole).items;
      items && *items < least_sure_items) {
    run.notes.push_back(
        *items == 0
            ? "No item came out."
            : fmt::format("Only {:.0f} items came out; a longer run gives surer figures.", *items));
  }
}

}  // namespace

Run analyse(const Recording& recording) {
  const Study study{recording};
  const Loads steady = loads(study, study.steady);
  const std::vector<TimeSlice> slices = timeline(study);
  Run run{.kind = std::string{pipeline_kind().name},
          .name = recording.name,
          .notes = recording.notes,
          .parameters = recording.parameters};
  GainForecast outlook;
  const auto has_evidence = [&](std::size_t stage) {
    return !steady.stages[stage].untimed || steady.stages[stage].pressure;
  };
  if (study.steady.seconds <= 0) {
    invalidate(run, "The pipeline was not watched for any time; that takes two readings.");
  } else if (study.shape.order.empty()) {
    invalidate(run, "No stage saw an item, so there is no bottleneck to find.");
  } else if (std::ranges::none_of(study.shape.order, has_evidence)) {
    invalidate(run,
               "Neither the stages' times nor the queues' fills and capacities are known, so "
               "no stage can be ranked.");
  } else {
    outlook = forecast(study, steady);
    pipeline_kind().verdict.set(run, verdict(study, steady, outlook, bottleneck_periods(slices)));
    note_start_up(study, run);
    note_standstill(study, run);
    note_drops(study, run);
    note_evidence(study, outlook, run);
  }
  store_figures(run, study, steady, outlook, slices);
  return run;
}

void withdraw_verdict(Run& run, std::string reason) {
  const PipelineKind& keys = pipeline_kind();
  run.details.erase(keys.verdict);
  run.details.erase(keys.what_ifs);
  run.details.erase(keys.timeline);
  run.notes.clear();
  invalidate(run, std::move(reason));
}

}  // namespace weir::pipeline
