// Starts a program or attaches to one, watches it, and makes a run of what was seen.

#include <weir/profile.hpp>

#include <sys/wait.h>

#include <thread>

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "core/require.hpp"
#include "core/text.hpp"
#include "host/kernel_file.hpp"
#include "profile/figures.hpp"
#include "profile/kind/keys.hpp"
#include "profile/trace.hpp"
#include "report/command_line.hpp"
#include "watch/launch/program.hpp"
#include "watch/watcher.hpp"

namespace weir {
namespace profile {
namespace {

constexpr Seconds usual_attachment{10};

/// `sleep` gives false once the program has ended.
watch::Recording record(watch::Watcher& watcher, const ProfileOptions& options, Seconds length,
                        const std::function<bool(Seconds)>& sleep) {
  const auto start = std::chrono::steady_clock::now();
  if (options.on_start) options.on_start();
  for (;;) {
    const Seconds left = length - (std::chrono::steady_clock::now() - start);
    if (left <= Seconds{} || (options.stop != nullptr && *options.stop)) break;
    if (!sleep(std::min(watcher.interval(), left))) break;
    watcher.take_in();
  }
  return watcher.finish();
}

void conclude(watch::Recording recording, const ProfileOptions& options, ProfileResult& result) {
  const watch::Findings findings = analyse(recording);
  store_findings(result.run, findings, recording);
  if (options.wants_trace) result.trace = trace_of(recording, findings);
}

void profile_command(const ProfileOptions& options, ProfileResult& result) {
  using watch::LaunchedProgram;
  result.run.name = report::shell_line(options.command);
  profile_kind().program.set(result.run, options.command);
  watch::Watcher watcher;
  LaunchedProgram program{options.command,
                          options.relay_signals ? watch::Relay::all : watch::Relay::none};
  try {
    watcher.follow(program.id());
    const auto sleep = [&](Seconds time) {
      return program.wait(time) != LaunchedProgram::Event::ended;
    };
    conclude(record(watcher, options, options.length.value_or(Seconds{1e18}), sleep), options,
             result);
  } catch (const std::exception& error) {
    result.run.status = Status::failed;
    result.run.notes = {error.what()};
  }
  const int status = program.finish();
  result.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  result.exit_status = result.signal != 0 ? 128 + result.signal : WEXITSTATUS(status);
  profile_kind().exit_status.set(result.run, result.exit_status);
}

void profile_process(const ProfileOptions& options, ProfileResult& result) {
  const int process = *options.process;
  result.run.name =
      trimmed(host::read_kernel_file(fmt::format("/proc/{}/comm", process)).value_or("process"));
  profile_kind().process.set(result.run, process);
  watch::Watcher watcher{process};
  const auto sleep = [&](Seconds time) {
    std::this_thread::sleep_for(time);
    return !watcher.has_ended();
  };
  conclude(record(watcher, options, options.length.value_or(usual_attachment), sleep), options,
           result);
}

}  // namespace
}  // namespace profile

ProfileResult profile_program(const ProfileOptions& options) {
  require(options.command.empty() == options.process.has_value(),
          "give either a command, as in weir profile -- make -j8, or a process, with --pid");
  require(options.length.value_or(Seconds{1}) >= Seconds{0.01},
          "the time to watch must be 10 ms or more");
  ProfileResult result{{.kind = std::string{profile::profile_kind().name}, .process_id = getpid()}};
  (options.process ? profile::profile_process : profile::profile_command)(options, result);
  Result whole;
  whole.runs.push_back(std::move(result.run));
  mask_credentials(whole);
  result.run = std::move(whole.runs.front());
  return result;
}

}  // namespace weir
