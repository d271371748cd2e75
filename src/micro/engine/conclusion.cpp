#include "micro/engine/conclusion.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include <weir/units.hpp>

namespace weir::micro {
namespace {

constexpr std::size_t most_stored_samples = 512;

std::string time_text(double ns) { return to_string(Seconds{ns * 1e-9}); }

std::string_view name_of(Ending ending) {
  switch (ending) {
    case Ending::precision:
      return "precision";
    case Ending::time_limit:
      return "time_limit";
    case Ending::min_time:
      return "min_time";
    case Ending::iterations:
      return "iterations";
    case Ending::costly_setup:
      return "costly_setup";
    case Ending::one_batch:
      return "one_batch";
  }
  return "";
}

void add_interval(Run& run, const TimeEstimate& estimate, double time) {
  if (!estimate.margin_ns) {
    run.metrics.set_absent("real_time_low_ns", "there were too few samples");
    return run.metrics.set_absent("real_time_high_ns", "there were too few samples");
  }
  const double margin = *estimate.margin_ns + doubt_ns(estimate);
  run.metrics.set("real_time_low_ns", std::max(estimate.kept.time() - margin, 0.0));
  run.metrics.set("real_time_high_ns", std::max(estimate.kept.time() + margin, time));
}

void add_samples(Run& run, std::span<const Sample> samples) {
  std::vector<double>& times = run.samples["real_time_ns"];
  for (const Sample& sample : join(samples, (samples.size() - 1) / most_stored_samples + 1)) {
    times.push_back(std::round(sample.time() * 1e5) / 1e5);
  }
}

void note_ending(Run& run, const Goal& goal, Ending ending) {
  const std::string precision = fmt::format("±{:g}%", 100 * goal.precision);
  if (ending == Ending::costly_setup) {
    run.notes.push_back(fmt::format(
        "The interval is not within {}: the code around the loop is too slow to run a third time.",
        precision));
  } else if (ending == Ending::one_batch) {
    run.notes.emplace_back("There is no interval: it times all its iterations as one batch.");
  } else if (ending == Ending::time_limit && goal.min_time) {
    run.notes.push_back(fmt::format("It ended after {} by the wall clock, short of its min_time.",
                                    to_string(wall_limit(goal))));
  } else if (ending == Ending::time_limit) {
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
        time_text(humps->low_ns), time_text(humps->high_ns), 100 * humps->high_share));
  }
  if (estimate.drift != 0) {
    run.notes.push_back(
        fmt::format("It drifted: the last third of the run was {:.1f}% {} than the first.",
                    100 * std::abs(estimate.drift), estimate.drift > 0 ? "slower" : "faster"));
  }
  run.details["two_humps"] = humps.has_value();
  run.details["drifted"] = estimate.drift != 0;
}

}  // namespace

void conclude(Run& run, const Goal& goal, const Sampler& sampler, const Context& context) {
  const TimeEstimate estimate = estimate_time(sampler.samples());
  const Sample& kept = estimate.kept;
  const double doubt = doubt_ns(estimate);
  // A body that vanishes in the clock's cost is given as the least that could have been told apart.
  const bool resolved = kept.time() > doubt;
  const double time = resolved ? kept.time() : doubt;

  Metrics& metrics = run.metrics;
  metrics.set("iterations", sampler.iterations());
  metrics.set("real_time_ns", time, Better::lower);
  add_interval(run, estimate, time);
  metrics.set("cpu_time_ns", std::max(kept.each(kept.cpu_ns), resolved ? 0 : doubt), Better::lower);
  metrics.set("seconds", kept.wall_ns * 1e-9);
  metrics.set("real_time_with_outliers_ns", std::max(estimate.mean_of_all_ns, time));
  if (context.empty_loop_ns) metrics.set("empty_loop_ns", *context.empty_loop_ns);
  if (context.items) metrics.set("items_per_second", *context.items / time * 1e9, Better::higher);
  if (context.bytes) metrics.set("bytes_per_second", *context.bytes / time * 1e9, Better::higher);
  add_samples(run, sampler.samples());
  run.details["stopped_by"] = name_of(context.ending);
  run.details["interval_covers"] = "this process";

  check_quota(run, kept, context);
  note_ending(run, goal, context.ending);
  if (sampler.samples().front().disturbed) {
    run.notes.emplace_back("Its only sample was also counted, which may have slowed it a little.");
  }
  if (!resolved) {
    run.notes.push_back(
        fmt::format("The body is too short to resolve between clock readings: all that is known is "
                    "that it takes under about {}.",
                    time_text(2 * doubt)));
    return;
  }
  // Alignment alone can double an empty loop's time.
  if (context.empty_loop_ns && time <= 2.1 * *context.empty_loop_ns) {
    run.notes.emplace_back(
        "It costs no more than an empty loop can; the compiler may have removed the work.");
  } else if (1.25 * doubt > goal.precision * time) {
    run.notes.push_back(
        fmt::format("The clock readings around it cost {} an iteration. That was taken out, and "
                    "widens the interval.",
                    time_text(kept.each(kept.overhead_ns))));
  }
  note_shape(run, estimate, sampler.samples());
  if (context.abandoned_ns.empty()) return;
  const auto [least, most] = std::ranges::minmax(context.abandoned_ns);
  run.notes.push_back(fmt::format(
      "Its time wandered, and the figure is from a steadier stretch; earlier ones read {}.",
      least == most ? time_text(least) : time_text(least) + " to " + time_text(most)));
}

}  // namespace weir::micro
