// The owner of a probed pipeline: its sampler, its reports and its diagnostic passes.

#include <weir/pipeline.hpp>

#include <unistd.h>

#include <map>
#include <thread>

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "core/printable.hpp"
#include "core/require.hpp"
#include "host/build_id.hpp"
#include "host/streams.hpp"
#include "pipeline/analysis/analyse.hpp"
#include "pipeline/cores.hpp"
#include "pipeline/probes/audit.hpp"
#include "pipeline/probes/sampling.hpp"
#include "pipeline/probes/ticker.hpp"
#include "pipeline/probes/watchdog.hpp"
#include "saving/destination.hpp"

namespace weir {
namespace {

using namespace std::chrono_literals;
using SteadyClock = std::chrono::steady_clock;

constexpr auto reporter_period = 25ms;
constexpr Seconds longest_period = 24h * 365;

PipelineOptions validated(PipelineOptions options) {
  if (const std::optional<Seconds> interval = options.sampling_interval) {
    require(*interval >= 100us && *interval <= 10s,
            fmt::format("the sampling interval is {} s; it must be from 100 µs to 10 s",
                        interval->count()));
  }
  for (const auto& [name, time] : {std::pair{"report_every", options.report_every},
                                   std::pair{"stall_after", options.stall_after}}) {
    require(time == 0s || (time >= 10ms && time <= longest_period),
            fmt::format("{} is {} s; it must be from 10 ms to a year, or 0 for never", name,
                        time.count()));
  }
  return options;
}

std::uint64_t items_in(const pipeline::Reading& reading) {
  std::uint64_t items = 0;
  for (const pipeline::StageReading& stage : reading.stages) items += stage.items.value_or(0);
  return items;
}

void count_as_spinning(pipeline::StageReading& stage, double share) {
  if (!stage.cpu) return;
  const Seconds marked = stage.spinning.value_or(0s);
  stage.spinning = marked + (*stage.cpu - marked) * share;
}

/// The CPU time of an item outside marked waits; nothing if a spin-wait could not show or matter.
std::optional<Seconds> suspect_cpu(const pipeline::StageReading& stage) {
  if (!stage.cpu || !stage.working || !stage.items || *stage.items == 0) return std::nullopt;
  const Seconds cpu = *stage.cpu - stage.spinning.value_or(Seconds{});
  const Seconds each = cpu / static_cast<double>(*stage.items);
  const bool matters = cpu + stage.run_queue.value_or(Seconds{}) > *stage.working / 4;
  return matters && each >= probes::SpinTrial::least_item ? std::optional{each} : std::nullopt;
}

/// Puts each stage that uses much CPU on a spin trial, all at once. Gives, by stage, the share of
/// its CPU time that is a spin-wait.
std::map<std::size_t, double> run_spin_pass(probes::ProbeRegistry& registry, Seconds time) {
  probes::prepare_pauses();
  std::vector<probes::StageEntry*> on_trial;
  // A stage may not have ended its first item yet, so there are several chances to join.
  constexpr int rounds = 10;
  for (int round = 0; round < rounds; ++round) {
    const std::vector<probes::StageEntry*> stages = registry.stages();
    const pipeline::Reading reading = registry.look().reading;
    for (probes::StageEntry* stage : stages) {
      const std::optional<Seconds> item = suspect_cpu(reading.stages[stage->index]);
      if (!item || stage->settings.trial != nullptr) continue;
      stage->trial.start(*item);
      stage->settings.trial = &stage->trial;
      on_trial.push_back(stage);
    }
    std::this_thread::sleep_for(time / rounds);
  }

  for (probes::StageEntry* stage : on_trial) stage->settings.trial = nullptr;
  std::map<std::size_t, double> found;
  for (probes::StageEntry* stage : on_trial) {
    if (const auto share = probes::spin_share(stage->trial.stop())) found[stage->index] = *share;
  }
  return found;
}

}  // namespace

struct Pipeline::Parts {
  Parts(std::string its_name, PipelineOptions its_options)
      : name(std::move(its_name)), options(validated(std::move(its_options))) {
    require(!name.empty(), "a pipeline needs a name");
    pipeline::prepare_for_report_at_exit();
    if (!options.file.empty()) {
      destination = saving::checked_destination(options.file, saving::Endings::known);
    }
    if (options.stall_after > 0s || options.stall_signal != 0) {
      watchdog.emplace(*registry, options.stall_after, options.stall_signal);
    }
    sampler.emplace("weir-sampler", sampling.interval(), 0.5, [this] { sampling.tick(*registry); });
    // Reports take milliseconds, which would leave holes in the samples.
    if (watchdog || options.report_every > 0s) {
      reporter.emplace("weir-reporter", reporter_period, 0, [this] { report_if_due(); });
    }
  }

  void report_if_due() {
    if (finished) return;
    if (const auto stall = watchdog ? watchdog->poll() : std::nullopt) {
      remember(*stall);
      if (options.on_stall) {
        options.on_stall(stall->text);
      } else {
        host::print_error(fmt::format("weir: {}: {}", printable(name), stall->text));
      }
    }
    if (options.report_every == 0s || SteadyClock::now() - last_report < options.report_every)
      return;
    last_report = SteadyClock::now();
    const Result so_far = result();
    const std::scoped_lock lock(finish_mutex);
    if (!finished) deliver(so_far);
  }

  void remember(const pipeline::Stall& stall) {
    using pipeline::StallKind;
    if (stall.kind != StallKind::deadlock && stall.kind != StallKind::lost_wake_up) return;
    const std::scoped_lock lock(mutex);
    stall_note = "The run stalled. " + stall.text.substr(0, stall.text.find('\n'));
    items_at_stall = items_in(registry->look().reading);
  }

  Result result() {
    std::unique_lock lock(mutex);
    if (final_result) return *final_result;
    registry->sample(probes::Depth::thorough);
    pipeline::Recording recording = registry->recording();
    recording.name = name;
    recording.parameters = options.configuration;
    recording.sampling_interval = sampling.mean_interval();
    cores.describe(recording);
    if (!stall_note.empty()) recording.notes.push_back(stall_note);
    for (const auto& [stage, share] : spin_shares) {
      for (pipeline::Window& window : recording.windows) {
        count_as_spinning(window.end.stages[stage], share);
      }
      recording.notes.push_back(fmt::format(
          "A diagnostic pass found that about {:.0f}% of the CPU time of \"{}\" is a spin-wait, so "
          "that counts as waiting. Mark it as a device wait, and measure again without the pass.",
          100 * share, recording.graph.stages[stage].name));
    }
    pipeline::sort_by_flow(recording);
    const bool still_stalled = !stall_note.empty() && !recording.windows.empty() &&
                               items_in(recording.windows.back().end) == items_at_stall;
    const std::string stall = stall_note;
    if (machine.empty()) machine = environment();
    Result result{.environment = machine};
    lock.unlock();
    result.runs.push_back(probes::audited_analysis(std::move(recording)));
    if (still_stalled) pipeline::withdraw_verdict(result.runs.back(), stall);
    result.runs.back().process_id = process;
    if (!program.empty()) shared_details().program_id.set(result.runs.back(), program);
    mask_credentials(result);
    return result;
  }

  void deliver(Result measured) {
    NamedResult named{measured.runs.front().name, std::move(measured)};
    const Result& result = named.result;
    const std::scoped_lock lock(delivery_mutex);
    const bool is_shown = options.console && host::print_error(to_console(result));
    if (options.file.empty()) {
      if (options.console && !is_shown) throw MeasureError("cannot write the report to stderr");
      return;
    }
    try {
      destination.save(named);
    } catch (const std::runtime_error&) {
      if (!is_shown && finished) host::print_error(to_console(result));
      throw;
    }
  }

  const std::string name;
  const pid_t process = getpid();
  const std::string program = host::build_id();
  PipelineOptions options;
  saving::Destination destination;
  const pipeline::AvailableCores cores;
  probes::Sampling sampling{options.sampling_interval};
  const std::shared_ptr<probes::ProbeRegistry> registry = std::make_shared<probes::ProbeRegistry>(
      probes::timing_for(sampling.interval(), options.sample_busy_stages));

  /// It guards these and the configuration.
  std::mutex mutex;
  Fields machine;
  std::string stall_note;
  std::uint64_t items_at_stall = 0;
  std::map<std::size_t, double> spin_shares;
  std::optional<Result> final_result;

  std::mutex delivery_mutex;
  std::mutex finish_mutex;
  std::atomic<bool> finished = false;
  std::mutex pass_mutex;

  SteadyClock::time_point last_report = SteadyClock::now();
  std::optional<probes::Watchdog> watchdog;
  std::optional<probes::Ticker> sampler;
  std::optional<probes::Ticker> reporter;
};

Pipeline::Pipeline(std::string name, PipelineOptions options)
    : parts_(std::make_unique<Parts>(std::move(name), std::move(options))) {}

Pipeline::~Pipeline() {
  if (getpid() != parts_->process) {
    // A child of fork() has none of the threads to join, and the report is its parent's.
    [[maybe_unused]] const Parts* const left = parts_.release();
    return;
  }
  probes::or_complain([this] { finish(); });
  parts_->reporter.reset();
  parts_->registry->abandoned = true;
}

Stage Pipeline::stage(std::string_view name, std::string_view pool) {
  return Stage{parts_->registry->stage(name, pool)};
}

Channel Pipeline::channel(std::string_view name, std::uint64_t capacity) {
  return Channel{parts_->registry->channel(name, capacity)};
}

void Pipeline::configure(std::string_view key, Value value) {
  const std::scoped_lock lock(parts_->mutex);
  parts_->options.configuration[key] = std::move(value);
}

Result Pipeline::result() const { return parts_->result(); }

void Pipeline::report() const { parts_->deliver(parts_->result()); }

Result Pipeline::finish() {
  const std::scoped_lock once(parts_->finish_mutex);
  if (parts_->finished.exchange(true)) return parts_->result();
  parts_->sampler.reset();
  Result result = parts_->result();
  {
    const std::scoped_lock lock(parts_->mutex);
    parts_->final_result = result;
  }
  parts_->deliver(result);
  return result;
}

std::string Pipeline::stall_report() const {
  const pipeline::Stall stall = probes::look_for_stall(*parts_->registry);
  parts_->remember(stall);
  return stall.text;
}

std::vector<SpinWait> Pipeline::find_spin_waits(Seconds time) {
  require(time > 0s && time <= 1h, "a pass to find spin-waits takes more than 0 s and at most 1 h");
  const std::scoped_lock one_pass(parts_->pass_mutex);
  std::vector<SpinWait> found;
  for (const auto& [stage, share] : run_spin_pass(*parts_->registry, time)) {
    found.push_back({parts_->registry->look().graph.stages[stage].name, share});
    const std::scoped_lock lock(parts_->mutex);
    parts_->spin_shares[stage] = share;
  }
  return found;
}

}  // namespace weir
