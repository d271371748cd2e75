/// A forked copy of this process that does one job, and exchanges numbers with its parent.
#pragma once

#include <functional>
#include <optional>

#include "core/descriptor.hpp"

namespace weir::watch {

class HelperProcess {
 public:
  /// `body` gets its end of the socket, runs with every signal blocked, and must not allocate or
  /// lock. If the system has no room for the process, nothing is ever received.
  explicit HelperProcess(const std::function<void(int socket)>& body);
  HelperProcess(const HelperProcess&) = delete;
  HelperProcess& operator=(const HelperProcess&) = delete;
  /// Kills it.
  ~HelperProcess();

  /// The errno that kept it from starting.
  [[nodiscard]] int start_error() const { return start_error_; }
  [[nodiscard]] int socket() const { return socket_.get(); }
  void send(int number) const;
  /// Nothing once it has ended, or after that many milliseconds.
  [[nodiscard]] std::optional<int> receive(int patience_ms = -1) const;

 private:
  Descriptor socket_;
  int id_ = -1;
  int start_error_ = ECHILD;
};

/// For the body: it keeps only `socket`, as its standard input, and takes another name, so that a
/// signal aimed at Weir by name passes it by. The next two then work.
void become_helper(const char* name, int socket);
void tell_parent(int number, int socket = STDIN_FILENO);
/// Nothing once the parent has gone.
std::optional<int> hear_parent();

}  // namespace weir::watch
