#include "host/interfaces.hpp"

#include <libmnl/libmnl.h>
#include <linux/gen_stats.h>
#include <linux/if.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <map>
#include <memory>

#include <fmt/format.h>

namespace weir::host {
namespace {

/// One question to the kernel. `Header` is the fixed part of its messages.
template <class Header>
class Query {
 public:
  using Handler = std::function<void(const Header&, const nlattr&)>;

  Query(std::uint16_t type, const Header& header, bool dump = false)
      : request_(mnl_nlmsg_put_header(buffer_.data())) {
    request_->nlmsg_type = type;
    request_->nlmsg_flags = NLM_F_REQUEST | (dump ? NLM_F_DUMP : NLM_F_ACK);
    std::memcpy(mnl_nlmsg_put_extra_header(request_, sizeof header), &header, sizeof header);
  }

  void add(std::uint16_t type, std::span<const std::byte> bytes) {
    mnl_attr_put(request_, type, bytes.size(), bytes.data());
  }

  /// Calls `handle` for each attribute of each message of the answer.
  bool ask(Handler handle) {
    const std::unique_ptr<mnl_socket, int (*)(mnl_socket*)> socket(
        mnl_socket_open2(NETLINK_ROUTE, SOCK_CLOEXEC), mnl_socket_close);
    if (!socket || mnl_socket_sendto(socket.get(), request_, request_->nlmsg_len) < 0) return false;
    int state = MNL_CB_OK;
    while (state > MNL_CB_STOP) {
      const ssize_t size = mnl_socket_recvfrom(socket.get(), buffer_.data(), buffer_.size());
      if (size < 0) return false;
      state = mnl_cb_run(buffer_.data(), static_cast<std::size_t>(size), 0, 0, on_message, &handle);
    }
    return state == MNL_CB_STOP;
  }

 private:
  static int on_message(const nlmsghdr* message, void* handler) {
    const auto& header = *static_cast<const Header*>(mnl_nlmsg_get_payload(message));
    const auto* end = static_cast<const char*>(mnl_nlmsg_get_payload_tail(message));
    for (const auto* at =
             static_cast<nlattr*>(mnl_nlmsg_get_payload_offset(message, sizeof header));
         mnl_attr_ok(at, static_cast<int>(end - reinterpret_cast<const char*>(at)));
         at = mnl_attr_next(at)) {
      (*static_cast<Handler*>(handler))(header, *at);
    }
    return MNL_CB_OK;
  }

  std::vector<char> buffer_ = std::vector<char>(32768);
  nlmsghdr* request_;
};

const nlattr* nested(const nlattr& parent, std::uint16_t type) {
  std::pair<std::uint16_t, const nlattr*> search{type, nullptr};
  const auto match = [](const nlattr* child, void* data) {
    auto& [wanted, found] = *static_cast<decltype(search)*>(data);
    if (mnl_attr_get_type(child) == wanted) found = child;
    return MNL_CB_OK;
  };
  mnl_attr_parse_nested(&parent, match, &search);
  return search.second;
}

/// Kernels add fields to the end of these structures, so the sizes may differ.
template <class T>
T payload_as(const nlattr& attribute) {
  T value{};
  std::memcpy(&value, mnl_attr_get_payload(&attribute),
              std::min<std::size_t>(sizeof value, mnl_attr_get_payload_len(&attribute)));
  return value;
}

std::span<const std::byte> bytes_of(const nlattr& attribute) {
  return {static_cast<const std::byte*>(mnl_attr_get_payload(&attribute)),
          mnl_attr_get_payload_len(&attribute)};
}

std::string text_of(const nlattr& attribute) {
  const char* const text = mnl_attr_get_str(&attribute);
  return {text, strnlen(text, mnl_attr_get_payload_len(&attribute))};
}

void read_link_attribute(Interface& found, const ifinfomsg& header, const nlattr& attribute) {
  found.index = static_cast<std::uint32_t>(header.ifi_index);
  found.is_up = (header.ifi_flags & IFF_LOWER_UP) != 0;
  found.is_switched_on = (header.ifi_flags & IFF_UP) != 0;
  found.is_promiscuous = (header.ifi_flags & IFF_PROMISC) != 0;
  if ((header.ifi_flags & IFF_LOOPBACK) != 0) found.kind = "loopback";
  const std::uint16_t type = mnl_attr_get_type(&attribute);
  if (type == IFLA_IFNAME) found.name = text_of(attribute);
  if (type == IFLA_LINKINFO) {
    if (const nlattr* kind = nested(attribute, IFLA_INFO_KIND)) found.kind = text_of(*kind);
  }
  if (type == IFLA_STATS64) {
    const auto counts = payload_as<rtnl_link_stats64>(attribute);
    found.transmit_drops = counts.tx_dropped + counts.tx_errors;
    found.receive_drops = counts.rx_dropped + counts.rx_errors + counts.rx_missed_errors;
    found.receive_errors = counts.rx_errors - std::min(counts.rx_errors, counts.rx_over_errors +
                                                                             counts.rx_fifo_errors);
    found.sent_packets = counts.tx_packets;
    found.sent_bytes = counts.tx_bytes;
    found.received_packets = counts.rx_packets;
    found.received_bytes = counts.rx_bytes;
  }
  if (type == IFLA_MTU) found.mtu = payload_as<std::uint32_t>(attribute);
  if (type == IFLA_TXQLEN) found.transmit_queue_length = payload_as<std::uint32_t>(attribute);
  if (type == IFLA_NUM_RX_QUEUES) found.receive_queues = payload_as<std::uint32_t>(attribute);
  if (type == IFLA_QDISC) found.qdisc = text_of(attribute);
  if (type == IFLA_ADDRESS) found.hardware_address = hardware_text(bytes_of(attribute));
  if (type == IFLA_MASTER) found.has_master = true;
  if (type == IFLA_XDP) {
    const nlattr* mode = nested(attribute, IFLA_XDP_ATTACHED);
    found.has_xdp_program = mode != nullptr && payload_as<std::uint8_t>(*mode) != XDP_ATTACHED_NONE;
  }
}

}  // namespace

bool Subnet::contains(const Address& other) const {
  if (other.family() != address.family()) return false;
  for (unsigned bit = 0; bit < prefix && bit < 8 * address.bytes().size(); ++bit) {
    const std::byte differences = address.bytes()[bit / 8] ^ other.bytes()[bit / 8];
    if ((differences & (std::byte{0x80} >> (bit % 8))) != std::byte{0}) return false;
  }
  return true;
}

std::optional<Route> route_to(const Address& destination, const Address* source,
                              std::uint32_t interface) {
  const auto bits = static_cast<unsigned char>(8 * destination.bytes().size());
  Query<rtmsg> query(RTM_GETROUTE, {.rtm_family = static_cast<unsigned char>(destination.family()),
                                    .rtm_dst_len = bits,
                                    .rtm_src_len = source != nullptr ? bits : std::uint8_t{0}});
  query.add(RTA_DST, destination.bytes());
  if (source != nullptr) query.add(RTA_SRC, source->bytes());
  const std::uint32_t scope = interface != 0 ? interface : destination.scope();
  if (scope != 0) query.add(RTA_OIF, std::as_bytes(std::span{&scope, 1}));

  Route route;
  query.ask([&](const rtmsg& header, const nlattr& attribute) {
    route.is_local = header.rtm_type == RTN_LOCAL;
    const std::uint16_t type = mnl_attr_get_type(&attribute);
    if (type == RTA_OIF) route.interface = payload_as<std::uint32_t>(attribute);
    if (type == RTA_GATEWAY || type == RTA_VIA) {
      // A gateway of the other IP version follows its family.
      const std::span<const std::byte> bytes = bytes_of(attribute);
      const std::size_t skipped = type == RTA_VIA ? sizeof(rtvia) : 0;
      if (bytes.size() > skipped) route.gateway = Address::of_bytes(bytes.subspan(skipped));
    }
  });
  if (route.interface == 0) return std::nullopt;
  return route;
}

std::optional<Mac> neighbour(std::uint32_t interface, const Address& address) {
  Query<ndmsg> query(RTM_GETNEIGH, {.ndm_family = static_cast<unsigned char>(address.family()),
                                    .ndm_ifindex = static_cast<int>(interface)});
  query.add(NDA_DST, address.bytes());
  std::optional<Mac> mac;
  // The kernel leaves out an address that it does not trust.
  query.ask([&](const ndmsg& /*header*/, const nlattr& attribute) {
    if (mnl_attr_get_type(&attribute) == NDA_LLADDR && bytes_of(attribute).size() == sizeof(Mac)) {
      mac = mac_at(bytes_of(attribute));
    }
  });
  return mac;
}

std::optional<std::vector<Subnet>> own_subnets() {
  std::vector<Subnet> subnets;
  Query<ifaddrmsg> query(RTM_GETADDR, {}, true);
  const bool answered = query.ask([&](const ifaddrmsg& header, const nlattr& attribute) {
    if (header.ifa_family != AF_INET && header.ifa_family != AF_INET6) return;
    const int own = header.ifa_family == AF_INET ? IFA_LOCAL : IFA_ADDRESS;
    if (mnl_attr_get_type(&attribute) != own) return;
    subnets.push_back({header.ifa_index, Address::of_bytes(bytes_of(attribute)),
                       header.ifa_prefixlen,
                       header.ifa_family == AF_INET6 && header.ifa_scope == RT_SCOPE_LINK});
  });
  if (!answered) return std::nullopt;
  return subnets;
}

std::optional<Interface> interface_at(std::uint32_t index) {
  Interface found;
  Query<ifinfomsg> query(RTM_GETLINK, {.ifi_index = static_cast<int>(index)});
  const bool answered = query.ask([&](const ifinfomsg& header, const nlattr& attribute) {
    read_link_attribute(found, header, attribute);
  });
  if (!answered) return std::nullopt;
  return found;
}

std::optional<std::vector<Interface>> all_interfaces() {
  // The kernel abandons a listing during which an interface came or went.
  for (int attempt = 0; attempt < 5; ++attempt) {
    std::map<std::uint32_t, Interface> found;
    Query<ifinfomsg> query(RTM_GETLINK, {}, true);
    // With a filter the kernel also makes room for the largest interface's message.
    const std::uint32_t filter = RTEXT_FILTER_SKIP_STATS;
    query.add(IFLA_EXT_MASK, std::as_bytes(std::span{&filter, 1}));
    const bool answered = query.ask([&](const ifinfomsg& header, const nlattr& attribute) {
      read_link_attribute(found[static_cast<std::uint32_t>(header.ifi_index)], header, attribute);
    });
    const auto subnets = answered ? own_subnets() : std::nullopt;
    if (!subnets) continue;
    for (const Subnet& own : *subnets) {
      if (!found.contains(own.interface)) continue;
      found[own.interface].addresses.push_back(
          fmt::format("{}/{}", own.address.text(), own.prefix));
    }
    std::vector<Interface> interfaces;
    interfaces.reserve(found.size());
    for (auto& [index, interface] : found) interfaces.push_back(std::move(interface));
    return interfaces;
  }
  return std::nullopt;
}

std::optional<std::uint64_t> qdisc_drops(std::uint32_t index) {
  std::uint64_t drops = 0;
  Query<tcmsg> query(RTM_GETQDISC, {.tcm_ifindex = static_cast<int>(index)}, true);
  const bool answered = query.ask([&](const tcmsg& header, const nlattr& attribute) {
    if (header.tcm_ifindex != static_cast<int>(index) || header.tcm_parent != TC_H_ROOT) return;
    if (mnl_attr_get_type(&attribute) != TCA_STATS2) return;
    if (const nlattr* queue = nested(attribute, TCA_STATS_QUEUE)) {
      drops = payload_as<gnet_stats_queue>(*queue).drops;
    }
  });
  if (!answered) return std::nullopt;
  return drops;
}

}  // namespace weir::host
