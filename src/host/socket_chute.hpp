/// Passes sockets to a thread that has a descriptor table of its own; see OwnDescriptors.
#pragma once

#include "host/socket.hpp"

namespace weir::host {

class SocketChute {
 public:
  SocketChute();

  /// The only descriptor that the taker needs. It has input while a socket waits.
  [[nodiscard]] int outlet() const { return outlet_.get(); }

  /// False if the chute is full.
  [[nodiscard]] bool pass(const Socket& socket) const;
  /// Nothing if none waits, or the table is full; errno then says which.
  [[nodiscard]] std::optional<Socket> take() const;

 private:
  Descriptor inlet_;
  Descriptor outlet_;
};

}  // namespace weir::host
