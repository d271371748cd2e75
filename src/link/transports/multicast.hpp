/// A multicast group, on the interface that leads to the other end.
#pragma once

#include "link/transports/socket_transport.hpp"

namespace weir::link {

class MulticastGroup {
 public:
  /// Throws InputError if the group is not of the IP version of `ends`.
  MulticastGroup(const SocketChoices& chosen, const Ends& ends);

  /// A receiver binds to it, and a sender connects to it, each with the receiver's port.
  [[nodiscard]] const host::Address& address() const { return address_; }
  /// These throw MeasureError.
  void prepare_sender(const host::Socket& socket) const;
  void join(const host::Socket& socket) const;

 private:
  host::Address address_;
  int interface_;
  int ttl_;
};

}  // namespace weir::link
