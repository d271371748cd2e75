/// Which of a port's addresses to use.
#pragma once

#include <infiniband/verbs.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "host/address.hpp"

namespace weir::link::rdma {

inline std::string_view fabric_name(std::uint32_t gid_type) {
  if (gid_type == IBV_GID_TYPE_IB) return "InfiniBand";
  return gid_type == IBV_GID_TYPE_ROCE_V1 ? "RoCE v1" : "RoCE v2";
}

inline bool is_ipv4(const ibv_gid& gid) {
  constexpr std::array<std::uint8_t, 12> prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  return std::ranges::equal(prefix, std::span{gid.raw}.first(prefix.size()));
}

/// This end of the control connection.
struct Local {
  host::Address address;
  /// Its interface's, as text. IPoIB's ends in the GUID of its port, as that port's GID does.
  std::string hardware_address;
};

/// Higher is better. The port or address that reached the other end is known to work; otherwise
/// RoCE version 2 and addresses that can be routed come first, since index 0 is often neither.
inline int merit(const ibv_gid_entry& entry, const Local& local) {
  if (entry.gid_type == IBV_GID_TYPE_IB) {
    const std::string guid = host::hardware_text(std::as_bytes(std::span{entry.gid.raw}).last(8));
    return local.hardware_address.ends_with(guid) ? 8 : entry.gid_index == 0 ? 7 : 0;
  }
  const bool v4 = is_ipv4(entry.gid);
  const auto address = std::as_bytes(std::span{entry.gid.raw}).last(v4 ? 4 : 16);
  const bool link_local = entry.gid.raw[0] == 0xfe && (entry.gid.raw[1] & 0xc0) == 0x80;
  return (std::ranges::equal(address, local.address.bytes()) ? 8 : 0) +
         (entry.gid_type == IBV_GID_TYPE_ROCE_V2 ? 4 : 0) +
         (v4           ? 2
          : link_local ? 0
                       : 1);
}

}  // namespace weir::link::rdma
