/// Clears up after DPDK's af_xdp driver.
#pragma once

#include <fcntl.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>

#include "core/descriptor.hpp"
#include "core/text.hpp"

namespace weir::link::dpdk {

/// Its parent had other threads, so it makes nothing but system calls.
[[noreturn]] inline void sweep_after(int lifeline, std::uint32_t interface) {
  setsid();
  dup2(lifeline, STDIN_FILENO);
  close_range(STDIN_FILENO + 1, ~0U, 0);
  char unused = 0;
  while (read(STDIN_FILENO, &unused, 1) < 0 && errno == EINTR) continue;

  struct Number {
    nlattr header;
    int value;
  };
  struct Request {
    nlmsghdr header{sizeof(Request), RTM_SETLINK, NLM_F_REQUEST, 0, 0};
    ifinfomsg link{};
    nlattr xdp{sizeof(nlattr) + 2 * sizeof(Number), NLA_F_NESTED | IFLA_XDP};
    Number program{{sizeof(Number), IFLA_XDP_FD}, -1};
    Number mode{{sizeof(Number), IFLA_XDP_FLAGS}, 0};
  } request;
  request.link.ifi_index = static_cast<int>(interface);
  const int kernel = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
  if (kernel < 0) _exit(1);
  for (const unsigned mode : {XDP_FLAGS_DRV_MODE, XDP_FLAGS_SKB_MODE}) {
    request.mode.value = static_cast<int>(mode);
    send(kernel, &request, sizeof request, 0);
  }
  _exit(0);
}

/// Removes an interface's XDP program if this process dies: the driver attaches one in the old way,
/// which outlives a process that is killed. It is a child process that waits for the end of a pipe,
/// and so needs nothing of this one's.
class XdpSweeper {
 public:
  explicit XdpSweeper(std::uint32_t interface) {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
    const Descriptor far_end{ends[0]};
    lifeline_ = Descriptor{ends[1]};
    child_ = checked(fork(), "cannot start a process");
    if (child_ == 0) sweep_after(far_end.get(), interface);
  }
  /// Leaves the program alone.
  ~XdpSweeper() {
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }

 private:
  Descriptor lifeline_;
  pid_t child_;
};

/// Each as "socket:[INODE]".
inline std::set<std::string> mapped_sockets() {
  std::set<std::string> sockets;
  std::ifstream maps("/proc/self/maps");
  for (std::string word; maps >> word;) {
    if (word.starts_with("socket:[")) sockets.insert(word);
  }
  return sockets;
}

/// In DPDK 22.11.11 the driver unmaps a queue's rings as the port closes, but miscounts the users
/// of their memory, and leaves the socket open. That holds the queue, so no later run could have
/// it.
///
/// Make this before the port is closed. At its end it closes each socket that has lost its rings
/// since then, and is still open.
class LeftoverSockets {
 public:
  LeftoverSockets() : had_rings_(mapped_sockets()) {}
  LeftoverSockets(const LeftoverSockets&) = delete;
  LeftoverSockets& operator=(const LeftoverSockets&) = delete;
  ~LeftoverSockets() {
    for (const std::string& in_use : mapped_sockets()) had_rings_.erase(in_use);
    std::error_code gone;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/thread-self/fd", gone)) {
      if (!had_rings_.contains(std::filesystem::read_symlink(entry, gone))) continue;
      if (const auto number = parse_number<int>(entry.path().filename().string())) close(*number);
    }
  }

 private:
  std::set<std::string> had_rings_;
};

}  // namespace weir::link::dpdk
