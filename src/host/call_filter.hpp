/// A program for seccomp. It guards against accidents, and is no sandbox. It does not allocate.
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace weir::host {

class CallFilter {
 public:
  CallFilter() { load(offsetof(seccomp_data, nr)); }

  void answer(std::initializer_list<std::uint32_t> calls, std::uint32_t action) {
    for (const std::uint32_t call : calls) {
      add({BPF_JMP | BPF_JEQ | BPF_K, 0, 1, call});
      end(action);
    }
  }

  /// Answers that call so if the flags in that argument have none of `harmless` and, unless that is
  /// 0, some of `harmful`.
  void answer_by_flags(std::uint32_t call, std::uint32_t argument, std::uint32_t harmless,
                       std::uint32_t harmful, std::uint32_t action) {
    add({BPF_JMP | BPF_JEQ | BPF_K, 0, 5, call});
    load(offsetof(seccomp_data, args) + argument * sizeof(std::uint64_t));
    add({BPF_JMP | BPF_JSET | BPF_K, 2, 0, harmless});
    add({BPF_JMP | BPF_JSET | BPF_K, 0, static_cast<std::uint8_t>(harmful != 0 ? 1 : 0), harmful});
    end(action);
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

}  // namespace weir::host
