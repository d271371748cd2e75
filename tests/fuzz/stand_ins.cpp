#include "stand_ins.hpp"

#include <libmnl/libmnl.h>

#include <cstring>
#include <stdexcept>

namespace weir::fuzz {

std::string netlink_answer;

namespace {
bool has_answered = false;
}  // namespace

// These take the place of the functions in libmnl and the C library.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t mnl_socket_sendto(const mnl_socket* /*socket*/, const void* /*request*/,
                                     std::size_t size) {
  has_answered = netlink_answer.empty();
  return static_cast<ssize_t>(size);
}

extern "C" ssize_t mnl_socket_recvfrom(const mnl_socket* /*socket*/, void* buffer,
                                       std::size_t room) {
  if (has_answered) {
    const nlmsghdr done{.nlmsg_len = sizeof done, .nlmsg_type = NLMSG_DONE};
    std::memcpy(buffer, &done, sizeof done);
    return sizeof done;
  }
  has_answered = true;
  // A read beyond the answer finds no zero to stop at before the end of the buffer.
  std::memset(buffer, 0xff, room);
  return static_cast<ssize_t>(netlink_answer.copy(static_cast<char*>(buffer), room));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

extern "C" int getaddrinfo(const char* name, const char* /*service*/, const void* /*hints*/,
                           void* /*found*/) {
  throw std::logic_error(std::string{"broken promise: a parser looks up no name: "} + name);
}

}  // namespace weir::fuzz
