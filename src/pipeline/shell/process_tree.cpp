#include "pipeline/shell/process_tree.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace weir::pipeline::shell {
namespace {

std::string folder_of(int process) { return fmt::format("/proc/{}/", process); }

void add(host::Traffic& total, const host::Traffic& more) {
  total.read += more.read;
  total.written += more.written;
}

}  // namespace

ProcessTree::Thread::Thread(const std::string& folder)
    : schedstat(folder + "schedstat"),
      syscall(folder + "syscall"),
      wchan(folder + "wchan"),
      stat(folder + "stat"),
      children(folder + "children") {}

ProcessTree::Member::Member(int number)
    : id(number), stat(folder_of(number) + "stat"), io(folder_of(number) + "io") {
  threads.try_emplace(id, fmt::format("{}task/{}/", folder_of(id), id));
}

Seconds ProcessTree::Member::cpu() const {
  return std::max(thread_cpu, status.cpu) + status.children_cpu;
}

ProcessTree::ProcessTree(int head) : head_(head) { by_id_[head] = &members_.emplace_back(head); }

std::optional<bool> ProcessTree::read(Member& member, Thread& thread) {
  const auto schedstat = thread.schedstat.read();
  if (!schedstat) return std::nullopt;
  const host::Schedule now = host::parse_schedstat(*schedstat);
  const host::Schedule before = std::exchange(thread.schedule, now);
  if (now == before && thread.sleeper) return false;
  member.thread_cpu += now.cpu - before.cpu;
  runnable_ += now.cpu - before.cpu + now.run_queue - before.run_queue;

  host::Call call;
  if (const auto syscall = thread.syscall.read()) {
    call = host::parse_syscall(*syscall);
  } else if (const auto status = host::parse_stat(thread.stat.read().value_or(""));
             status && status->state != 'R') {
    // Yama's stricter modes hide the call, but not the place where the thread sleeps.
    call = host::parse_wchan(thread.wchan.read().value_or(""));
  }
  thread.sleeper.reset();
  if (call.kind != host::Call::Kind::running) thread.sleeper = Sleeper{call.kind};
  if (call.descriptor && thread.sleeper)
    thread.sleeper->file = host::file_of(member.id, *call.descriptor);

  for (const int child : host::parse_children(thread.children.read().value_or(""))) {
    if (!by_id_.contains(child)) by_id_[child] = &members_.emplace_back(child);
    has_had_children_ = true;
  }
  return true;
}

void ProcessTree::read(Member& member) {
  bool has_run = false;
  for (auto thread = member.threads.begin(); thread != member.threads.end();) {
    const std::optional<bool> ran = read(member, thread->second);
    has_run |= ran.value_or(true);
    thread = ran ? std::next(thread) : member.threads.erase(thread);
  }
  if (!has_run && !member.threads.empty()) return;

  const auto status = host::parse_stat(member.stat.read().value_or(""));
  member.has_ended = !status;
  if (!status) return;
  member.status = *status;
  if (member.id == head_) head_status_ = *status;
  if (const auto io = member.io.read()) {
    member.traffic = host::parse_io(*io);
  } else if (errno == EACCES && status->state != 'Z') {
    member.traffic.reset();
  }
  if (status->threads == member.threads.size()) return;
  const std::string tasks = folder_of(member.id) + "task/";
  for (const int id : host::numbers_in(tasks)) {
    const auto [thread, is_new] = member.threads.try_emplace(id, fmt::format("{}{}/", tasks, id));
    if (is_new && !read(member, thread->second)) member.threads.erase(thread);
  }
}

/// The kernel adds a child's totals to those of the parent that waits for it.
void ProcessTree::retire_ended() {
  const auto has_heir = [&](const Member* member) {
    for (std::size_t steps = members_.size(); member->has_ended && steps > 0; --steps) {
      const auto parent = by_id_.find(member->status.parent);
      if (parent == by_id_.end()) return false;
      member = parent->second;
    }
    return true;
  };
  // The shell may leave a stage that has ended unburied for as long as the pipeline runs.
  for (Member& member : members_) {
    member.has_ended |= member.status.state == 'Z' && member.status.threads <= 1 &&
                        !by_id_.contains(member.status.parent);
  }
  for (const Member& member : members_) {
    if (!member.has_ended || has_heir(&member)) continue;
    retired_cpu_ += member.cpu();
    add(retired_traffic_, member.traffic.value_or(host::Traffic{}));
  }
  members_.remove_if(
      [&](const Member& member) { return member.has_ended && by_id_.erase(member.id) > 0; });
}

const TreeReading& ProcessTree::read() {
  runnable_ = {};
  for (Member& member : members_) read(member);
  retire_ended();

  TreeReading now{.cpu = retired_cpu_, .traffic = retired_traffic_};
  std::size_t threads = 0;
  Seconds children_cpu{};
  for (const Member& member : members_) {
    now.cpu += member.cpu();
    children_cpu += member.status.children_cpu;
    if (!member.traffic && member.status.state != 'Z') now.traffic.reset();
    if (member.traffic && now.traffic) add(*now.traffic, *member.traffic);
    threads += member.threads.size();
    for (const auto& [id, thread] : member.threads) {
      if (!thread.sleeper) ++now.running;
      if (thread.sleeper) now.sleepers.push_back(*thread.sleeper);
    }
  }
  has_had_children_ |= children_cpu > Seconds{};
  // Children that live between two readings show only in their parent's totals.
  const bool is_alone = threads == 1 && !has_had_children_;
  if (std::exchange(was_alone_, is_alone) && is_alone) now.runnable = runnable_;
  now.cpu = std::max(now.cpu, reading_.cpu);
  return reading_ = std::move(now);
}

}  // namespace weir::pipeline::shell
