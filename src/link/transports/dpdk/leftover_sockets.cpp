#include "link/transports/dpdk/leftover_sockets.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "core/text.hpp"

namespace weir::link::dpdk {
namespace {

/// Each as "socket:[INODE]".
std::set<std::string> mapped_sockets() {
  std::set<std::string> sockets;
  std::ifstream maps("/proc/self/maps");
  for (std::string word; maps >> word;) {
    if (word.starts_with("socket:[")) sockets.insert(word);
  }
  return sockets;
}

}  // namespace

LeftoverSockets::LeftoverSockets() : had_rings_(mapped_sockets()) {}

LeftoverSockets::~LeftoverSockets() {
  for (const std::string& in_use : mapped_sockets()) had_rings_.erase(in_use);
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/thread-self/fd", gone)) {
    if (!had_rings_.contains(std::filesystem::read_symlink(entry, gone))) continue;
    if (const auto number = parse_number<int>(entry.path().filename().string())) close(*number);
  }
}

}  // namespace weir::link::dpdk
