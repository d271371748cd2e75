/// Removes an interface's XDP program if this process dies.
///
/// DPDK's af_xdp driver attaches one in the old way, which outlives a process that is killed.
#pragma once

#include <cstdint>

#include "core/descriptor.hpp"

namespace weir::link::dpdk {

/// A child process that waits for the end of a pipe, and so needs nothing of this one's.
class XdpSweeper {
 public:
  explicit XdpSweeper(std::uint32_t interface);
  /// Leaves the program alone.
  ~XdpSweeper();

 private:
  Descriptor lifeline_;
  pid_t child_;
};

}  // namespace weir::link::dpdk
