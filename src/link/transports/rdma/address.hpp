/// What the two ends of a lane tell each other.
#pragma once

#include <string>
#include <vector>

#include "link/transports/rdma/port.hpp"

namespace weir::link::rdma {

struct LaneAddress {
  ibv_gid gid{};
  std::uint64_t gid_type = 0;
  std::uint64_t global = 0;
  std::uint64_t lid = 0;
  std::uint64_t pkey = 0;
  /// An ibv_mtu.
  std::uint64_t mtu = 0;
  /// How many reads it can answer at once.
  std::uint64_t reads = 0;
  std::uint64_t first_psn = 0;
  /// The buffer that the other end may use, if there is one.
  std::uint64_t buffer = 0;
  std::uint64_t key = 0;
  /// Where a server's ConnectionManager listens.
  std::uint64_t manager_port = 0;
  std::vector<std::uint64_t> pair_numbers;

  /// The port's part, and a random first packet number.
  static LaneAddress of(const RdmaPort& port);
  /// Throws MeasureError unless it is whole, in range and for that many queue pairs.
  static LaneAddress parse(const std::string& text, std::size_t pairs);
  [[nodiscard]] std::string text() const;

  [[nodiscard]] bool same_port_as(const LaneAddress& other) const;
  /// Throws MeasureError if the two cannot talk, which would otherwise show only as a timeout.
  void check_reaches(const LaneAddress& other) const;
};

}  // namespace weir::link::rdma
