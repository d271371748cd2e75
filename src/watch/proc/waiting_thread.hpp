/// Where a thread waits, from /proc and its memory. It is neither stopped nor signalled.
#pragma once

#include "watch/stacks/unwinder.hpp"
#include "watch/thread_log.hpp"

namespace weir::watch {

/// Nothing if it runs. The site is unknown where this user may not look into the process.
std::optional<WaitSite> look_at_wait(TaskId task, Unwinder& unwinder);

/// "/proc/1/task/2/NAME".
std::string task_file(TaskId task, std::string_view name);
/// The threads of a process and of all its descendants, each after the one that started it.
struct FoundTask {
  TaskId task;
  int creator = 0;
};
std::vector<FoundTask> tasks_under(int process);

}  // namespace weir::watch
