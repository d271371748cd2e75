#include "host/socket_chute.hpp"

#include <cstring>

namespace weir::host {
namespace {

/// One byte, with room for one descriptor beside it.
struct ChuteParcel {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
};

}  // namespace

SocketChute::SocketChute() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()),
          "cannot open a socket");
  inlet_ = Descriptor{ends[0]};
  outlet_ = Descriptor{ends[1]};
}

bool SocketChute::pass(const Socket& socket) const {
  ChuteParcel parcel;
  const int number = socket.get();
  cmsghdr* header = CMSG_FIRSTHDR(&parcel.message);
  header->cmsg_len = CMSG_LEN(sizeof number);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &number, sizeof number);
  return sendmsg(inlet_.get(), &parcel.message, MSG_NOSIGNAL) > 0;
}

std::optional<Socket> SocketChute::take() const {
  ChuteParcel parcel;
  if (recvmsg(outlet_.get(), &parcel.message, MSG_CMSG_CLOEXEC) < 0) return std::nullopt;
  cmsghdr* header = CMSG_FIRSTHDR(&parcel.message);
  if (header == nullptr) {
    errno = EMFILE;
    return std::nullopt;
  }
  int number = -1;
  std::memcpy(&number, CMSG_DATA(header), sizeof number);
  return Socket{Descriptor{number}};
}

}  // namespace weir::host
