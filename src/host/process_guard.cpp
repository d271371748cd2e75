#include "host/process_guard.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>

#include <fmt/format.h>

#include "core/text.hpp"
#include "host/schedstat.hpp"

namespace weir::host {
namespace {

constexpr int caller = shared_descriptor_number + 1;
constexpr std::chrono::milliseconds grace{500};
/// A helper that ends when its parent has, such as Python's resource tracker, needs a small share
/// of the program's time to do so. What needs more is work of its own.
constexpr double lingering_share = 0.25;
constexpr Seconds longest_lingering{0.1};

void tell(int socket, GuardMessage::Kind kind, int value, const Usage& usage = {}) {
  const GuardMessage message{kind, value, usage};
  send(socket, &message, sizeof message, MSG_NOSIGNAL);
}

[[noreturn]] void give_up(int socket) {
  tell(socket, GuardMessage::Kind::not_started, errno);
  _exit(127);
}

/// Makes them 0 to 4 and closes the rest, so that no lock or socket of the caller's outlives it.
void keep_only(const GuardOrders& orders) {
  std::array descriptors{orders.input, orders.output, orders.errors,
                         orders.options.shared_descriptor.value_or(orders.input), orders.socket};
  for (int& descriptor : descriptors) {
    descriptor = fcntl(descriptor, F_DUPFD, caller + 1);
    if (descriptor < 0) give_up(orders.socket);
  }
  int number = 0;
  for (const int descriptor : descriptors) dup2(descriptor, number++);
  closefrom(caller + 1);
  if (!orders.options.shared_descriptor) close(shared_descriptor_number);
  fcntl(caller, F_SETFD, FD_CLOEXEC);
}

void ask_for_short_turns() {
  // The kernel's sched_attr, whose header clashes with <sched.h>.
  struct {
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t runtime_ns, deadline_ns, period_ns;
  } attributes{};
  if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
  // The least that the kernel grants.
  constexpr std::uint64_t shortest_turn_ns = 100'000;
  attributes.runtime_ns = shortest_turn_ns;
  if (attributes.policy == SCHED_OTHER) syscall(SYS_sched_setattr, 0, &attributes, 0);
}

/// Mappings begin below the room for the stack, which is its limit and 128 MiB at least.
void fix_layout(std::uint32_t layout) {
  rlimit stack{};
  if (getrlimit(RLIMIT_STACK, &stack) != 0 || stack.rlim_cur == RLIM_INFINITY) return;
  stack.rlim_cur = std::max(stack.rlim_cur, rlim_t{128} << 20U) + rlim_t{layout % 65536} * 4096;
  if (setrlimit(RLIMIT_STACK, &stack) != 0) return;
  personality(static_cast<unsigned>(personality(0xffffffff)) | ADDR_NO_RANDOMIZE);
}

[[noreturn]] void be_program(const GuardOrders& orders, pid_t guard) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != guard) _exit(127);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (orders.options.before_exec && !orders.options.before_exec()) give_up(caller);
  execve(orders.path, orders.arguments, orders.variables);
  give_up(caller);
}

/// With vfork(), the program's time does not include taking down a copy of the caller's memory.
pid_t start(const GuardOrders& orders) {
  const pid_t guard = getpid();
  // NOLINTBEGIN(bugprone-unsafe-functions, clang-analyzer-unix.Vfork): it only makes system calls.
  const pid_t program = vfork();
  if (program == 0) be_program(orders, guard);
  // NOLINTEND(bugprone-unsafe-functions, clang-analyzer-unix.Vfork)
  if (program < 0) give_up(caller);
  return program;
}

std::array<char, 64> path_of(fmt::format_string<pid_t&> pattern, pid_t id) {
  std::array<char, 64> path{};
  fmt::format_to_n(path.data(), path.size() - 1, pattern, id);
  return path;
}

/// For a program that has ended and is not yet reaped.
void add_main_thread(Usage& usage, pid_t program) {
  std::array<char, 64> text{};
  const int file = open(path_of("/proc/{}/schedstat", program).data(), O_RDONLY);
  const ssize_t size = read(file, text.data(), text.size());
  close(file);
  if (size <= 0) return;
  const Schedule schedule = parse_schedstat({text.data(), static_cast<std::size_t>(size)});
  if (schedule.cpu > Seconds{}) usage.main_thread_cpu = schedule.cpu;
  usage.run_queue = schedule.run_queue;
}

Seconds seconds_in(const timeval& time) {
  return std::chrono::seconds{time.tv_sec} + std::chrono::microseconds{time.tv_usec};
}

void set_cpu(Usage& usage, const rusage& used) {
  usage.user_cpu = seconds_in(used.ru_utime);
  usage.cpu = usage.user_cpu + seconds_in(used.ru_stime);
}

void add_resources(Usage& usage, const rusage& used) {
  set_cpu(usage, used);
  usage.read_storage = used.ru_inblock > 0;
  usage.sleeps = used.ru_nvcsw;
  usage.page_faults = used.ru_minflt + used.ru_majflt;
  usage.peak_bytes = used.ru_maxrss * 1024;
}

bool reap_orphan(pid_t orphan, Usage& usage) {
  rusage used{};
  const bool is_reaped = wait4(orphan, nullptr, 0, &used) == orphan;
  usage.orphans_peak_bytes = std::max(usage.orphans_peak_bytes, used.ru_maxrss * 1024);
  return is_reaped;
}

/// Reaps the orphans that have ended. The program is left unreaped, so that the number of its group
/// cannot pass to another.
bool has_ended(pid_t program, Usage& usage) {
  for (;;) {
    siginfo_t child{};
    if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) < 0) return true;
    if (child.si_pid == 0 || child.si_pid == program) return child.si_pid == program;
    reap_orphan(child.si_pid, usage);
  }
}

void wait_or_stop(pid_t program, int child_signals, Usage& usage) {
  std::array<pollfd, 2> events{{{child_signals, POLLIN, 0}, {caller, POLLIN, 0}}};
  const auto wait = [&](nfds_t count, int milliseconds) {
    poll(events.data(), count, milliseconds);
    signalfd_siginfo signal{};
    while (read(child_signals, &signal, sizeof signal) > 0) continue;
  };
  while (events[1].revents == 0) {
    if (has_ended(program, usage)) return;
    wait(2, -1);
  }
  kill(-program, SIGTERM);
  const auto deadline = std::chrono::steady_clock::now() + grace;
  while (!has_ended(program, usage) && std::chrono::steady_clock::now() < deadline) wait(1, 20);
}

/// For when the program has been reaped.
void await_orphans(Usage& usage) {
  const auto began = std::chrono::steady_clock::now();
  const Seconds most = std::min(lingering_share * usage.wall, longest_lingering);
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  Seconds waited{};
  for (pid_t ended = 0; (ended = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    usage.left_work = ended == 0 && waited >= most;
    if (usage.left_work) break;
    const timespec left{0, static_cast<long>((most - waited).count() * 1e9)};
    if (ended == 0) sigtimedwait(&children, nullptr, &left);
    waited = std::chrono::steady_clock::now() - began;
  }
  usage.wall += waited;
  rusage all{};
  getrusage(RUSAGE_CHILDREN, &all);
  set_cpu(usage, all);
}

/// Calls `visit` with the number of each entry that has one.
template <class Visit>
void for_each_number_in(const char* path, Visit visit) {
  const int folder = open(path, O_RDONLY | O_DIRECTORY);
  alignas(dirent64) std::array<char, 4096> entries{};
  for (ssize_t size = 0; (size = getdents64(folder, entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      at += entry->d_reclen;
      if (const auto number = parse_number<pid_t>(entry->d_name)) visit(*number);
    }
  }
  close(folder);
}

/// Ends the children that left the program's group, and tells whether there were any. Not every
/// kernel lists a process's children, but waitid() accepts no others.
bool end_orphans(Usage& usage) {
  siginfo_t child{};
  const auto is_child = [&](idtype_t type, pid_t id) {
    return waitid(type, static_cast<id_t>(id), &child, WEXITED | WNOHANG | WNOWAIT) == 0;
  };
  if (!is_child(P_ALL, 0)) return false;
  bool found = false;
  for_each_number_in("/proc", [&](pid_t id) {
    if (is_child(P_PID, id) && kill(id, SIGKILL) == 0) found = reap_orphan(id, usage) || found;
  });
  return found;
}

/// Calls `visit` with each child of any of its threads.
template <class Visit>
void for_each_child_of(pid_t process, Visit visit) {
  for_each_number_in(path_of("/proc/{}/task", process).data(), [&](pid_t thread) {
    const int file = open(path_of("/proc/{0}/task/{0}/children", thread).data(), O_RDONLY);
    std::array<char, 4096> text{};
    pid_t child = 0;
    for (ssize_t size = 0; (size = read(file, text.data(), text.size())) > 0;) {
      for (const char digit : std::span{text}.first(static_cast<std::size_t>(size))) {
        if (digit == ' ') visit(child);
        child = digit == ' ' ? 0 : 10 * child + (digit - '0');
      }
    }
    close(file);
  });
}

}  // namespace

std::span<const pid_t> descendants() {
  static std::array<pid_t, max_descendants> found;
  std::size_t count = 0;
  const auto add = [&](pid_t child) {
    if (count < found.size()) found[count++] = child;
  };
  for_each_child_of(getpid(), add);
  for (std::size_t next = 0; next < count; ++next) for_each_child_of(found[next], add);
  return std::span{found}.first(count);
}

void kill_descendants() {
  for (Usage unused; end_orphans(unused);) continue;
}

void be_guard(const GuardOrders& orders) {
  // What is aimed at the caller, by its group or its name, must not hit the guard.
  setpgid(0, 0);
  prctl(PR_SET_NAME, "child-guard");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  keep_only(orders);
  if (!orders.options.folder.empty() && chdir(orders.options.folder.c_str()) < 0) give_up(caller);

  // An ignored signal would stay ignored in the program.
  for (int number = 1; number < NSIG; ++number) std::signal(number, SIG_DFL);
  if (orders.options.short_turns) ask_for_short_turns();
  if (orders.options.layout) fix_layout(*orders.options.layout);
  if (const int cpu = orders.options.cpu.value_or(-1); cpu >= 0) {
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(static_cast<std::size_t>(cpu), &only);
    if (sched_setaffinity(0, sizeof only, &only) < 0) give_up(caller);
  }
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  const int child_signals = signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK);
  if (child_signals < 0) give_up(caller);

  const auto started = std::chrono::steady_clock::now();
  const pid_t program = start(orders);
  rusage own{};
  getrusage(RUSAGE_SELF, &own);
  tell(caller, GuardMessage::Kind::started, program);

  Usage usage{.floor_bytes = own.ru_maxrss * 1024};
  wait_or_stop(program, child_signals, usage);
  usage.wall = std::chrono::steady_clock::now() - started;
  add_main_thread(usage, program);
  if (!orders.options.awaits_orphans) kill(-program, SIGKILL);
  // A program that took another user's rights cannot be killed, and is not waited for.
  int status = SIGKILL;
  rusage used{};
  wait4(program, &status, kill(program, SIGKILL) == 0 ? 0 : WNOHANG, &used);
  add_resources(usage, used);
  if (orders.options.awaits_orphans) await_orphans(usage);
  while (end_orphans(usage)) continue;
  tell(caller, GuardMessage::Kind::ended, status, usage);
  _exit(0);
}

}  // namespace weir::host
