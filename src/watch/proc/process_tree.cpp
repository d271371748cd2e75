#include "watch/proc/process_tree.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

namespace weir::watch {
namespace {

std::string folder_of_process(int process) { return fmt::format("/proc/{}/", process); }

/// Nothing if its process has gone. For want of a descriptor, it would only seem to have.
std::optional<std::string_view> read_while_there(host::ProcFile& file) {
  const std::optional<std::string_view> text = file.read();
  if (text || (errno != EMFILE && errno != ENFILE)) return text;
  throw MeasureError(describe_errno("cannot watch a process"));
}

/// Raises `given` to `total`, and returns by how much.
template <class T>
T catch_up(T& given, T total) {
  return total > given ? total - std::exchange(given, total) : T{};
}

}  // namespace

ProcessTree::Thread::Thread(const std::string& folder)
    : schedstat(folder + "schedstat"),
      syscall(folder + "syscall"),
      wchan(folder + "wchan"),
      stat(folder + "stat"),
      children(folder + "children") {}

ProcessTree::Member::Member(int id, int parent)
    : reading{id, parent}, stat(folder_of_process(id) + "stat"), io(folder_of_process(id) + "io") {
  reading.status.parent = parent;
  threads.try_emplace(id, fmt::format("{}task/{}/", folder_of_process(id), id));
}

ProcessTree::ProcessTree(int head) { by_id_[head] = &members_.emplace_back(head, 0); }

std::optional<bool> ProcessTree::read(Member& member, Thread& thread) {
  const auto schedstat = read_while_there(thread.schedstat);
  if (!schedstat) return std::nullopt;
  const host::Schedule now = host::parse_schedstat(*schedstat);
  const host::Schedule before = std::exchange(thread.schedule, now);
  if (now == before && thread.sleeper) return false;
  member.thread_cpu += now.cpu - before.cpu;
  member.reading.run_queue += std::max(now.run_queue - before.run_queue, Seconds{});

  host::Call call;
  if (const auto syscall = thread.syscall.read()) {
    call = host::parse_syscall(*syscall);
  } else if (const auto status = host::parse_stat(thread.stat.read().value_or(""));
             status && status->state != 'R') {
    // Yama's stricter modes hide the call, but not the place where the thread sleeps.
    call = host::parse_wchan(thread.wchan.read().value_or(""));
  }
  const int id = member.reading.id;
  thread.sleeper.reset();
  if (call.kind != host::Call::Kind::running) {
    thread.sleeper = Sleeper{call, call.descriptor ? host::file_of(id, *call.descriptor) : ""};
  }
  for (const int child : host::parse_children(thread.children.read().value_or(""))) {
    if (!by_id_.contains(child)) by_id_[child] = &members_.emplace_back(child, id);
  }
  return true;
}

void ProcessTree::read(Member& member) {
  ProcessReading& reading = member.reading;
  reading.has_run = false;
  reading.run_queue = {};
  for (auto thread = member.threads.begin(); thread != member.threads.end();) {
    const std::optional<bool> ran = read(member, thread->second);
    reading.has_run |= ran.value_or(true);
    thread = ran ? std::next(thread) : member.threads.erase(thread);
  }
  if (!reading.has_run && !member.threads.empty()) return;

  const auto status = host::parse_stat(read_while_there(member.stat).value_or(""));
  member.has_gone = !status;
  reading.has_ended = !status || (status->state == 'Z' && status->threads <= 1);
  if (!status) return;
  reading.status = *status;
  if (const auto io = member.io.read()) {
    member.traffic = host::parse_io(*io);
  } else if (errno == EACCES && status->state != 'Z') {
    member.traffic.reset();
  }
  if (status->threads == member.threads.size()) return;
  const std::string tasks = folder_of_process(reading.id) + "task/";
  for (const int id : host::numbers_in(tasks)) {
    const auto [thread, is_new] = member.threads.try_emplace(id, fmt::format("{}{}/", tasks, id));
    if (is_new && !read(member, thread->second)) member.threads.erase(thread);
  }
}

void ProcessTree::give_what_is_new(Member& member) {
  ProcessReading& reading = member.reading;
  reading.cpu = catch_up(member.own_cpu_given, std::max(member.thread_cpu, reading.status.cpu));
  reading.unseen_cpu = catch_up(member.given.cpu, reading.status.children_cpu);
  reading.traffic.reset();
  if (member.traffic || reading.has_ended) {
    const host::Traffic total = member.traffic.value_or(host::Traffic{});
    reading.traffic = {catch_up(member.given.traffic.read, total.read),
                       catch_up(member.given.traffic.written, total.written)};
  }
  reading.running = 0;
  reading.sleepers.clear();
  if (reading.has_ended) return;
  for (const auto& [id, thread] : member.threads) {
    if (!thread.sleeper) ++reading.running;
    if (thread.sleeper) reading.sleepers.push_back(*thread.sleeper);
  }
}

std::vector<const ProcessReading*> ProcessTree::read() {
  members_.remove_if(
      [&](const Member& member) { return member.has_gone && by_id_.erase(member.reading.id) > 0; });
  for (Member& member : members_) read(member);
  // A parent is read before its children, so what it has had of one is known by then to be gone.
  for (Member& member : std::views::reverse(members_)) {
    give_what_is_new(member);
    const auto parent = by_id_.find(member.reading.status.parent);
    if (!member.has_gone || parent == by_id_.end()) continue;
    Totals& heir = parent->second->given;
    heir.cpu += member.own_cpu_given + member.given.cpu;
    heir.traffic.read += member.given.traffic.read;
    heir.traffic.written += member.given.traffic.written;
  }
  std::vector<const ProcessReading*> all;
  all.reserve(members_.size());
  for (const Member& member : members_) all.push_back(&member.reading);
  return all;
}

}  // namespace weir::watch
