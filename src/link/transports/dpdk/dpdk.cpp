// DPDK: frames on a port that a poll-mode driver runs.

#include <rte_ethdev.h>

#include "link/frames/port.hpp"
#include "link/kind/keys.hpp"
#include "link/transports/dpdk/eal.hpp"
#include "link/transports/dpdk/lease.hpp"

namespace weir::link::dpdk {
namespace {

// A driver counts each failed allocation, which loses no frame until the ring is full too. So those
// are blamed only for the loss that the others leave.
constexpr std::array drop_counters{handover_drops,      missed_drops,         port_buffer_drops,
                                   receive_error_drops, transmit_error_drops, no_buffer_drops};

/// Drivers repeat most of these under names of their own, which are left out. The second is the
/// exception: mlx5 has it in no other.
constexpr std::array<std::pair<std::string_view, const char*>, 5> xstat_of_counter{{
    {missed_drops.name, "rx_missed_errors"},
    {port_buffer_drops.name, "rx_phy_discard_packets"},
    {receive_error_drops.name, "rx_errors"},
    {transmit_error_drops.name, "tx_errors"},
    {no_buffer_drops.name, "rx_mbuf_allocation_errors"},
}};

/// A port's extended statistics, read at one moment.
class Xstats {
 public:
  explicit Xstats(std::uint16_t port) {
    const auto count = static_cast<unsigned>(std::max(rte_eth_xstats_get(port, nullptr, 0), 0));
    names_.resize(count);
    values_.resize(count);
    check(rte_eth_xstats_get_names(port, names_.data(), count), "cannot read the port's counters");
    check(rte_eth_xstats_get(port, values_.data(), count), "cannot read the port's counters");
  }

  std::optional<std::uint64_t> operator[](std::string_view name) const {
    for (const rte_eth_xstat& one : values_) {
      if (one.id < names_.size() && names_[one.id].name == name) return one.value;
    }
    return std::nullopt;
  }

 private:
  std::vector<rte_eth_xstat_name> names_;
  std::vector<rte_eth_xstat> values_;
};

/// The buffers of one queue that are in Weir's hands.
template <class View>
struct alignas(64) HeldBuffers {
  HeldBuffers() = default;
  HeldBuffers(const HeldBuffers&) = delete;
  HeldBuffers& operator=(const HeldBuffers&) = delete;
  ~HeldBuffers() { release(); }

  void release() { rte_pktmbuf_free_bulk(buffers.data(), std::exchange(count, 0)); }

  unsigned count = 0;
  std::array<rte_mbuf*, frames::max_burst_frames> buffers{};
  std::array<View, frames::max_burst_frames> views{};
};

PortShape shape_of(const EndSetup& setup) {
  PortShape shape{setup.lanes.size(), std::ranges::max(setup.lanes, {}, &ChannelSetup::batch).batch,
                  frames::longest_frame(setup)};
  // What is checked or sent back has to pass through the host anyway.
  const auto is_read = [](const ChannelSetup& lane) {
    return lane.verify || (lane.sends && lane.receives);
  };
  // The head holds a message's header, and all of an ARP or neighbour discovery message.
  const std::uint16_t head = setup.ends.local.family() == AF_INET6 ? 96 : 64;
  const Placement& place = setup.lanes.front().place;
  if (place.on_gpu() && std::ranges::none_of(setup.lanes, is_read) && shape.longest_frame > head) {
    shape.gpu_from = head;
    shape.gpu = place.gpu;
  }
  return shape;
}

class DpdkPort final : public frames::FramePort {
 public:
  explicit DpdkPort(const EndSetup& setup)
      : device_(setup), id_(device_->id()), shape_(shape_of(setup)) {
    frames::check_mtu(setup, device_.label(), device_->mtu());
    if (setup.plan.memory(setup.side) == Memory::huge && rte_eal_has_hugepages() == 0) {
      throw MeasureError(
          "--memory huge: DPDK has started without huge pages; try sysctl vm.nr_hugepages=512");
    }
  }

  ~DpdkPort() override {
    if (!device_->is_memif()) return;
    if (!pause_) pause_.emplace();
    device_->stop();
  }

  [[nodiscard]] frames::PortFacts facts() const override {
    frames::PortFacts facts = device_->facts();
    facts.name = device_.label();
    return facts;
  }

  void start(std::span<const host::Address> lanes) override {
    device_->start(shape_);
    device_->steer(lanes);
    pool_ = device_->transmit_pool();
    received_ = std::vector<HeldBuffers<Bytes>>(device_->receive_queues());
    reserved_ = std::vector<HeldBuffers<std::byte*>>(device_->transmit_queues());
  }

  [[nodiscard]] bool has_link() const override {
    rte_eth_link link{};
    return rte_eth_link_get_nowait(id_, &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
  }

  [[nodiscard]] bool receives_on_gpu() const override { return device_->receives_on_gpu(); }

  void begin_run() override {
    if (device_->is_memif()) pause_.emplace();
  }

  [[nodiscard]] std::size_t receive_queues() const override { return received_.size(); }
  [[nodiscard]] std::size_t transmit_queues() const override { return reserved_.size(); }

  // Intel's vector drivers give their ring 32 new buffers a call, however many the call takes from
  // it. So a NIC is asked for no more at once, or its ring would run dry.
  std::span<const Bytes> receive(std::size_t queue, std::size_t most) override {
    register_thread();
    HeldBuffers<Bytes>& held = received_[queue];
    if (held.count > 0) held.release();
    const auto step = static_cast<std::uint16_t>(is_hardware_ ? frames::least_burst : most);
    unsigned count = 0;
    for (unsigned found = step; found == step && count < most; count += found) {
      found = rte_eth_rx_burst(id_, static_cast<std::uint16_t>(queue), &held.buffers[count], step);
    }
    const bool is_split = device_->receives_on_gpu();
    for (unsigned index = 0; index < count; ++index) {
      const rte_mbuf& buffer = *held.buffers[index];
      held.views[index] = {static_cast<const std::byte*>(buffer.buf_addr) + buffer.data_off,
                           is_split ? buffer.pkt_len : buffer.data_len};
    }
    held.count = count;
    return std::span{held.views}.first(count);
  }

  std::span<std::byte* const> reserve(std::size_t queue, std::size_t count) override {
    register_thread();
    HeldBuffers<std::byte*>& held = reserved_[queue];
    // A buffer in a pool is ready but for what transmit() sets, so it needs no reset.
    if (held.count < count &&
        rte_mempool_get_bulk(pool_, reinterpret_cast<void**>(&held.buffers[held.count]),
                             static_cast<unsigned>(count) - held.count) == 0) {
      held.count = static_cast<unsigned>(count);
    }
    count = std::min<std::size_t>(count, held.count);
    for (std::size_t index = 0; index < count; ++index) {
      held.views[index] =
          static_cast<std::byte*>(held.buffers[index]->buf_addr) + RTE_PKTMBUF_HEADROOM;
    }
    return std::span{held.views}.first(count);
  }

  std::size_t transmit(std::size_t queue, std::size_t count, std::size_t length) override {
    HeldBuffers<std::byte*>& held = reserved_[queue];
    for (rte_mbuf* const buffer : std::span{held.buffers}.first(count)) {
      // Most come back as they left, and a load costs less than a store that waits behind others.
      if (buffer->data_off == RTE_PKTMBUF_HEADROOM && buffer->ol_flags == 0 &&
          buffer->pkt_len == length && buffer->data_len == length) {
        continue;
      }
      buffer->data_off = RTE_PKTMBUF_HEADROOM;
      buffer->ol_flags = 0;
      buffer->pkt_len = buffer->data_len = static_cast<std::uint16_t>(length);
    }
    const unsigned taken = rte_eth_tx_burst(id_, static_cast<std::uint16_t>(queue),
                                            held.buffers.data(), static_cast<std::uint16_t>(count));
    std::shift_left(held.buffers.begin(), held.buffers.begin() + held.count, taken);
    held.count -= taken;
    return taken;
  }

  [[nodiscard]] NamedCounts drops() const override {
    const Xstats stats(id_);
    NamedCounts counts;
    for (const auto& [counter, xstat] : xstat_of_counter) {
      if (const auto count = stats[xstat]) counts.push_back({std::string{counter}, *count});
    }
    return counts;
  }

  [[nodiscard]] std::optional<PortTraffic> traffic() const override {
    const Xstats stats(id_);
    const auto count = [&](std::string_view name) { return stats[name].value_or(0); };
    return PortTraffic{device_.label(),        device_->is_hardware(),   count("tx_good_packets"),
                       count("tx_good_bytes"), count("rx_good_packets"), count("rx_good_bytes")};
  }

  void add_parameters(Fields& parameters) const override {
    const EndpointParameters& keys = link_keys().client;
    keys.driver.set(parameters, std::string{device_->driver()});
    keys.huge_pages.set(parameters, rte_eal_has_hugepages() != 0);
    keys.back_pressure.set(parameters, device_->is_memif());
  }

 private:
  Lease device_;
  std::uint16_t id_;
  bool is_hardware_ = device_->is_hardware();
  PortShape shape_;
  rte_mempool* pool_ = nullptr;
  std::vector<HeldBuffers<Bytes>> received_;
  std::vector<HeldBuffers<std::byte*>> reserved_;
  std::optional<InterruptPause> pause_;
};

class Dpdk final : public frames::FrameTransport {
 public:
  Dpdk() : FrameTransport("dpdk", frames::largest_mtu + frames::ethernet_header, drop_counters) {}

  void check_device(const DeviceOptions& device) const override { const Lease trial(device); }
  [[nodiscard]] std::unique_ptr<Endpoint> open(const EndSetup& setup) const override {
    return frames::open_frame_endpoint(std::make_unique<DpdkPort>(setup), setup);
  }
};

}  // namespace
}  // namespace weir::link::dpdk

const weir::link::Transport* weir_transport() {
  static const weir::link::dpdk::Dpdk transport;
  return &transport;
}
