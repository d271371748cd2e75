#include "watch/proc/thread_poller.hpp"

#include <algorithm>

namespace weir::watch {

ThreadPoller::Polled::Polled(TaskId id)
    : task(id), stat(task_file(id, "stat")), schedstat(task_file(id, "schedstat")) {}

void ThreadPoller::find_new_threads() {
  for (const auto& [task, creator] : tasks_under(root_)) {
    if (threads_.contains(task.thread)) continue;
    Polled thread{task};
    const auto status = host::parse_stat(thread.stat.read().value_or(""));
    if (!status || status->state == 'Z' || status->state == 'X') continue;
    if (is_first_) {
      log_.found(task, status->program, last_);
      thread.schedule = host::parse_schedstat(thread.schedstat.read().value_or(""));
    } else {
      log_.born(task, creator, last_);
      log_.got_core(task.thread, last_);
    }
    threads_.emplace(task.thread, std::move(thread));
  }
}

bool ThreadPoller::look_at(Polled& thread, Nanos now) {
  const int id = thread.task.thread;
  const auto schedule = host::parse_schedstat(thread.schedstat.read().value_or(""));
  const host::Schedule before = std::exchange(thread.schedule, schedule);
  if (thread.waits && schedule == before && schedule.slices > 0) return true;
  const auto status = host::parse_stat(thread.stat.read().value_or(""));
  if (!status || status->state == 'Z' || status->state == 'X') return false;
  if (std::exchange(thread.name, status->program) != status->program) {
    const bool is_leader = id == thread.task.process;
    log_.named(thread.task, thread.name, is_leader && !status->only_forked, last_);
    if (is_leader) unwinder_.maps().forget(id);
  }

  if (thread.waits) log_.got_core(id, last_);
  std::optional<WaitSite> site =
      status->state == 'R' ? std::nullopt : look_at_wait(thread.task, unwinder_);
  thread.waits = site.has_value();
  thread.untold_delay += static_cast<Nanos>((schedule.run_queue - before.run_queue).count() * 1e9);
  if (site) {
    site->is_uninterruptible = status->state == 'D';
    log_.will_wait_at(id, *site);
    log_.left_core(id, false, last_);
  } else if (const Nanos delay = std::min(thread.untold_delay, now - last_); delay > 0) {
    log_.left_core(id, true, last_);
    log_.got_core(id, last_ + delay);
    thread.untold_delay -= delay;
  }
  if (may_stop_ && !site && id != root_) {
    if (const auto stack = stop_for_stack(thread.task, unwinder_)) log_.sampled(id, {now, *stack});
  }
  return true;
}

void ThreadPoller::poll(Nanos now) {
  if (is_first_) last_ = now;
  find_new_threads();
  for (auto entry = threads_.begin(); entry != threads_.end();) {
    if (look_at(entry->second, now)) {
      ++entry;
      continue;
    }
    // Whoever it woke is taken to have run since the last look.
    if (log_.exited(entry->first, last_)) unwinder_.maps().forget(entry->second.task.process);
    entry = threads_.erase(entry);
  }
  last_ = now;
  is_first_ = false;
}

}  // namespace weir::watch
