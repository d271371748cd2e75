#include "link/transports/rdma/address.hpp"

#include <random>
#include <sstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "link/transports/rdma/gid.hpp"

namespace weir::link::rdma {
namespace {

/// Packet and queue-pair numbers have 24 bits.
constexpr std::uint64_t most_24_bits = 0xffffff;

std::string describe(const LaneAddress& address) {
  const auto type = static_cast<std::uint32_t>(address.gid_type);
  if (type != IBV_GID_TYPE_ROCE_V2) return std::string{fabric_name(type)};
  return fmt::format("{} over IPv{}", fabric_name(type), is_ipv4(address.gid) ? 4 : 6);
}

}  // namespace

LaneAddress LaneAddress::of(const RdmaPort& port) {
  // The first limit is the one that applies, but bnxt_re checks against the second.
  const int reads = std::min(port.limits.max_qp_rd_atom, port.limits.max_qp_init_rd_atom);
  return {.gid = port.gid.gid,
          .gid_type = port.gid.gid_type,
          .global = port.global ? 1U : 0U,
          .lid = port.state.lid,
          .pkey = port.pkey,
          .mtu = port.state.active_mtu,
          .reads = static_cast<std::uint64_t>(std::clamp(reads, 0, 128)),
          .first_psn = std::random_device{}() & most_24_bits};
}

std::string LaneAddress::text() const {
  return fmt::format("{} {} {} {} {} {} {} {} {} {} {} {}", fmt::join(gid.raw, " "), gid_type,
                     global, lid, pkey, mtu, reads, first_psn, buffer, key, manager_port,
                     fmt::join(pair_numbers, " "));
}

LaneAddress LaneAddress::parse(const std::string& text, std::size_t pairs) {
  std::istringstream words(text);
  bool sound = true;
  const auto next = [&](std::uint64_t most) {
    std::uint64_t number = 0;
    sound = sound && words >> number && number <= most;
    return number;
  };
  LaneAddress address;
  for (std::uint8_t& byte : address.gid.raw) byte = static_cast<std::uint8_t>(next(UINT8_MAX));
  address.gid_type = next(iwarp_gid_type);
  address.global = next(1);
  address.lid = next(UINT16_MAX);
  address.pkey = next(UINT16_MAX);
  address.mtu = next(IBV_MTU_4096);
  address.reads = next(UINT8_MAX);
  address.first_psn = next(most_24_bits);
  address.buffer = next(UINT64_MAX);
  address.key = next(UINT32_MAX);
  address.manager_port = next(UINT16_MAX);
  while (address.pair_numbers.size() < pairs) address.pair_numbers.push_back(next(most_24_bits));
  if (!sound || !words.eof() || address.mtu < IBV_MTU_256) {
    throw MeasureError("the peer sent a malformed RDMA address");
  }
  return address;
}

bool LaneAddress::same_port_as(const LaneAddress& other) const {
  return lid == other.lid && std::ranges::equal(gid.raw, other.gid.raw);
}

void LaneAddress::check_reaches(const LaneAddress& other) const {
  if (describe(*this) != describe(other)) {
    throw MeasureError(
        fmt::format("one end would use {} and the other {}; choose alike at both with -d and -x",
                    describe(*this), describe(other)));
  }
  if (!partitions_meet(pkey, other.pkey)) {
    throw MeasureError(fmt::format(
        "the ends' partition keys, {:#x} and {:#x}, do not let them talk; give each end the "
        "--pkey-index of one partition, of which one at least is a full member",
        pkey, other.pkey));
  }
}

}  // namespace weir::link::rdma
