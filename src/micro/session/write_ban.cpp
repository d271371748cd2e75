#include "micro/session/write_ban.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cerrno>

#include "host/call_filter.hpp"

namespace weir::micro {

bool ban_writes() {
  // With this limit the kernel neither writes a core file nor pipes one to a crash reporter.
  const rlimit no_core{1, 1};
  setrlimit(RLIMIT_CORE, &no_core);

  host::CallFilter filter;
  filter.answer({SYS_mkdirat, SYS_mknodat, SYS_unlinkat, SYS_renameat, SYS_renameat2, SYS_linkat,
                 SYS_symlinkat, SYS_truncate},
                SECCOMP_RET_KILL_PROCESS);
  // Their flags are out of a filter's sight, and callers fall back on the older calls.
  filter.answer({SYS_clone3, SYS_openat2}, SECCOMP_RET_ERRNO | ENOSYS);
  filter.answer_by_flags(SYS_openat, 2, O_APPEND, O_CREAT | O_TRUNC, SECCOMP_RET_KILL_PROCESS);
  // Threads share their descriptors, and programs do not.
  filter.answer_by_flags(SYS_clone, 0, CLONE_FILES, 0, SECCOMP_RET_KILL_PROCESS);
#if defined(__x86_64__)
  filter.answer({SYS_creat, SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_rename, SYS_link, SYS_symlink,
                 SYS_fork, SYS_vfork},
                SECCOMP_RET_KILL_PROCESS);
  filter.answer_by_flags(SYS_open, 1, O_APPEND, O_CREAT | O_TRUNC, SECCOMP_RET_KILL_PROCESS);
#endif
  return filter.install();
}

}  // namespace weir::micro
