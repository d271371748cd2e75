#pragma once

#include <cerrno>
#include <system_error>

namespace bare {

/// Returns a system call's result, or throws its error under the name `call`.
template <typename Result>
Result checked(Result result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

/// As `checked`, but a call that would have blocked gives 0.
template <typename Result>
Result checked_poll(Result result, const char* call) {
  return result < 0 && errno == EAGAIN ? 0 : checked(result, call);
}

}  // namespace bare
