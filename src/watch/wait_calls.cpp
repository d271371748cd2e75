#include "watch/wait_calls.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <array>

#include "core/lower_case.hpp"

namespace weir::watch {
namespace {

struct KnownCall {
  WaitCall call;
  std::string_view name;
  /// None for a function of the C library that ends in another's system call.
  long number = -1;
};

constexpr auto known_calls = std::to_array<KnownCall>({
    {WaitCall::sleep, "nanosleep", SYS_nanosleep},
    {WaitCall::sleep, "clock_nanosleep", SYS_clock_nanosleep},
    {WaitCall::sleep, "usleep"},
    {WaitCall::futex, "futex", SYS_futex},
    {WaitCall::futex, "syscall"},
    {WaitCall::lock, "flock", SYS_flock},
    {WaitCall::lock, "fcntl", SYS_fcntl},
    {WaitCall::child, "wait4", SYS_wait4},
    {WaitCall::child, "waitid", SYS_waitid},
    {WaitCall::child, "sigsuspend", SYS_rt_sigsuspend},
    {WaitCall::read, "read", SYS_read},
    {WaitCall::read, "readv", SYS_readv},
    {WaitCall::read, "splice", SYS_splice},
    {WaitCall::write, "write", SYS_write},
    {WaitCall::write, "writev", SYS_writev},
    {WaitCall::socket, "recv"},
    {WaitCall::socket, "recvfrom", SYS_recvfrom},
    {WaitCall::socket, "recvmsg", SYS_recvmsg},
    {WaitCall::socket, "recvmmsg", SYS_recvmmsg},
    {WaitCall::socket, "send"},
    {WaitCall::socket, "sendto", SYS_sendto},
    {WaitCall::socket, "sendmsg", SYS_sendmsg},
    {WaitCall::socket, "sendmmsg", SYS_sendmmsg},
    {WaitCall::socket, "sendfile", SYS_sendfile},
    {WaitCall::socket, "connect", SYS_connect},
    {WaitCall::poll, "ppoll", SYS_ppoll},
    {WaitCall::poll, "pselect", SYS_pselect6},
    {WaitCall::serve, "accept", SYS_accept},
    {WaitCall::serve, "accept4", SYS_accept4},
    {WaitCall::serve, "epoll_pwait", SYS_epoll_pwait},
    {WaitCall::serve, "epoll_pwait2", SYS_epoll_pwait2},
#ifdef SYS_poll
    {WaitCall::poll, "poll", SYS_poll},
    {WaitCall::poll, "select", SYS_select},
    {WaitCall::serve, "epoll_wait", SYS_epoll_wait},
    {WaitCall::child, "vfork", SYS_vfork},
#else
    {WaitCall::poll, "poll"},
    {WaitCall::poll, "select"},
    {WaitCall::serve, "epoll_wait"},
#endif
    {WaitCall::disk, "pread", SYS_pread64},
    {WaitCall::disk, "pwrite", SYS_pwrite64},
    {WaitCall::disk, "fsync", SYS_fsync},
    {WaitCall::disk, "fdatasync", SYS_fdatasync},
    {WaitCall::disk, "msync", SYS_msync},
    {WaitCall::disk, "sync", SYS_sync},
    {WaitCall::disk, "syncfs", SYS_syncfs},
    {WaitCall::disk, "io_getevents", SYS_io_getevents},
});

const KnownCall* call_named(std::string_view name) {
  for (const std::string_view prefix : {"__GI_", "__libc_", "__"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  for (const std::string_view suffix : {"_nocancel", "64"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  const auto* found = std::ranges::find(known_calls, name, &KnownCall::name);
  return found != known_calls.end() ? found : nullptr;
}

/// By the words that C, C++, Rust and OpenMP's runtimes have in their names.
WaitCall futex_use_named(const std::string& name) {
  const std::string lower = lower_case(name);
  const auto has = [&](const char* word) { return lower.find(word) != std::string::npos; };
  if (has("barrier")) return WaitCall::barrier;
  if (has("lll_lock") || has("lock_contended") || has("rwlock") || has("gomp_mutex") ||
      (has("mutex") && has("lock"))) {
    return WaitCall::lock;
  }
  return has("futex") || has("pthread_") || has("sem_") ? WaitCall::futex : WaitCall::unknown;
}

}  // namespace

bool is_system_call(std::string_view name) { return call_named(name) != nullptr; }

WaitCall wait_call_of(long system_call) {
  // Outside a system call, a thread waits for a page.
  if (system_call < 0) return WaitCall::disk;
  const auto* found = std::ranges::find(known_calls, system_call, &KnownCall::number);
  return found != known_calls.end() ? found->call : WaitCall::other;
}

WaitCall wait_call_of(const CallTree& tree, StackId stack, WaitCall known) {
  if (stack == no_stack) return known;
  if (known == WaitCall::unknown) {
    if (const KnownCall* call = call_named(tree.function_at(stack).name)) known = call->call;
  }
  if (known != WaitCall::unknown && known != WaitCall::futex) return known;
  for (; stack != no_stack; stack = tree.calls[stack].caller) {
    const CallTree::Function& function = tree.function_at(stack);
    if (function.author == Author::program) break;
    const WaitCall use = futex_use_named(function.name);
    if (use == WaitCall::lock || use == WaitCall::barrier) return use;
    if (use == WaitCall::futex) known = use;
    // Newer C libraries make every call that can be cancelled in one inner function.
    const KnownCall* call = call_named(function.name);
    if (call != nullptr && known == WaitCall::unknown) known = call->call;
  }
  return known == WaitCall::unknown ? WaitCall::other : known;
}

}  // namespace weir::watch
