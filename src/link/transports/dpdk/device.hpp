/// A DPDK port: opening it, setting it up and closing it.
#pragma once

#include <map>
#include <memory>

#include "link/frames/port.hpp"
#include "link/transports/dpdk/af_xdp_cleanup.hpp"
#include "link/transports/dpdk/gpu_pool.hpp"

namespace weir::link::dpdk {

/// What a port is set up for.
struct PortShape {
  std::size_t lanes = 0;
  std::size_t batch = 0;
  std::size_t longest_frame = 0;
  /// If not 0: what follows so many bytes of a frame should go to that GPU.
  std::uint16_t gpu_from = 0;
  std::uint64_t gpu = 0;

  bool operator==(const PortShape&) const = default;
};

class Device {
 public:
  /// `arguments` are DPDK's for a device: a PCI address or a virtual device, and its options.
  explicit Device(const std::string& arguments);
  ~Device();

  /// Does nothing if it is running in a shape that will do.
  void start(PortShape shape);
  void stop();
  /// Sends each lane's frames to a queue of their own, where the device can.
  void steer(std::span<const host::Address> lanes) const;
  void stop_steering() const;

  [[nodiscard]] std::uint16_t id() const { return id_; }
  [[nodiscard]] const frames::PortFacts& facts() const { return facts_; }
  [[nodiscard]] const std::string& driver() const { return driver_; }
  [[nodiscard]] bool is_hardware() const;
  [[nodiscard]] bool is_memif() const { return driver_ == "net_memif"; }
  [[nodiscard]] std::size_t mtu() const { return mtu_; }
  [[nodiscard]] std::uint16_t receive_queues() const { return receive_queues_; }
  [[nodiscard]] std::uint16_t transmit_queues() const { return transmit_queues_; }
  [[nodiscard]] bool receives_on_gpu() const { return gpu_pool_ != nullptr; }
  [[nodiscard]] rte_mempool* transmit_pool() const { return transmit_pool_.get(); }

 private:
  using Pool = std::unique_ptr<rte_mempool, void (*)(rte_mempool*)>;

  void survey(const std::string& arguments);
  void share_with_kernel(std::uint32_t index);
  void close();
  [[nodiscard]] std::uint16_t buffer_size(const PortShape& shape) const;
  [[nodiscard]] Pool make_pool(const PortShape& shape, std::size_t in_rings) const;
  int set_up_receive_queue(std::uint16_t queue, std::uint16_t ring, std::uint16_t gpu_from) const;

  std::uint16_t id_;
  frames::PortFacts facts_;
  std::string driver_;
  std::size_t mtu_ = 0;
  /// The size that a driver in software wants its buffers to have, if any.
  std::optional<std::size_t> fixed_buffer_;
  bool rings_hold_buffers_ = true;
  /// Only frames that a rule asks for leave the kernel.
  bool isolated_ = false;
  std::optional<XdpSweeper> sweeper_;

  std::optional<PortShape> shape_;
  std::uint16_t receive_queues_ = 0;
  std::uint16_t transmit_queues_ = 0;
  Pool receive_pool_{nullptr, rte_mempool_free};
  Pool transmit_pool_{nullptr, rte_mempool_free};
  std::unique_ptr<GpuPool> gpu_pool_;
};

/// DPDK's ports by their numbers, and the device that each belongs to.
std::map<std::uint16_t, const rte_device*> ports();
/// The name in a device's arguments, as DPDK spells it.
std::string device_name(const std::string& arguments);
bool is_pci_address(const std::string& name);

}  // namespace weir::link::dpdk
