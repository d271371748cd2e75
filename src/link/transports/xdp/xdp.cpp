// AF_XDP: frames on an interface that stays the kernel's. The kernel gives a frame only to a socket
// on the queue that it came on, so there is one on every queue.

#include <linux/ethtool.h>
#include <net/if.h>

#include <bit>
#include <deque>

#include <fmt/format.h>

#include "core/require.hpp"
#include "host/environment/capture.hpp"
#include "host/interfaces.hpp"
#include "host/numa.hpp"
#include "host/socket.hpp"
#include "link/frames/addressing.hpp"
#include "link/frames/port.hpp"
#include "link/kind/keys.hpp"
#include "link/transports/kernel_port.hpp"
#include "link/transports/xdp/filter.hpp"
#include "link/transports/xdp/queue.hpp"

namespace weir::link::xdp {
namespace {

constexpr std::array drop_counters{
    handover_drops,
    no_buffer_drops,
    missed_drops,
    DropCounter{receive_error_drops.name, "met an invalid descriptor at the receiver"},
    DropCounter{transmit_error_drops.name, "met an invalid descriptor at the sender",
                DropCounter::At::sender},
    sender_interface_drops,
    receiver_interface_drops,
};

host::Interface ethernet_interface(std::uint32_t index, const std::string& name) {
  const auto found = host::interface_at(index);
  if (!found) throw InputError(fmt::format("there is no interface \"{}\"; see ip link", name));
  require(found->kind != "loopback" && host::parse_mac(found->hardware_address),
          fmt::format("{} is no Ethernet interface; name one with --device", found->name));
  return *found;
}

host::Interface find_interface(const EndSetup& setup) {
  const std::string& name = setup.device.name;
  require(
      !setup.own_peer || !name.empty(),
      "xdp needs a HOST, or two joined interfaces of this host as --device and --server-device");
  const auto route = host::route_to(setup.ends.peer, &setup.ends.local);
  const std::uint32_t routed = route ? route->interface : 0;
  host::Interface found =
      ethernet_interface(name.empty() ? routed : if_nametoindex(name.c_str()), name);
  if (!found.is_switched_on) {
    throw MeasureError(fmt::format("{0} is down; try ip link set {0} up", found.name));
  }
  return found;
}

struct QueueCounts {
  std::uint32_t receive;
  std::uint32_t transmit;
};

/// A driver that does not tell has one of each. But a frame keeps the number of its queue as it
/// goes up from a NIC to a bond.
QueueCounts queue_counts(const host::Interface& interface) {
  if (joins_ports(interface)) return {interface.receive_queues, 1};
  ethtool_channels channels{.cmd = ETHTOOL_GCHANNELS};
  host::live_ethtool()(interface.name, &channels);
  return {std::max(channels.combined_count + channels.rx_count, 1U),
          std::max(channels.combined_count + channels.tx_count, 1U)};
}

/// A driver that does not copy fills its whole ring from these. As many again are for the frames
/// that wait for Weir.
std::uint32_t least_receive_buffers(const std::string& interface) {
  ethtool_ringparam rings{.cmd = ETHTOOL_GRINGPARAM};
  host::live_ethtool()(interface, &rings);
  return std::bit_ceil(2 * rings.rx_pending);
}

class XdpPort final : public frames::FramePort {
 public:
  explicit XdpPort(const EndSetup& setup)
      : interface_(find_interface(setup)),
        counts_(queue_counts(interface_)),
        has_usual_frames_(frames::longest_frame(setup) <=
                          frames::usual_mtu + frames::ethernet_header) {
    frames::check_mtu(setup, interface_.name,
                      std::min<std::size_t>(interface_.mtu, largest_buffer - kernel_headroom -
                                                                frames::ethernet_header));
    counts_.transmit = std::min(
        {counts_.transmit, counts_.receive, static_cast<std::uint32_t>(setup.lanes.size())});
    const bool receives = std::ranges::any_of(setup.lanes, &ChannelSetup::receives);
    // The kernel's own frames pass through the same buffers when the driver does not copy.
    const std::size_t longest = interface_.mtu + frames::ethernet_header + 8;
    // Some NICs, such as Intel's 82599, round a buffer's room down to whole KiB.
    const std::size_t room = is_on_hardware(interface_.kind) ? 1024 : 2048 - kernel_headroom;
    shape_ = {
        .buffer_size = longest <= room ? 2048U : 4096U,
        .receive_buffers = std::max(receives && counts_.receive <= 8 ? 8192U : 2048U,
                                    least_receive_buffers(interface_.name)),
        .memory = setup.plan.memory(setup.side) == Memory::huge ? Memory::huge : Memory::host};
  }

  /// Some drivers reset the link as the program goes. The control connection may need that link for
  /// the run's report, or for the next run.
  ~XdpPort() override {
    const auto is_up = [&] {
      return host::interface_at(interface_.index).value_or(host::Interface{}).is_up;
    };
    if (!native_ || !is_up()) return;
    filter_.reset();
    queues_.clear();
    frames::retry_for(link_timeout, is_up);
  }

  [[nodiscard]] frames::PortFacts facts() const override {
    return {interface_.name, host::parse_mac(interface_.hardware_address).value_or(host::Mac{}),
            interface_.index, false, host::numa_node_of(interface_)};
  }

  void start(std::span<const host::Address> lanes) override {
    const Filter& filter = filter_.emplace(interface_, lanes, counts_.receive, has_usual_frames_);
    native_ = filter.is_native();
    shape_.must_copy = !native_;
    for (std::uint32_t index = 0; index < counts_.receive; ++index) {
      shape_.transmit_buffers = index < counts_.transmit ? 2048 : 64;
      const int socket = queues_.emplace_back(interface_, index, shape_).descriptor();
      filter.deliver(index, socket);
      waits_.push_back({socket, POLLIN, 0});
    }
  }

  [[nodiscard]] bool has_link() const override { return now().is_up; }
  [[nodiscard]] std::size_t receive_queues() const override { return counts_.receive; }
  [[nodiscard]] std::size_t transmit_queues() const override { return counts_.transmit; }

  std::span<const Bytes> receive(std::size_t queue, std::size_t most) override {
    return queues_[queue].receive(most);
  }
  bool wait_for_frames(std::optional<std::size_t> queue, Seconds timeout) override {
    thread_local std::vector<pollfd> waits;
    const std::span<const pollfd> all = waits_;
    const std::span<const pollfd> wanted = queue ? all.subspan(*queue, 1) : all;
    waits.assign(wanted.begin(), wanted.end());
    host::wait_for(waits, timeout);
    return true;
  }
  std::span<std::byte* const> reserve(std::size_t queue, std::size_t count) override {
    return queues_[queue].reserve(count);
  }
  std::size_t transmit(std::size_t queue, std::size_t count, std::size_t length) override {
    return queues_[queue].transmit(count, length);
  }
  bool flush(std::size_t queue) override { return queues_[queue].flush(); }

  // rx_fill_ring_empty_descs is left out: it counts looks, and each frame so lost is in rx_dropped.
  [[nodiscard]] NamedCounts drops() const override {
    xdp_statistics sum{};
    for (const XdpQueue& queue : queues_) {
      const xdp_statistics one = queue.statistics();
      sum.rx_dropped += one.rx_dropped;
      sum.rx_ring_full += one.rx_ring_full;
      sum.rx_invalid_descs += one.rx_invalid_descs;
      sum.tx_invalid_descs += one.tx_invalid_descs;
    }
    host::refresh_counters(interface_.name);
    // Drivers count a frame that a socket refused as one of their own drops too.
    const host::Interface interface = now();
    const std::uint64_t own = interface.receive_drops - interface_.receive_drops;
    const std::uint64_t refused = native_ ? sum.rx_dropped + sum.rx_ring_full : 0;
    return {{std::string{no_buffer_drops.name}, sum.rx_dropped},
            {std::string{missed_drops.name}, sum.rx_ring_full},
            {std::string{receive_error_drops.name}, sum.rx_invalid_descs},
            {std::string{transmit_error_drops.name}, sum.tx_invalid_descs},
            {std::string{sender_interface_drops.name}, interface.transmit_drops},
            {std::string{receiver_interface_drops.name}, own - std::min(own, refused)}};
  }

  [[nodiscard]] std::optional<PortTraffic> traffic() const override { return traffic_of(now()); }

  void add_parameters(Fields& parameters) const override {
    const bool zero_copy = queues_.front().is_zero_copy();
    link_keys().client.xdp_mode.set(parameters, zero_copy ? "zero-copy"
                                                : native_ ? "native"
                                                          : "generic");
  }

 private:
  [[nodiscard]] host::Interface now() const {
    if (auto interface = host::interface_at(interface_.index)) return std::move(*interface);
    throw MeasureError(interface_.name + " has gone");
  }

  host::Interface interface_;
  QueueCounts counts_;
  bool has_usual_frames_;
  QueueShape shape_;
  std::deque<XdpQueue> queues_;
  std::vector<pollfd> waits_;
  std::optional<Filter> filter_;
  bool native_ = false;
};

class Xdp final : public frames::FrameTransport {
 public:
  Xdp() : FrameTransport("xdp", largest_buffer - kernel_headroom, drop_counters) {}

  void check_device(const DeviceOptions& device) const override {
    require(!device.name.empty(), "--eal needs --allow dpdk");
    ethernet_interface(if_nametoindex(device.name.c_str()), device.name);
  }
  [[nodiscard]] std::unique_ptr<Endpoint> open(const EndSetup& setup) const override {
    return frames::open_frame_endpoint(std::make_unique<XdpPort>(setup), setup);
  }
};

}  // namespace
}  // namespace weir::link::xdp

const weir::link::Transport* weir_transport() {
  static const weir::link::xdp::Xdp transport;
  return &transport;
}
