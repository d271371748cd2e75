/// What DPDK and AF_XDP each provide: a device's queues, for the length of one run.
#pragma once

#include <memory>
#include <string>

#include "link/frames/packet.hpp"
#include "link/transports/transport.hpp"

namespace weir::link::frames {

/// The most frames that a queue is asked for at once.
inline constexpr std::size_t max_burst_frames = max_batch;
/// Vector drivers give nothing to a caller who asks for fewer than 4 to 32 frames.
inline constexpr std::size_t least_burst = 32;

struct PortFacts {
  std::string name;
  host::Mac mac{};
  /// The kernel's index of the interface, if the kernel has it too.
  std::optional<std::uint32_t> interface;
  /// Frames that are not Weir's reach it too, so it can answer ARP.
  bool sees_all = false;
  std::optional<int> numa_node;
};

/// A queue is used by one thread at a time, though not always the same one.
class FramePort {
 public:
  virtual ~FramePort() = default;

  [[nodiscard]] virtual PortFacts facts() const = 0;
  /// Starts taking the datagrams for these addresses, one for each lane. They differ only in port.
  virtual void start(std::span<const host::Address> lanes) = 0;
  [[nodiscard]] virtual bool has_link() const = 0;
  /// All of a received frame but its head lies on the lanes' GPU, and must not be read.
  [[nodiscard]] virtual bool receives_on_gpu() const { return false; }
  /// Called once the other end has started too, before the first frame is moved.
  virtual void begin_run() {}

  [[nodiscard]] virtual std::size_t receive_queues() const = 0;
  [[nodiscard]] virtual std::size_t transmit_queues() const = 0;

  /// Up to `most` frames, a multiple of least_burst. They are valid until the queue's next call.
  virtual std::span<const Bytes> receive(std::size_t queue, std::size_t most) = 0;
  /// Sleeps until the queue, or any if none is named, may have frames. False if it cannot tell.
  virtual bool wait_for_frames(std::optional<std::size_t> /*queue*/, Seconds /*timeout*/) {
    return false;
  }

  /// Up to `count` buffers as a Framer needs them, for the next transmit().
  virtual std::span<std::byte* const> reserve(std::size_t queue, std::size_t count) = 0;
  /// Sends the first `count` of them, and returns how many the device took.
  virtual std::size_t transmit(std::size_t queue, std::size_t count, std::size_t length) = 0;
  /// Pushes on what was taken and has not left. True once nothing needs that.
  virtual bool flush(std::size_t /*queue*/) { return true; }

  /// As for an Endpoint.
  [[nodiscard]] virtual NamedCounts drops() const = 0;
  [[nodiscard]] virtual std::optional<PortTraffic> traffic() const = 0;
  virtual void add_parameters(Fields& parameters) const = 0;
};

/// What both transports of frames do alike.
class FrameTransport : public Transport {
 public:
  FrameTransport(std::string_view name, std::size_t largest_frame,
                 std::span<const DropCounter> counters);

  [[nodiscard]] std::uint64_t bytes_at_server(const Plan& plan, const Flow& flow,
                                              const ChannelSetup& lane) const final;
};

/// The longest frame of a run, without its check sequence.
std::size_t longest_frame(const EndSetup& setup);
/// Throws InputError unless the run's frames fit a device of that MTU.
void check_mtu(const EndSetup& setup, const std::string& device, std::size_t mtu);

/// One end of a run over `port`. `setup`'s references must outlive it.
std::unique_ptr<Endpoint> open_frame_endpoint(std::unique_ptr<FramePort> port,
                                              const EndSetup& setup);

}  // namespace weir::link::frames
