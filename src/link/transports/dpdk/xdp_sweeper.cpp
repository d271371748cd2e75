#include "link/transports/dpdk/xdp_sweeper.hpp"

#include <fcntl.h>
#include <linux/if_link.h>
#include <linux/rtnetlink.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

namespace weir::link::dpdk {
namespace {

/// Its parent had other threads, so it makes nothing but system calls.
[[noreturn]] void sweep_after(int lifeline, std::uint32_t interface) {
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

}  // namespace

XdpSweeper::XdpSweeper(std::uint32_t interface) {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
  const Descriptor far_end{ends[0]};
  lifeline_ = Descriptor{ends[1]};
  child_ = checked(fork(), "cannot start a process");
  if (child_ == 0) sweep_after(far_end.get(), interface);
}

XdpSweeper::~XdpSweeper() {
  kill(child_, SIGKILL);
  waitpid(child_, nullptr, 0);
}

}  // namespace weir::link::dpdk
