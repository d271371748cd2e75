/// What a thread waits in: by the number of its system call, or by the names on its stack.
#pragma once

#include <string_view>

#include "watch/stacks/call_tree.hpp"

namespace weir::watch {

enum class WaitCall : std::uint8_t {
  unknown,
  sleep,
  lock,
  barrier,
  futex,  ///< Any other wait for a thread: a condition, a semaphore, a join.
  child,
  read,
  write,
  socket,
  poll,
  serve,  ///< accept, or epoll.
  disk,
  other,
};

WaitCall wait_call_of(long system_call);
/// `known` is what the system call's number gave, which names can only refine.
WaitCall wait_call_of(const CallTree& tree, StackId stack, WaitCall known = WaitCall::unknown);
/// Whether it is the C library's name for a call that can wait.
bool is_system_call(std::string_view name);

}  // namespace weir::watch
