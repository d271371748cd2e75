#include "micro/engine/conclusion.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <weir/units.hpp>

namespace weir::micro {
namespace {

constexpr std::size_t most_stored_samples = 512;
/// Alignment alone can double an empty loop's time.
constexpr double like_empty_loop = 2.1;

std::string nanoseconds_text(double ns) { return to_string(Seconds{ns * 1e-9}); }

void add_interval(Run& run, const TimeEstimate& estimate, double time) {
  const MicroKind& keys = micro_kind();
  if (!estimate.margin_ns) {
    keys.real_time_low.set_absent(run, "there were too few samples");
    return keys.real_time_high.set_absent(run, "there were too few samples");
  }
  const double margin = *estimate.margin_ns + doubt_ns(estimate);
  keys.real_time_low.set(run, Nanoseconds{std::max(estimate.kept.time() - margin, 0.0)});
  keys.real_time_high.set(run, Nanoseconds{std::max(estimate.kept.time() + margin, time)});
}

void add_samples(Run& run, std::span<const Sample> samples) {
  std::vector<double>& times = run.samples[micro_kind().real_time];
  for (const Sample& sample : join(samples, (samples.size() - 1) / most_stored_samples + 1)) {
    times.push_back(std::round(sample.time() * 1e5) / 1e5);
  }
}

void note_ending(Run& run, const Goal& goal, StopReason ending) {
  const std::string precision = fmt::format("±{:g}%", 100 * goal.precision);
  if (ending == StopReason::costly_setup) {
    run.notes.push_back(fmt::format(
        "The interval is not within {}: the code around the loop is too slow to run a third time.",
        precision));
  } else if (ending == StopReason::one_batch) {
    run.notes.emplace_back("There is no interval: it times all its iterations as one batch.");
  } else if (ending == StopReason::time_limit && goal.min_time) {
    run.notes.push_back(fmt::format("It ended after {} by the wall clock, short of its min_time.",
                                    to_string(wall_limit(goal))));
  } else if (ending == StopReason::time_limit) {
    run.notes.push_back(
        fmt::format("The time limit of {} ended it before the interval was within {}.",
                    to_string(goal.time_limit), precision));
  }
}

/// Pauses do no harm if they fell into samples that were left out.
void check_quota(Run& run, const Sample& kept, const Context& context) {
  const double off_core_ns = kept.real_ns - (context.process_cpu ? 0 : kept.cpu_ns);
  const double paused_ns = std::min(context.paused.count() * 1e9, off_core_ns);
  if (paused_ns <= std::max(interrupt_allowance * kept.real_ns, 0.0)) return;
  invalidate(run, fmt::format("The {} was used up, and the real time and the rates include the "
                              "pauses; the CPU time does not.",
                              context.quota));
}

void note_shape(Run& run, const TimeEstimate& estimate, std::span<const Sample> samples) {
  if (estimate.crowded && run.status == Status::valid) {
    run.notes.emplace_back(
        "Other threads kept taking its core, and the real time includes that; the CPU time does "
        "not.");
  }
  const std::optional<Humps> humps = find_humps(samples);
  if (humps) {
    run.notes.push_back(fmt::format(
        "The samples have two humps, at {} and {} ({:.0f}% of them); the figure is their mean.",
        nanoseconds_text(humps->low_ns), nanoseconds_text(humps->high_ns),
        100 * humps->high_share));
  }
  if (estimate.drift != 0) {
    run.notes.push_back(
        fmt::format("It drifted: the last third of the run was {:.1f}% {} than the first.",
                    100 * std::abs(estimate.drift), estimate.drift > 0 ? "slower" : "faster"));
  }
  micro_kind().two_humps.set(run, humps.has_value());
  micro_kind().drifted.set(run, estimate.drift != 0);
}

}  // namespace

void conclude(Run& run, const Goal& goal, const Sampler& sampler, const Context& context) {
  const TimeEstimate estimate = estimate_time(sampler.samples());
  const Sample& kept = estimate.kept;
  const double doubt = doubt_ns(estimate);
  // A body that vanishes in the clock's cost is given as the least that could have been told apart.
  const bool resolved = kept.time() > doubt;
  const double time = resolved ? kept.time() : doubt;

  const MicroKind& keys = micro_kind();
  keys.iterations.set(run, sampler.iterations());
  keys.real_time.set(run, Nanoseconds{time});
  add_interval(run, estimate, time);
  keys.cpu_time.set(run, Nanoseconds{std::max(kept.each(kept.cpu_ns), resolved ? 0 : doubt)});
  keys.seconds.set(run, Nanoseconds{kept.wall_ns});
  keys.with_outliers.set(run, Nanoseconds{std::max(estimate.mean_of_all_ns, time)});
  if (context.empty_loop_ns) keys.empty_loop.set(run, Nanoseconds{*context.empty_loop_ns});
  if (context.items) keys.item_rate.set(run, *context.items / time * 1e9);
  if (context.bytes) keys.byte_rate.set(run, *context.bytes / time * 1e9);
  add_samples(run, sampler.samples());
  keys.stopped_by.set(run, context.ending);
  keys.interval_covers.set(run, "this process");

  check_quota(run, kept, context);
  note_ending(run, goal, context.ending);
  if (sampler.samples().front().disturbed) {
    run.notes.emplace_back("Its only sample was also counted, which may have slowed it a little.");
  }
  if (!resolved) {
    run.notes.push_back(
        fmt::format("The body is too short to resolve between clock readings: all that is known is "
                    "that it takes under about {}.",
                    nanoseconds_text(2 * doubt)));
    return;
  }
  if (context.empty_loop_ns && time <= like_empty_loop * *context.empty_loop_ns) {
    run.notes.emplace_back(
        "It costs no more than an empty loop can; the compiler may have removed the work.");
  } else if (1.25 * doubt > goal.precision * time) {
    run.notes.push_back(
        fmt::format("The clock readings around it cost {} an iteration. That was taken out, and "
                    "widens the interval.",
                    nanoseconds_text(kept.each(kept.overhead_ns))));
  }
  note_shape(run, estimate, sampler.samples());
  if (context.abandoned_ns.empty()) return;
  const auto [least, most] = std::ranges::minmax(context.abandoned_ns);
  run.notes.push_back(fmt::format(
      "Its time wandered, and the figure is from a steadier stretch; earlier ones read {}.",
      least == most ? nanoseconds_text(least)
                    : nanoseconds_text(least) + " to " + nanoseconds_text(most)));
}

}  // namespace weir::micro
