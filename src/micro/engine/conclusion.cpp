#include "micro/engine/conclusion.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "micro/engine/estimate.hpp"

namespace weir::micro {
namespace {

constexpr std::size_t most_stored_samples = 512;
/// Alignment alone can double an empty loop's time.
constexpr double like_empty_loop = 2.1;
/// Of the real time. Interrupts alone can come to this.
constexpr double harmless_absence = 0.03;
/// Of the real time: other programs had the core long enough to have had its caches too.
constexpr double much_lost = 0.1;

std::string nanoseconds_text(double ns) { return to_string(Seconds{ns * 1e-9}); }

void add_samples(Run& run, std::span<const Sample> samples) {
  std::vector<double>& times = run.samples[micro_kind().real_time];
  for (const Sample& sample : join(samples, (samples.size() - 1) / most_stored_samples + 1)) {
    times.push_back(std::round(sample.time() * 1e5) / 1e5);
  }
}

/// Pauses do no harm as far as they were left out.
void check_quota(Run& run, const Sample& kept, const Context& context) {
  const double off_core_ns = kept.real_ns - (context.process_cpu ? 0 : kept.cpu_ns);
  const double paused_ns = std::min(context.paused.count() * 1e9, off_core_ns);
  if (paused_ns <= std::max(harmless_absence * kept.real_ns, 0.0)) return;
  invalidate(run, fmt::format("The {} was used up, and the real time and the rates include the "
                              "pauses; the CPU time does not.",
                              context.quota));
}

void note_company(Run& run, std::span<const Sample> samples) {
  double kept_off_ns = 0;
  for (const Sample& sample : samples) {
    if (sample.preempted) kept_off_ns += sample.real_ns - sample.cpu_ns;
  }
  const Sample total = sum(samples);
  if (kept_off_ns > harmless_absence * total.real_ns) {
    run.notes.emplace_back(
        "Other threads kept taking its core. They may be its own, so the real time includes that; "
        "the CPU time does not.");
  } else if (total.lost_ns > much_lost * total.real_ns) {
    run.notes.push_back(fmt::format(
        "It was kept off its core for {:.0f}% of the time. That is left out, but not what it does "
        "to the caches.",
        100 * total.lost_ns / (total.real_ns + total.lost_ns)));
  }
}

void note_shape(Run& run, std::span<const Sample> samples) {
  const std::optional<Humps> humps = find_humps(samples);
  if (humps) {
    run.notes.push_back(fmt::format(
        "The samples have two humps, at {} and {} ({:.0f}% of them); the figure is their mean.",
        nanoseconds_text(humps->low_ns), nanoseconds_text(humps->high_ns),
        100 * humps->high_share));
  }
  const double drift = drift_of(samples);
  if (drift != 0) {
    run.notes.push_back(
        fmt::format("It drifted: the last third of the run was {:.1f}% {} than the first.",
                    100 * std::abs(drift), drift > 0 ? "slower" : "faster"));
  }
  micro_kind().two_humps.set(run, humps.has_value());
  micro_kind().drifted.set(run, drift != 0);
}

}  // namespace

void conclude(Run& run, const Goal& goal, const Sampler& sampler, const Context& context) {
  const Sample& kept = sampler.counted();
  const double doubt = doubt_ns(kept);
  // A body that vanishes in the clock's cost is given as the least that could have been told apart.
  const bool resolved = kept.time() > doubt;
  const double time = resolved ? kept.time() : doubt;

  const MicroKind& keys = micro_kind();
  keys.iterations.set(run, sampler.iterations());
  keys.real_time.set(run, Nanoseconds{time});
  if (const std::optional<double> margin = margin_ns(sampler.samples())) {
    set_interval(run, time, *margin + doubt, goal.mood());
  } else {
    keys.real_time_low.set_absent(run, "there were too few samples");
    keys.real_time_high.set_absent(run, "there were too few samples");
  }
  keys.cpu_time.set(run, Nanoseconds{std::max(kept.each(kept.cpu_ns), resolved ? 0 : doubt)});
  keys.seconds.set(run, Nanoseconds{kept.wall_ns});
  keys.watched.set(run, sampler.watched_time());
  keys.with_outliers.set(run, Nanoseconds{time + kept.each(kept.lost_ns)});
  if (context.empty_loop_ns) keys.empty_loop.set(run, Nanoseconds{*context.empty_loop_ns});
  if (context.items) keys.item_rate.set(run, *context.items / time * 1e9);
  if (context.bytes) keys.byte_rate.set(run, *context.bytes / time * 1e9);
  add_samples(run, sampler.samples());
  keys.stopped_by.set(run, context.ending);
  keys.interval_covers.set(run, "this process");
  keys.processes.set(run, 1);

  check_quota(run, kept, context);
  if (sampler.samples().size() == 1 && sampler.samples().front().disturbed) {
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
  } else if (1.25 * doubt > goal.wanted_precision() * time && keys.real_time_low.of(run)) {
    run.notes.push_back(
        fmt::format("The clock readings around it cost {} an iteration. That was taken out, and "
                    "widens the interval.",
                    nanoseconds_text(kept.each(kept.overhead_ns))));
  }
  if (run.status == Status::valid) note_company(run, sampler.samples());
  note_shape(run, sampler.samples());
}

void set_interval(Run& run, double time_ns, double margin_ns, double mood) {
  margin_ns = std::hypot(margin_ns, mood * time_ns);
  micro_kind().real_time_low.set(run, Nanoseconds{std::max(time_ns - margin_ns, 0.0)});
  micro_kind().real_time_high.set(run, Nanoseconds{time_ns + margin_ns});
}

void note_ending(Run& run, const Goal& goal) {
  const std::optional<StopReason> ending = micro_kind().stopped_by.of(run);
  const std::string precision = fmt::format("±{:g}%", 100 * goal.wanted_precision());
  if (ending == StopReason::one_batch) {
    run.notes.emplace_back("There is no interval: it times all its iterations as one batch.");
  } else if (ending == StopReason::time_limit && goal.min_time) {
    run.notes.push_back(fmt::format("It ended after {} by the wall clock, short of its min_time.",
                                    to_string(wall_limit(*goal.min_time))));
  } else if (!goal.precision) {
    return;  // Nobody asked for one, and the interval speaks for itself.
  } else if (ending == StopReason::costly_setup) {
    run.notes.push_back(fmt::format(
        "The interval is not within {}: the code around the loop is too slow to run again.",
        precision));
  } else if (ending == StopReason::time_limit) {
    run.notes.push_back(
        fmt::format("The time limit of {} ended it before the interval was within {}.",
                    to_string(goal.most_time()), precision));
  }
}

}  // namespace weir::micro
