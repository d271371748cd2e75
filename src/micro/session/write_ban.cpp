#include "micro/session/write_ban.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace weir::micro {
namespace {

/// A program for seccomp. It guards against accidents, and is no sandbox.
class CallFilter {
 public:
  CallFilter() { load(offsetof(seccomp_data, nr)); }

  void answer(std::initializer_list<std::uint32_t> calls, std::uint32_t action) {
    for (const std::uint32_t call : calls) {
      add({BPF_JMP | BPF_JEQ | BPF_K, 0, 1, call});
      end(action);
    }
  }

  /// Kills for that call if the flags in that argument have none of `harmless` and, unless that is
  /// 0, some of `harmful`.
  void ban_by_flags(std::uint32_t call, std::uint32_t argument, std::uint32_t harmless,
                    std::uint32_t harmful) {
    add({BPF_JMP | BPF_JEQ | BPF_K, 0, 5, call});
    load(offsetof(seccomp_data, args) + argument * sizeof(std::uint64_t));
    add({BPF_JMP | BPF_JSET | BPF_K, 2, 0, harmless});
    add({BPF_JMP | BPF_JSET | BPF_K, 0, static_cast<std::uint8_t>(harmful != 0 ? 1 : 0), harmful});
    end(SECCOMP_RET_KILL_PROCESS);
    end(SECCOMP_RET_ALLOW);
  }

  bool install() {
    end(SECCOMP_RET_ALLOW);
    const sock_fprog program{size_, steps_.data()};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
  }

 private:
  void add(sock_filter step) { steps_.at(size_++) = step; }
  void load(std::size_t at) {
    add({BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<std::uint32_t>(at)});
  }
  void end(std::uint32_t action) { add({BPF_RET | BPF_K, 0, 0, action}); }

  std::array<sock_filter, 80> steps_{};
  std::uint16_t size_ = 0;
};

}  // namespace

bool ban_writes() {
  // With this limit the kernel neither writes a core file nor pipes one to a crash reporter.
  const rlimit no_core{1, 1};
  setrlimit(RLIMIT_CORE, &no_core);

  CallFilter filter;
  filter.answer({SYS_mkdirat, SYS_mknodat, SYS_unlinkat, SYS_renameat, SYS_renameat2, SYS_linkat,
                 SYS_symlinkat, SYS_truncate},
                SECCOMP_RET_KILL_PROCESS);
  // Their flags are out of a filter's sight, and callers fall back on the older calls.
  filter.answer({SYS_clone3, SYS_openat2}, SECCOMP_RET_ERRNO | ENOSYS);
  filter.ban_by_flags(SYS_openat, 2, O_APPEND, O_CREAT | O_TRUNC);
  // Threads share their descriptors, and programs do not.
  filter.ban_by_flags(SYS_clone, 0, CLONE_FILES, 0);
#if defined(__x86_64__)
  filter.answer({SYS_creat, SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_rename, SYS_link, SYS_symlink,
                 SYS_fork, SYS_vfork},
                SECCOMP_RET_KILL_PROCESS);
  filter.ban_by_flags(SYS_open, 1, O_APPEND, O_CREAT | O_TRUNC);
#endif
  return filter.install();
}

}  // namespace weir::micro
