#include "compare/causes/subject.hpp"

#include "watch/watcher.hpp"

namespace weir::compare::causes {

WatchedRun run_watched(const host::ProcessOptions& options, bool with_waits) {
  watch::Watcher watcher{with_waits ? watch::Gather::everything : watch::Gather::samples,
                         watch::Sight::wakeups, watch::Sampling::close};
  host::RunningProcess process{options};
  watcher.follow(process.guard_id());
  while (!process.has_ended()) {
    host::RunningProcess::follow(std::array{&process}, watcher.interval());
    watcher.take_in();
  }
  WatchedRun run{watcher.finish(), process.wait()};
  run.recording.root = run.ended.process_id;
  if (run.recording.sight == watch::Sight::proc && run.recording.samples == 0)
    throw CannotSample{run.recording.hindrance + ", and ptrace gave no sample"};
  if (!run.recording.has_libdw) throw CannotSample{"libdw is not installed"};
  return run;
}

}  // namespace weir::compare::causes
