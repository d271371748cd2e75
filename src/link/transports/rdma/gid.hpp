/// Which port to use, and which of its addresses.
#pragma once

#include <infiniband/verbs.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <tuple>

#include "host/address.hpp"

namespace weir::link::rdma {

/// Weir's own. The kernel gives iWARP's GID, which is only a MAC address, the type of InfiniBand's.
inline constexpr std::uint32_t iwarp_gid_type = IBV_GID_TYPE_ROCE_V2 + 1;

inline std::string_view fabric_name(std::uint32_t gid_type) {
  if (gid_type == iwarp_gid_type) return "iWARP";
  if (gid_type == IBV_GID_TYPE_IB) return "InfiniBand";
  return gid_type == IBV_GID_TYPE_ROCE_V1 ? "RoCE v1" : "RoCE v2";
}

inline bool is_ipv4(const ibv_gid& gid) {
  constexpr std::array<std::uint8_t, 12> prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  return std::ranges::equal(prefix, std::span{gid.raw}.first(prefix.size()));
}

/// The top bit of a key marks a full member. Two limited members cannot talk.
inline bool partitions_meet(std::uint64_t one, std::uint64_t other) {
  return ((one ^ other) & 0x7fff) == 0 && ((one | other) & 0x8000) != 0;
}

/// This end of the control connection.
struct Local {
  host::Address address;
  /// Its interface's, as text. IPoIB's ends in the GUID of its port, as that port's GID does.
  std::string hardware_address;
};

inline bool is_in_use(const ibv_gid_entry& entry, const Local& local) {
  const auto bytes = std::as_bytes(std::span{entry.gid.raw});
  if (entry.gid_type == IBV_GID_TYPE_IB) {
    return local.hardware_address.ends_with(host::hardware_text(bytes.last(8)));
  }
  return std::ranges::equal(bytes.last(is_ipv4(entry.gid) ? 4 : 16), local.address.bytes());
}

struct Candidate {
  ibv_gid_entry entry;
  /// Of its port.
  double gbit_per_second = 0;
};

/// The port or address that reached the other end is known to work. But RoCE on a port that is
/// slower than InfiniBand's is the management network. Otherwise InfiniBand comes first, and then
/// RoCE version 2 and addresses that can be routed, since index 0 is often neither.
inline std::size_t best_of(std::span<const Candidate> candidates, const Local& local) {
  double infiniband = 0;
  for (const Candidate& one : candidates) {
    if (one.entry.gid_type == IBV_GID_TYPE_IB)
      infiniband = std::max(infiniband, one.gbit_per_second);
  }
  const auto merit = [&](const Candidate& one) {
    const ibv_gid& gid = one.entry.gid;
    const bool is_ib = one.entry.gid_type == IBV_GID_TYPE_IB;
    const bool link_local = gid.raw[0] == 0xfe && (gid.raw[1] & 0xc0) == 0x80;
    return std::tuple{is_in_use(one.entry, local) && (is_ib || one.gbit_per_second >= infiniband),
                      is_ib && one.entry.gid_index == 0,
                      one.entry.gid_type == IBV_GID_TYPE_ROCE_V2,
                      is_ipv4(gid),
                      !link_local,
                      one.gbit_per_second};
  };
  return static_cast<std::size_t>(std::ranges::max_element(candidates, {}, merit) -
                                  candidates.begin());
}

}  // namespace weir::link::rdma
