/// Closes the sockets that DPDK's af_xdp driver forgets.
///
/// In DPDK 22.11.11 it unmaps a queue's rings as the port closes, but miscounts the users of their
/// memory, and leaves the socket open. That holds the queue, so no later run could have it.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <string>

#include "core/text.hpp"

namespace weir::link::dpdk {

/// Each as "socket:[INODE]".
inline std::set<std::string> mapped_sockets() {
  std::set<std::string> sockets;
  std::ifstream maps("/proc/self/maps");
  for (std::string word; maps >> word;) {
    if (word.starts_with("socket:[")) sockets.insert(word);
  }
  return sockets;
}

/// Make it before the port is closed. At its end it closes each socket that has lost its rings
/// since then, and is still open.
class LeftoverSockets {
 public:
  LeftoverSockets() : had_rings_(mapped_sockets()) {}
  LeftoverSockets(const LeftoverSockets&) = delete;
  LeftoverSockets& operator=(const LeftoverSockets&) = delete;
  ~LeftoverSockets() {
    for (const std::string& in_use : mapped_sockets()) had_rings_.erase(in_use);
    std::error_code gone;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/thread-self/fd", gone)) {
      if (!had_rings_.contains(std::filesystem::read_symlink(entry, gone))) continue;
      if (const auto number = parse_number<int>(entry.path().filename().string())) close(*number);
    }
  }

 private:
  std::set<std::string> had_rings_;
};

}  // namespace weir::link::dpdk
