#include "watch/proc/waiting_thread.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "host/kernel_file.hpp"
#include "host/proc.hpp"

namespace weir::watch {
namespace {

bool is_own_stream(const std::string& file) {
  static const std::array streams{host::file_of(getpid(), STDIN_FILENO),
                                  host::file_of(getpid(), STDOUT_FILENO),
                                  host::file_of(getpid(), STDERR_FILENO)};
  return std::ranges::count(streams, file) > 0;
}

void refine_by_file(WaitSite& site, int process) {
  const std::string file = host::file_of(process, static_cast<int>(site.object));
  const bool is_terminal = file.starts_with("/dev/tty") || file.starts_with("/dev/pts/");
  std::error_code ignored;
  if (file.starts_with("socket:")) {
    site.call = WaitCall::socket;
  } else if (file == "anon_inode:[timerfd]") {
    site.call = WaitCall::sleep;
  } else if (file.starts_with('/') && !is_terminal && !std::filesystem::is_fifo(file, ignored)) {
    site.call = WaitCall::disk;
  } else {
    site.is_for_outside = is_terminal || (!file.empty() && is_own_stream(file));
  }
}

StackId read_stack(int process, const Registers& registers, Unwinder& unwinder) {
  // An array of this size would keep dlopen() from loading the library.
  thread_local std::vector<std::byte> bytes(16384);
  // It stops at the first page that is not mapped.
  const iovec here{bytes.data(), bytes.size()};
  const iovec there{reinterpret_cast<void*>(registers.stack), bytes.size()};
  const ssize_t size = std::max<ssize_t>(process_vm_readv(process, &here, 1, &there, 1, 0), 0);
  if (unwinder.maps().place_of(process, registers.code).file == nullptr) {
    unwinder.maps().read_from_proc(process);
  }
  return unwinder.unwind(process, registers,
                         {registers.stack, std::span{bytes}.first(static_cast<std::size_t>(size))});
}

std::optional<Registers> registers_of(int stopped_thread) {
  user_regs_struct all{};
  iovec place{&all, sizeof all};
  if (ptrace(PTRACE_GETREGSET, stopped_thread, NT_PRSTATUS, &place) != 0) return std::nullopt;
#if defined(__aarch64__)
  return Registers{all.pc, all.sp, all.regs[29], all.regs[30]};
#else
  return Registers{all.rip, all.rsp, all.rbp};
#endif
}

}  // namespace

std::optional<StackId> stop_for_stack(TaskId task, Unwinder& unwinder) {
  if (ptrace(PTRACE_SEIZE, task.thread, 0, 0) != 0) return std::nullopt;
  ptrace(PTRACE_INTERRUPT, task.thread, 0, 0);
  int status = 0;
  while (waitpid(task.thread, &status, __WALL) < 0 && errno == EINTR) continue;
  if (!WIFSTOPPED(status)) return std::nullopt;
  const std::optional<Registers> registers = registers_of(task.thread);
  const auto stack =
      registers ? std::optional{read_stack(task.process, *registers, unwinder)} : std::nullopt;
  // A signal may have stopped it first, and is passed on.
  ptrace(PTRACE_DETACH, task.thread, 0, status >> 16 == 0 ? long{WSTOPSIG(status)} : 0L);
  return stack;
}

std::string task_file(TaskId task, std::string_view name) {
  return fmt::format("/proc/{}/task/{}/{}", task.process, task.thread, name);
}

std::optional<WaitSite> look_at_wait(TaskId task, Unwinder& unwinder) {
  // The call's number, its six arguments if it is in one, the stack pointer and the address.
  const std::string text{host::ProcFile{task_file(task, "syscall")}.read().value_or("")};
  if (text.starts_with("running")) return std::nullopt;
  const std::vector<std::string_view> words = split(text, " \n");
  if (words.size() < 3) return WaitSite{};
  const auto word = [&](std::size_t at) {
    return at < words.size() && words[at].size() > 2
               ? parse_number<std::uint64_t>(words[at].substr(2), 16).value_or(0)
               : 0;
  };
  const long number = parse_number<long>(words[0]).value_or(-1);
  WaitSite site{.object = word(1), .call = wait_call_of(number)};
  site.may_time_out = number == SYS_futex && word(4) != 0;
  if (site.call == WaitCall::read || site.call == WaitCall::write) {
    refine_by_file(site, task.process);
  }
  site.stack = read_stack(task.process, {word(words.size() - 1), word(words.size() - 2)}, unwinder);
  return site;
}

std::vector<FoundTask> tasks_under(int process) {
  std::vector<FoundTask> tasks;
  std::vector<FoundTask> processes{{{process, process}}};
  for (std::size_t next = 0; next < processes.size(); ++next) {
    const auto [leader, parent] = processes[next];
    for (const int thread : host::numbers_in(fmt::format("/proc/{}/task", leader.process))) {
      const TaskId task{leader.process, thread};
      tasks.push_back({task, thread == leader.thread ? parent : leader.thread});
      host::ProcFile children{task_file(task, "children")};
      for (const int child : host::parse_children(children.read().value_or(""))) {
        processes.push_back({{child, child}, thread});
      }
    }
  }
  return tasks;
}

}  // namespace weir::watch
