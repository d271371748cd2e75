/// Where a thread is, from /proc and its memory.
#pragma once

#include "watch/stacks/unwinder.hpp"
#include "watch/thread_log.hpp"

namespace weir::watch {

/// Nothing if it runs. The site is unknown where this user may not look into the process. The
/// thread is neither stopped nor signalled.
std::optional<WaitSite> look_at_wait(TaskId task, Unwinder& unwinder);
/// Stops a thread for a moment, with ptrace. If it has just begun a call such as epoll_wait(), that
/// fails with EINTR. Nothing if it may not be traced, or has ended.
std::optional<StackId> stop_for_stack(TaskId task, Unwinder& unwinder);

/// "/proc/1/task/2/NAME".
std::string task_file(TaskId task, std::string_view name);
/// The threads of a process and of all its descendants, each after the one that started it.
struct FoundTask {
  TaskId task;
  int creator = 0;
};
std::vector<FoundTask> tasks_under(int process);

}  // namespace weir::watch
