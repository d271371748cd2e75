#include "watch/thread_log.hpp"

#include <algorithm>
#include <utility>

namespace weir::watch {

ThreadLog::State* ThreadLog::find(int thread) {
  const auto found = live_.find(thread);
  return found != live_.end() ? &found->second : nullptr;
}

ThreadLog::State& ThreadLog::add(TaskId task, Nanos time) {
  exited(task.thread, time);
  if (totals_.threads == 0) window_.start = time;
  if (threads_of_process_[task.process]++ == 0) ++totals_.processes;
  // A thread's record is as large as several pauses.
  entries_ += 4;
  window_.threads.push_back(
      {.serial = totals_.threads++, .id = task.thread, .process = task.process, .start = time});
  return live_[task.thread] = {.index = static_cast<ThreadIndex>(window_.threads.size() - 1),
                               .ran_from = time};
}

void ThreadLog::found(TaskId task, const std::string& name, Nanos time) {
  ThreadRecord& record = window_.threads[add(task, time).index];
  const State* leader = task.thread != task.process ? find(task.process) : nullptr;
  record.name = name;
  record.program = leader != nullptr ? window_.threads[leader->index].program : name;
}

void ThreadLog::born(TaskId task, int creator, Nanos time) {
  State& state = add(task, time);
  state.pause = {.start = time, .is_preemption = true};
  const State* parent = find(creator);
  if (parent == nullptr) return;
  ThreadRecord& record = window_.threads[state.index];
  record.creator = parent->index;
  record.name = window_.threads[parent->index].name;
  record.program = window_.threads[parent->index].program;
}

void ThreadLog::named(TaskId task, const std::string& name, bool by_exec, Nanos time) {
  if (by_exec && find(task.thread) == nullptr) add(task, time);
  const State* state = find(task.thread);
  if (state == nullptr) return;
  ThreadRecord& record = window_.threads[state->index];
  record.name = name;
  if (by_exec) record.program = name;
  record.is_new_program |= by_exec;
}

bool ThreadLog::exited(int thread, Nanos time) {
  State* state = find(thread);
  if (state == nullptr) return false;
  end_pause(*state, time);
  ThreadRecord& record = window_.threads[state->index];
  record.end = std::max(time, state->ran_from);
  record.has_exited = true;
  totals_.cpu += record.end - state->ran_from;
  exited_[thread] = state->index;
  live_.erase(thread);
  return --threads_of_process_[record.process] == 0 &&
         threads_of_process_.erase(record.process) > 0;
}

void ThreadLog::left_core(int thread, bool is_preemption, Nanos time) {
  State* state = find(thread);
  if (state == nullptr) return;
  end_pause(*state, time);
  time = std::max(time, state->ran_from);
  ++totals_.switches;
  totals_.cpu += time - state->ran_from;
  state->pause = is_preemption ? Pause{} : std::exchange(state->next, {});
  state->pause->start = time;
  state->pause->is_preemption = is_preemption;
}

void ThreadLog::end_pause(State& state, Nanos time) {
  if (!state.pause) return;
  Pause& pause = *state.pause;
  pause.end = state.ran_from = std::max(time, pause.start);
  if (state.seen_at.value_or(0) > time) pause.site = {};
  if (pause.waker == Waker::unknown) pause.woken = pause.is_preemption ? pause.start : pause.end;
  window_.threads[state.index].pauses.push_back(pause);
  ++entries_;
  state.pause.reset();
  state.seen_at.reset();
}

void ThreadLog::got_core(int thread, Nanos time) {
  State* state = find(thread);
  if (state == nullptr) return;
  // It was taken to run, but only wanted to.
  if (!state->pause) state->pause = {.start = state->ran_from, .is_preemption = true};
  end_pause(*state, time);
}

void ThreadLog::woken(int thread, Waker waker, int by, StackId by_stack, Nanos time) {
  State* state = find(thread);
  if (state == nullptr) return;
  Pause& pause = state->pause && !state->pause->is_preemption ? *state->pause : state->next;
  pause.woken = time;
  pause.waker_stack = by_stack;
  pause.waker_thread = no_thread;
  if (const State* running = find(by)) {
    pause.waker_thread = running->index;
  } else if (const auto gone = exited_.find(by); gone != exited_.end() && waker == Waker::thread) {
    pause.waker_thread = gone->second;
    window_.threads[gone->second].end = time;
  }
  pause.waker = waker == Waker::thread && pause.waker_thread == no_thread ? Waker::outside : waker;
}

void ThreadLog::sampled(int thread, const StackSample& sample) {
  const State* state = find(thread);
  if (state == nullptr) return;
  window_.threads[state->index].samples.push_back(sample);
  ++totals_.samples;
  ++entries_;
}

void ThreadLog::will_wait_at(int thread, const WaitSite& site) {
  if (State* state = find(thread)) state->next.site = site;
}

void ThreadLog::waits_at(int thread, const WaitSite& site, Nanos seen) {
  State* state = find(thread);
  if (state == nullptr || !state->pause) return;
  state->pause->site = site;
  state->seen_at = seen;
}

std::vector<TaskId> ThreadLog::unseen_waits(std::size_t most) const {
  std::vector<TaskId> tasks;
  for (const auto& [thread, state] : live_) {
    if (tasks.size() == most) break;
    if (!state.pause || state.pause->is_preemption || state.seen_at) continue;
    tasks.push_back({window_.threads[state.index].process, thread});
  }
  return tasks;
}

std::vector<TaskId> ThreadLog::live_threads() const {
  std::vector<TaskId> tasks;
  for (const auto& [thread, state] : live_) {
    tasks.push_back({window_.threads[state.index].process, thread});
  }
  return tasks;
}

void ThreadLog::close_window(Nanos time) {
  Window next{.start = time, .cores = window_.cores};
  for (auto& [thread, state] : live_) {
    ThreadRecord& record = window_.threads[state.index];
    std::optional<Pause> open = state.pause;
    if (open) {
      state.pause->is_cut_off = open->waker == Waker::unknown;
      // Its waker has no place in the next window.
      if (open->waker != Waker::unknown) open = Pause{.is_preemption = true};
      open->start = time;
      state.seen_at.reset();
      end_pause(state, time);
    }
    record.end = std::max(time, state.ran_from);
    totals_.cpu += record.end - state.ran_from;
    state = {
        .index = static_cast<ThreadIndex>(next.threads.size()), .pause = open, .ran_from = time};
    next.threads.push_back({record.serial, record.id, record.process, record.name, record.program,
                            record.is_new_program, no_thread, time});
  }
  window_.end = window_.stands_until = time;
  totals_.windows.push_back(std::exchange(window_, std::move(next)));
  exited_.clear();
  entries_ = 0;
}

/// The one that, with its predecessor, stands for the least time. So those that stay are spread
/// evenly, and a long quiet phase does not go for a short busy one.
void ThreadLog::drop_a_window() {
  std::vector<Window>& windows = totals_.windows;
  const auto joint_time = [&](std::size_t at) {
    return windows[at].stands_until - windows[at - 1].start;
  };
  std::size_t least = 1;
  for (std::size_t at = 2; at + 1 < windows.size(); ++at) {
    if (joint_time(at) < joint_time(least)) least = at;
  }
  windows[least - 1].stands_until = windows[least].stands_until;
  windows.erase(windows.begin() + static_cast<std::ptrdiff_t>(least));
}

void ThreadLog::advance(Nanos time) {
  if (entries_ < (totals_.windows.empty() ? budget_.first_window : budget_.later_window)) return;
  close_window(time);
  if (totals_.windows.size() > budget_.windows) drop_a_window();
}

void ThreadLog::finish(Nanos time, Recording& recording) {
  if (!window_.threads.empty()) close_window(time);
  recording.windows = std::move(totals_.windows);
  recording.cpu = totals_.cpu;
  recording.threads = totals_.threads;
  recording.processes = totals_.processes;
  recording.switches = totals_.switches;
  recording.samples = totals_.samples;
}

}  // namespace weir::watch
