/// The XDP program that hands Weir its own datagrams, and the kernel everything else.
#pragma once

#include <span>

#include "core/descriptor.hpp"
#include "host/interfaces.hpp"

namespace weir::link::xdp {

/// In a driver, the program would see the frames of its ports, which no socket on it may take.
inline bool joins_ports(const host::Interface& interface) {
  return interface.kind == "bond" || interface.kind == "team";
}

/// It is attached through a BPF link. So the kernel removes it when the process ends, however it
/// ends, and refuses it where another program is attached.
class Filter {
 public:
  /// Takes UDP to `lanes`, which differ only in port. With `usual_frames` none is longer than an
  /// MTU of 1500 allows, so no driver splits them. Throws MeasureError.
  Filter(const host::Interface& interface, std::span<const host::Address> lanes,
         std::uint32_t queues, bool usual_frames);

  /// Until then, what comes on that queue goes to the kernel.
  void deliver(std::uint32_t queue, int socket) const;
  /// It runs in the driver, and not after the kernel has made a socket buffer.
  [[nodiscard]] bool is_native() const { return native_; }

 private:
  Descriptor sockets_;
  Descriptor link_;
  bool native_ = true;
};

/// Throws MeasureError, with advice if `error` means a want of privilege.
[[noreturn]] void fail(std::string_view what, int error);

}  // namespace weir::link::xdp
