#include "link/transports/dpdk/device.hpp"

#include <net/if.h>
#include <rte_ethdev.h>
#include <rte_flow.h>

#include <atomic>
#include <cstring>

#include <fmt/format.h>

#include "core/lower_case.hpp"
#include "core/require.hpp"
#include "host/interfaces.hpp"
#include "link/frames/stream_format.hpp"
#include "link/transports/dpdk/eal.hpp"

namespace weir::link::dpdk {
namespace {

constexpr std::uint16_t wanted_receive_ring = 4096;
constexpr std::uint16_t wanted_transmit_ring = 1024;
constexpr unsigned pool_cache = RTE_MEMPOOL_CACHE_MAX_SIZE;
constexpr std::size_t usual_buffer = RTE_MBUF_DEFAULT_DATAROOM;

/// A port may have its device's address as it was typed, or, as with mlx4, a name of its own.
std::optional<std::uint16_t> port_of(const std::string& name) {
  for (const auto& [id, device] : ports()) {
    if (name == device_name(rte_dev_name(device))) return id;
  }
  return std::nullopt;
}

std::uint16_t probe(const std::string& arguments) {
  const std::string name = device_name(arguments);
  if (!port_of(name)) rte_dev_probe(arguments.c_str());
  if (const auto id = port_of(name)) return *id;

  std::string advice =
      "--device takes a PCI address, or a virtual device and its options; some need root";
  if (is_pci_address(name)) {
    advice =
        "is it bound to vfio-pci, and may this user open it? Weir never unbinds a NIC: see "
        "dpdk-devbind.py --status";
  } else if (if_nametoindex(name.c_str()) != 0) {
    advice = "give its PCI address, or use --transport xdp on the kernel's interface";
  }
  throw MeasureError(fmt::format("DPDK cannot open \"{}\"{}; {}", name, take_log(), advice));
}

rte_eth_dev_info info_of(std::uint16_t id) {
  rte_eth_dev_info info{};
  check(rte_eth_dev_info_get(id, &info), "cannot ask DPDK about a port");
  return info;
}

std::string new_pool_name() {
  static std::atomic<unsigned> made = 0;
  return fmt::format("weir{}", made++);
}

/// Each thread's cache may hold half as much again as its size. The lanes' threads are not the only
/// ones, and another end may be in this process.
unsigned pool_size(const PortShape& shape, std::size_t in_rings) {
  return static_cast<unsigned>(in_rings + (2 * shape.lanes + 4) * (pool_cache * 3 / 2) +
                               shape.lanes * (shape.batch + 32));
}

bool add_rule(std::uint16_t port, const host::Address& lane, std::uint16_t queue) {
  rte_flow_item_ipv4 v4{}, v4_mask{};
  rte_flow_item_ipv6 v6{}, v6_mask{};
  rte_flow_item_udp udp{}, udp_mask{};
  const bool ipv6 = lane.family() == AF_INET6;
  const Bytes address = lane.bytes();
  std::memcpy(ipv6 ? static_cast<void*>(&v6.hdr.dst_addr) : &v4.hdr.dst_addr, address.data(),
              address.size());
  std::memset(&v4_mask.hdr.dst_addr, 0xff, sizeof v4_mask.hdr.dst_addr);
  std::memset(&v6_mask.hdr.dst_addr, 0xff, sizeof v6_mask.hdr.dst_addr);
  udp.hdr.dst_port = htons(lane.port());
  udp_mask.hdr.dst_port = 0xffff;
  const std::array<rte_flow_item, 4> pattern{
      {{RTE_FLOW_ITEM_TYPE_ETH},
       ipv6 ? rte_flow_item{RTE_FLOW_ITEM_TYPE_IPV6, &v6, nullptr, &v6_mask}
            : rte_flow_item{RTE_FLOW_ITEM_TYPE_IPV4, &v4, nullptr, &v4_mask},
       {RTE_FLOW_ITEM_TYPE_UDP, &udp, nullptr, &udp_mask},
       {RTE_FLOW_ITEM_TYPE_END}}};
  const rte_flow_action_queue target{queue};
  const std::array<rte_flow_action, 2> actions{
      {{RTE_FLOW_ACTION_TYPE_QUEUE, &target}, {RTE_FLOW_ACTION_TYPE_END}}};
  rte_flow_attr incoming{};
  incoming.ingress = 1;
  rte_flow_error error{};
  return rte_flow_create(port, &incoming, pattern.data(), actions.data(), &error) != nullptr;
}

}  // namespace

std::map<std::uint16_t, const rte_device*> ports() {
  std::map<std::uint16_t, const rte_device*> found;
  for (std::uint16_t id = 0; id < RTE_MAX_ETHPORTS; ++id) {
    rte_eth_dev_info info{};
    if (rte_eth_dev_is_valid_port(id) != 0 && rte_eth_dev_info_get(id, &info) == 0) {
      found[id] = info.device;
    }
  }
  return found;
}

bool is_pci_address(const std::string& name) {
  return name.find(':') != std::string::npos &&
         name.find_first_not_of("0123456789abcdefABCDEF:.") == std::string::npos;
}

std::string device_name(const std::string& arguments) {
  std::string name = arguments.substr(0, arguments.find(','));
  if (!is_pci_address(name)) return name;
  return (std::ranges::count(name, ':') == 1 ? "0000:" : "") + lower_case(name);
}

Device::Device(const std::string& arguments)
    : id_(probe(arguments)), facts_{.name = device_name(arguments), .sees_all = true} {
  try {
    survey(arguments);
  } catch (...) {
    close();
    throw;
  }
}

Device::~Device() { close(); }

void Device::close() {
  rte_eth_dev_info info{};
  if (rte_eth_dev_info_get(id_, &info) != 0) return;
  std::optional<LeftoverSockets> leftovers;
  if (driver_ == "net_af_xdp") leftovers.emplace();
  rte_eth_dev_stop(id_);
  rte_eth_dev_close(id_);
  gpu_pool_.reset();
  rte_dev_remove(info.device);
}

bool Device::is_hardware() const { return is_pci_address(facts_.name); }

void Device::survey(const std::string& arguments) {
  const rte_eth_dev_info info = info_of(id_);
  driver_ = info.driver_name;
  rte_ether_addr mac{};
  check(rte_eth_macaddr_get(id_, &mac), "cannot read the port's Ethernet address");
  facts_.mac = host::mac_at(std::as_bytes(std::span{mac.addr_bytes}));
  if (const int node = rte_eth_dev_socket_id(id_); is_hardware() && node >= 0) {
    facts_.numa_node = node;
  }
  mtu_ = std::min<std::size_t>(
      info.max_mtu, info.max_rx_pktlen - frames::ethernet_header - frames::check_sequence);
  if (is_memif()) {
    // It copies fastest between buffers of one size.
    rings_hold_buffers_ = arguments.find("zero-copy=yes") != std::string::npos;
    const std::size_t at = arguments.find(",bsize=");
    fixed_buffer_ = at == std::string::npos ? usual_buffer : std::stoul(arguments.substr(at + 7));
    require(fixed_buffer_ >= frames::least_buffer, "a memif's bsize must be at least 128");
    mtu_ = *fixed_buffer_ - frames::ethernet_header;
  }
  // A tap's interface is its other end.
  if (info.if_index != 0 && driver_ != "net_tap") share_with_kernel(info.if_index);
}

void Device::share_with_kernel(std::uint32_t index) {
  const std::optional<host::Interface> interface = host::interface_at(index);
  if (!interface) throw MeasureError(fmt::format("the interface of {} has gone", facts_.name));
  facts_.interface = index;
  mtu_ = std::min<std::size_t>(mtu_, interface->mtu);
  if (driver_ == "net_af_packet" || driver_ == "net_pcap") return;  // These get copies.

  if (driver_ == "net_af_xdp") {
    const auto subnets = host::own_subnets();
    const auto is_here = [&](const host::Subnet& own) {
      return own.interface == index && !own.is_link_local;
    };
    require(!interface->has_master && subnets && std::ranges::none_of(*subnets, is_here),
            fmt::format("net_af_xdp would take every packet from {}, which the kernel uses; "
                        "--transport xdp takes only Weir's",
                        interface->name));
    if (interface->has_xdp_program) {
      throw MeasureError(
          fmt::format("{} has an XDP program already, and Weir displaces none", interface->name));
    }
    sweeper_.emplace(index);
    return;
  }
  rte_flow_error error{};
  check(rte_flow_isolate(id_, 1, &error),
        fmt::format("{} cannot leave the kernel its packets on {}", driver_, interface->name));
  isolated_ = true;
  facts_.sees_all = false;
}

std::uint16_t Device::buffer_size(const PortShape& shape) const {
  // Drivers count in KiB, and want room for the check sequence and two VLAN tags.
  const std::size_t fitting = (shape.longest_frame + 12 + 1023) / 1024 * 1024;
  return static_cast<std::uint16_t>(fixed_buffer_.value_or(std::max(usual_buffer, fitting)) +
                                    RTE_PKTMBUF_HEADROOM);
}

Device::Pool Device::make_pool(const PortShape& shape, std::size_t in_rings) const {
  const unsigned count = pool_size(shape, rings_hold_buffers_ ? in_rings : 0);
  const std::string name = new_pool_name();
  const int node = rte_eth_dev_socket_id(id_);
  // Kept within small pages, buffers would lie one to a page, and all in one set of the cache. A
  // memif does no DMA, so its buffers may cross pages.
  Pool pool(is_memif() ? rte_mempool_create(
                             name.c_str(), count, sizeof(rte_mbuf) + buffer_size(shape), pool_cache,
                             sizeof(rte_pktmbuf_pool_private), rte_pktmbuf_pool_init, nullptr,
                             rte_pktmbuf_init, nullptr, node, RTE_MEMPOOL_F_NO_IOVA_CONTIG)
                       : rte_pktmbuf_pool_create(name.c_str(), count, pool_cache, 0,
                                                 buffer_size(shape), node),
            rte_mempool_free);
  if (pool) return pool;
  throw MeasureError(fmt::format(
      "DPDK has no room for {} of buffers; add huge pages (sysctl vm.nr_hugepages), or without "
      "them raise -m in --eal",
      format_size(count * (buffer_size(shape) + sizeof(rte_mbuf)))));
}

int Device::set_up_receive_queue(std::uint16_t queue, std::uint16_t ring,
                                 std::uint16_t gpu_from) const {
  const auto node = static_cast<unsigned>(rte_eth_dev_socket_id(id_));
  if (!gpu_pool_)
    return rte_eth_rx_queue_setup(id_, queue, ring, node, nullptr, receive_pool_.get());
  std::array<rte_eth_rxseg, 2> parts{};
  parts[0].split = {.mp = receive_pool_.get(), .length = gpu_from};
  parts[1].split = {.mp = gpu_pool_->get()};
  rte_eth_rxconf split = info_of(id_).default_rxconf;
  split.offloads |= RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT | RTE_ETH_RX_OFFLOAD_SCATTER;
  split.rx_seg = parts.data();
  split.rx_nseg = parts.size();
  return rte_eth_rx_queue_setup(id_, queue, ring, node, &split, nullptr);
}

void Device::start(PortShape shape) {
  // A new shape takes a NIC's link down, so the usual runs share one. From DPDK 24.11, mlx5 gives
  // the port's MTU to the kernel's interface, which is to keep its own.
  const std::size_t needed = shape.longest_frame - frames::ethernet_header;
  const std::size_t mtu = isolated_ ? mtu_ : std::min(mtu_, std::max(needed, frames::usual_mtu));
  shape.longest_frame = mtu + frames::ethernet_header;
  shape.batch = std::max(shape.batch, TransportTraits{}.default_batch);
  if (shape_ == shape) return;
  stop();
  const std::string failed = "cannot set up " + facts_.name;

  const rte_eth_dev_info info = info_of(id_);
  const auto at_most = [&](std::uint16_t most) {
    return static_cast<std::uint16_t>(std::min<std::size_t>(shape.lanes, most));
  };
  // The kernel spreads frames over all the queues of a driver that stands on it.
  const bool fed_by_kernel = facts_.interface && !isolated_;
  receive_queues_ = fed_by_kernel ? info.max_rx_queues : at_most(info.max_rx_queues);
  transmit_queues_ = fed_by_kernel ? info.max_tx_queues : at_most(info.max_tx_queues);

  rte_eth_conf settings{};  // NOLINT(bugprone-invalid-enum-default-initialization)
  if (!fixed_buffer_) settings.rxmode.mtu = static_cast<std::uint32_t>(mtu);
  const std::uint64_t hashes = info.flow_type_rss_offloads & RTE_ETH_RSS_UDP;
  if (receive_queues_ > 1 && hashes != 0) {
    settings.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
    settings.rx_adv_conf.rss_conf.rss_hf = hashes;
  }
  const auto old_gpu_pool = std::move(gpu_pool_);
  if (shape.gpu_from != 0) {
    gpu_pool_ = GpuPool::make(id_, {Memory::cuda, shape.gpu}, new_pool_name(),
                              pool_size(shape, std::size_t{wanted_receive_ring} * receive_queues_),
                              pool_cache, buffer_size(shape));
  }
  if (gpu_pool_) {
    settings.rxmode.offloads = RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT | RTE_ETH_RX_OFFLOAD_SCATTER;
  }
  settings.txmode.offloads = info.tx_offload_capa & RTE_ETH_TX_OFFLOAD_MBUF_FAST_FREE;
  check(rte_eth_dev_configure(id_, receive_queues_, transmit_queues_, &settings), failed);
  std::uint16_t receive_ring = wanted_receive_ring;
  std::uint16_t transmit_ring = wanted_transmit_ring;
  check(rte_eth_dev_adjust_nb_rx_tx_desc(id_, &receive_ring, &transmit_ring), failed);

  // The old pools go only once the queues have let go of them.
  const Pool old_receive_pool =
      std::exchange(receive_pool_, make_pool(shape, std::size_t{receive_ring} * receive_queues_));
  const Pool old_transmit_pool = std::exchange(
      transmit_pool_, make_pool(shape, std::size_t{transmit_ring} * transmit_queues_));
  const auto node = static_cast<unsigned>(rte_eth_dev_socket_id(id_));
  for (std::uint16_t queue = 0; queue < receive_queues_; ++queue) {
    check(set_up_receive_queue(queue, receive_ring, shape.gpu_from), failed);
  }
  for (std::uint16_t queue = 0; queue < transmit_queues_; ++queue) {
    check(rte_eth_tx_queue_setup(id_, queue, transmit_ring, node, nullptr), failed);
  }
  // Starting a port would otherwise undo what the interface's owner has set.
  const auto interface = facts_.interface ? host::interface_at(*facts_.interface) : std::nullopt;
  if (interface && interface->is_promiscuous) rte_eth_promiscuous_enable(id_);
  if (rte_eth_dev_start(id_) != 0) {
    throw MeasureError(fmt::format(
        "cannot start {}{}{}", facts_.name, take_log(),
        is_memif() ? "; the server's memif needs role=server, and both the same socket" : ""));
  }
  // IPv6 neighbours ask by multicast.
  if (!facts_.interface) rte_eth_allmulticast_enable(id_);
  shape_ = shape;
}

void Device::stop() {
  if (std::exchange(shape_, std::nullopt)) rte_eth_dev_stop(id_);
}

void Device::steer(std::span<const host::Address> lanes) const {
  if (!isolated_ && (!is_hardware() || receive_queues_ == 1)) return;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    if (add_rule(id_, lanes[lane], static_cast<std::uint16_t>(lane % receive_queues_))) continue;
    if (isolated_)
      check(-rte_errno, fmt::format("{} takes no rule for Weir's frames", facts_.name));
    return;  // The FrameSorter undoes what the hash mixes.
  }
}

void Device::stop_steering() const {
  rte_flow_error error{};
  if (is_hardware() || isolated_) rte_flow_flush(id_, &error);
}

}  // namespace weir::link::dpdk
