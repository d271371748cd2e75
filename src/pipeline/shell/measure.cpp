// Runs the shell, samples it until it ends, and makes a run of what was seen.

#include <weir/shell_pipeline.hpp>

#include <sys/wait.h>

#include <algorithm>
#include <random>

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "core/require.hpp"
#include "host/cpus.hpp"
#include "host/process.hpp"
#include "pipeline/shell/shell_recorder.hpp"
#include "pipeline/shell/stage_functions.hpp"
#include "watch/launch/program.hpp"

namespace weir {
namespace pipeline::shell {
namespace {

constexpr Seconds shortest_interval{0.0005};
constexpr Seconds longest_interval{60};

/// Decides when to sample. By default that is often after a stage starts or ends, since the next
/// phase may be short, and then as often as a budget of CPU time allows.
class SampleTimer {
 public:
  explicit SampleTimer(std::optional<Seconds> interval) : interval_(interval) {}

  /// Of this thread's CPU time, what was not for samples.
  void leave_out(Seconds cpu) { cpu_ += cpu; }

  /// Call it once after each sample.
  Seconds next_wait(Seconds elapsed, const ShellRecorder& recorder) {
    // Uneven steps cannot fall in time with a stage's own rhythm.
    const double jitter = std::uniform_real_distribution{0.5, 1.5}(random_);
    if (interval_) return jitter * *interval_;
    const Seconds cpu = host::thread_cpu_time();
    const Seconds cost = (cpu - std::exchange(cpu_, cpu)) * (recorder.leaves_a_core() ? 0.25 : 1);
    spent_ += cost;
    usual_cost_ += (cost - usual_cost_) / 4;
    const std::size_t live = recorder.live_stages();
    if (std::exchange(live_stages_, live) != live) changed_at_ = elapsed;
    const Seconds wanted =
        std::clamp((elapsed - changed_at_) / 4, shortest_interval, usual_interval);
    // A part of the budget is kept for the time just after a change.
    const double share = wanted < usual_interval ? budget * 1.25 : budget;
    if (spent_ < allowance + share * elapsed) return jitter * wanted;
    return jitter * std::clamp(usual_cost_ / budget, wanted, std::max(wanted, elapsed / 10));
  }

 private:
  static constexpr Seconds usual_interval{0.010};
  /// Of one core, and before that for any run. On a core that the pipeline leaves idle, four times
  /// as much.
  static constexpr double budget = 0.004;
  static constexpr Seconds allowance{0.002};

  std::optional<Seconds> interval_;
  std::minstd_rand random_;
  Seconds cpu_ = host::thread_cpu_time();
  Seconds spent_{};
  Seconds usual_cost_{};
  std::size_t live_stages_ = 0;
  Seconds changed_at_{};
};

/// Waits for the shell, and meanwhile empties the buffers of the stacks, if there are any.
class ShellWaiter {
 public:
  using Event = watch::LaunchedProgram::Event;

  ShellWaiter(watch::LaunchedProgram& shell, watch::Watcher* stacks, SampleTimer& timer)
      : shell_(shell), stacks_(stacks), timer_(timer) {}

  Event wait(Seconds time) {
    if (stacks_ == nullptr) return shell_.wait(time);
    for (;; time -= emptying_interval) {
      const Event event = shell_.wait(std::min(time, emptying_interval));
      if (event != Event::none) return event;
      const auto now = std::chrono::steady_clock::now();
      if (now - emptied_at_ >= emptying_interval) {
        emptied_at_ = now;
        const Seconds cpu = host::thread_cpu_time();
        stacks_->take_in();
        timer_.leave_out(host::thread_cpu_time() - cpu);
      }
      if (time <= emptying_interval) return event;
    }
  }

 private:
  /// The smallest buffers hold five times as much.
  static constexpr Seconds emptying_interval{0.05};

  watch::LaunchedProgram& shell_;
  watch::Watcher* stacks_;
  SampleTimer& timer_;
  std::chrono::steady_clock::time_point emptied_at_ = std::chrono::steady_clock::now();
};

void check(const ShellPipelineOptions& options) {
  const Seconds interval = options.interval.value_or(shortest_interval);
  require(interval >= shortest_interval && interval <= longest_interval,
          "the interval must be from 0.5 ms to 1 min");
  for (const auto& [time, name] : {std::pair{options.report_every, "the time between reports"},
                                   {options.watchdog, "the watchdog's time"}}) {
    require(!time || *time >= Seconds{0.01}, fmt::format("{} must be 10 ms or more", name));
  }
}

Run without_credentials(Run run) {
  Result result;
  result.runs.push_back(std::move(run));
  mask_credentials(result);
  return std::move(result.runs.front());
}

void sample(watch::LaunchedProgram& shell, watch::Watcher* stacks, ShellRecorder& recorder,
            const ShellPipelineOptions& options) {
  // Clock::get() would calibrate through the pipeline's first milliseconds, or delay them.
  auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] { return Seconds{std::chrono::steady_clock::now() - start}; };
  const Seconds never{1e18};
  const Seconds period = options.report_every.value_or(never);
  const Seconds patience = options.watchdog.value_or(never);
  SampleTimer timer{options.interval};
  ShellWaiter waiter{shell, stacks, timer};
  Seconds next_report = period;
  bool has_barked = false;
  Seconds sampled_at{};
  for (Seconds wait = shortest_interval;;) {
    const watch::LaunchedProgram::Event event =
        waiter.wait(std::min({wait, next_report - elapsed(), patience}));
    // Job control stops the pipeline too, so that time is no part of the run.
    if (event == watch::LaunchedProgram::Event::resumed) {
      start += std::chrono::floor<std::chrono::nanoseconds>(elapsed() - sampled_at);
    }
    sampled_at = std::max(sampled_at, elapsed());
    recorder.sample(sampled_at);
    if (event == watch::LaunchedProgram::Event::ended) return;

    const bool stands_still = recorder.time_without_progress() >= patience;
    const bool barks = !std::exchange(has_barked, stands_still) && stands_still;
    const bool is_asked = event == watch::LaunchedProgram::Event::report_asked;
    const bool is_due = elapsed() >= next_report;
    if ((is_asked || is_due) && options.on_report)
      options.on_report(without_credentials(recorder.run()));
    if ((is_asked || barks) && options.on_stall) options.on_stall(recorder.stall_report());
    if (is_due) next_report = elapsed() + period;
    wait = timer.next_wait(elapsed(), recorder);
  }
}

}  // namespace
}  // namespace pipeline::shell

ShellPipelineResult measure_shell_pipeline(const ShellPipelineOptions& options) {
  using namespace pipeline::shell;
  check(options);
  std::vector<StageText> stages = stages_of(options.command);
  ShellPipelineOptions settled = options;
  if (settled.shell.empty())
    settled.shell = host::find_program("bash").empty() ? "/bin/sh" : "bash";
  require(!host::find_program(settled.shell).empty(), "there is no shell \"" + settled.shell + '"');

  std::optional<watch::Watcher> stacks;
  if (options.find_functions) stacks.emplace(watch::Gather::samples);
  watch::LaunchedProgram shell{
      {settled.shell, "-c", settled.command},
      settled.relay_signals ? watch::Relay::all_but_usr1 : watch::Relay::none};
  const pipeline::PipelineKind& keys = pipeline::pipeline_kind();
  ShellPipelineResult result;
  try {
    if (options.on_start) options.on_start();
    ShellRecorder recorder{shell.id(), std::move(stages), settled};
    if (stacks) stacks->follow(shell.id());
    sample(shell, stacks ? &*stacks : nullptr, recorder, options);
    result.run = recorder.run();
    if (stacks) add_functions(result.run, stacks->finish(), recorder.reader());
  } catch (const std::exception& error) {
    result.run = {std::string{keys.name}, options.command, Status::failed, {error.what()}};
  }
  const int status = shell.finish();
  result.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  result.exit_status = result.signal != 0 ? 128 + result.signal : WEXITSTATUS(status);
  if (result.exit_status != 0 && result.run.status == Status::invalid) {
    result.run.notes.insert(
        result.run.notes.begin(),
        fmt::format("The pipeline failed, with status {}.", result.exit_status));
  }
  result.run = without_credentials(std::move(result.run));
  result.run.process_id = ::getpid();
  keys.exit_status.set(result.run, result.exit_status);
  return result;
}

}  // namespace weir
