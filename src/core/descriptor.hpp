/// Ownership of a file descriptor, and errors from system calls.
#pragma once

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <weir/error.hpp>

namespace weir {

/// "what: reason".
inline std::string describe_errno(std::string_view what, int error = errno) {
  return std::string{what} + ": " + std::generic_category().message(error);
}

/// Passes on the result of a system call, or throws MeasureError if it is negative.
template <class T>
T checked(T result, std::string_view what) {
  if (result < 0) throw MeasureError(describe_errno(what));
  return result;
}

/// Throws MeasureError, which begins with `what`.
inline void write_all(int descriptor, std::string_view bytes, std::string_view what) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && (errno == EINTR || errno == EAGAIN)) {
      pollfd room{descriptor, POLLOUT, 0};
      ::poll(&room, 1, -1);
    } else {
      bytes.remove_prefix(static_cast<std::size_t>(checked(written, what)));
    }
  }
}

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

}  // namespace weir
