/// What the C fronts share: how errors are kept, and how text and options come in.
/// "Errors" in docs/c-and-lua.md has the convention as its users see it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <span>
#include <string>
#include <string_view>

#include "core/exit_status.hpp"

namespace weir {

/// The error that a C handle keeps, as no exception may cross into C.
class KeptError {
 public:
  /// With `first`, any thread may call it. `latest` is for a handle whose calls return failures.
  enum class Keep { first, latest };
  explicit KeptError(Keep which = Keep::first) : which_(which) {}

  /// Returns what `work` does; or if that throws, 0, false or null.
  template <class Work>
  auto guard(Work work) noexcept -> decltype(work()) {
    try {
      return work();
    } catch (const std::exception& error) {
      const std::scoped_lock lock(mutex_);
      if (status_ == 0 || which_ == Keep::latest) {
        message_ = error.what();
        status_ = exit_status(error);
      }
      return decltype(work())();
    }
  }

  /// 0; 2 for a wrong use of the API; 3 for any other error.
  [[nodiscard]] int status() const { return status_; }
  [[nodiscard]] const char* message() const { return status_ != 0 ? message_.c_str() : nullptr; }

 private:
  Keep which_;
  std::mutex mutex_;
  std::atomic<int> status_ = 0;
  std::string message_;
};

/// These answer for a handle that has a KeptError as its `error`, or that could not be made.
inline int status_of(const auto* handle) { return handle != nullptr ? handle->error.status() : 3; }
inline const char* message_of(const auto* handle) {
  return handle != nullptr ? handle->error.message()
                           : "the handle is null: it was opened with no name, or with no memory";
}

/// Throws InputError if it is null.
inline std::string_view given(const char* text, std::string_view what) {
  if (text == nullptr) throw InputError(std::string{what} + " is null");
  return text;
}

/// Takes a struct of options that has `size` bytes in the caller's header, which may be older or
/// newer than this library. Fields that the caller lacks are zero, and so are all if it is null.
///
/// A new field goes at the end and is 8 bytes wide, so that it never lies in another version's
/// padding. Zero must give the behaviour from before it.
template <class Options>
Options given_options(const Options* theirs, std::size_t size) {
  Options ours{};
  if (theirs == nullptr) return ours;
  const std::span bytes{reinterpret_cast<const unsigned char*>(theirs), size};
  const std::size_t known = std::min(size, sizeof ours);
  if (std::ranges::any_of(bytes.subspan(known), [](unsigned char byte) { return byte != 0; })) {
    throw InputError("an option is set that this version of Weir lacks; install a newer one");
  }
  std::memcpy(&ours, theirs, known);
  return ours;
}

}  // namespace weir
