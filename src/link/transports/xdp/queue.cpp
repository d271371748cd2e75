#include "link/transports/xdp/queue.hpp"

#include <fmt/format.h>

#include "link/frames/addressing.hpp"
#include "link/transports/xdp/filter.hpp"

namespace weir::link::xdp {
namespace {

/// A frame to be sent starts on a cache line, with the framer's headroom before it.
constexpr std::size_t transmit_offset = 64;
constexpr int send_buffer_bytes = 4 << 20;

std::uint32_t narrow(std::size_t count) { return static_cast<std::uint32_t>(count); }

}  // namespace

XdpQueue::XdpQueue(const host::Interface& interface, std::uint32_t index, const QueueShape& shape)
    : shape_(shape),
      memory_(std::size_t{shape.buffer_size} * (shape.receive_buffers + shape.transmit_buffers),
              {shape.memory}),
      base_(memory_.data()),
      frames_(frames::max_burst_frames) {
  int error = 0;
  // The kernel lets go of a queue some milliseconds after its last socket has closed.
  frames::retry_for(Seconds{2}, [&] { return (error = bind(interface, index)) != EBUSY; });
  if (error != 0) fail(fmt::format("cannot open queue {} of {}", index, interface.name), error);
  descriptor_ = xsk_socket__fd(socket_.get());

  xdp_options options{};
  socklen_t size = sizeof options;
  getsockopt(descriptor_, SOL_XDP, XDP_OPTIONS, &options, &size);
  zero_copy_ = (options.flags & XDP_OPTIONS_ZEROCOPY) != 0;
  setsockopt(descriptor_, SOL_SOCKET, SO_SNDBUF, &send_buffer_bytes, sizeof send_buffer_bytes);

  for (std::size_t buffer = shape.receive_buffers; spare_.size() < shape.transmit_buffers;
       ++buffer) {
    spare_.push_back(base_ + buffer * shape.buffer_size + transmit_offset);
  }
}

int XdpQueue::bind(const host::Interface& interface, std::uint32_t index) {
  // libxdp cannot try a second time on the same registration.
  umem_.reset();
  const xsk_umem_config rings{.fill_size = shape_.receive_buffers,
                              .comp_size = shape_.transmit_buffers,
                              .frame_size = shape_.buffer_size};
  xsk_umem* umem = nullptr;
  if (const int error = -xsk_umem__create(&umem, base_, memory_.size(), &fill_, &sent_, &rings)) {
    if (error != ENOBUFS) return error;
    throw MeasureError(
        fmt::format("cannot lock {} for each queue of {}; raise ulimit -l, or grant CAP_IPC_LOCK",
                    format_size(memory_.size()), interface.name));
  }
  umem_.reset(umem);

  // Before the socket is bound. A driver that does not copy takes its buffers then; with none it
  // would drop all that comes on the queue, the kernel's own traffic too, until it was woken.
  std::uint32_t slot = 0;
  xsk_ring_prod__reserve(&fill_, shape_.receive_buffers, &slot);
  for (std::uint64_t buffer = 0; buffer < shape_.receive_buffers; ++buffer) {
    *xsk_ring_prod__fill_addr(&fill_, slot++) = buffer * shape_.buffer_size;
  }
  xsk_ring_prod__submit(&fill_, shape_.receive_buffers);

  xsk_socket_config config{.rx_size = shape_.receive_buffers, .tx_size = shape_.transmit_buffers};
  config.libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD;
  config.bind_flags = XDP_USE_NEED_WAKEUP | (shape_.must_copy ? XDP_COPY : 0);
  xsk_socket* socket = nullptr;
  const int error = -xsk_socket__create(&socket, interface.name.c_str(), index, umem, &received_,
                                        &to_send_, &config);
  if (error == 0) socket_.reset(socket);
  return error;
}

xdp_statistics XdpQueue::statistics() const {
  xdp_statistics counts{};
  socklen_t size = sizeof counts;
  checked(getsockopt(descriptor_, SOL_XDP, XDP_STATISTICS, &counts, &size),
          "cannot read the XDP statistics");
  return counts;
}

std::span<const Bytes> XdpQueue::receive(std::size_t most) {
  std::uint32_t slot = 0;
  if (lent_ > 0) {
    // The ring has a slot for every buffer. The kernel rounds an address down to its buffer.
    xsk_ring_prod__reserve(&fill_, narrow(lent_), &slot);
    for (const Bytes frame : std::span{frames_}.first(lent_)) {
      *xsk_ring_prod__fill_addr(&fill_, slot++) = static_cast<std::uint64_t>(frame.data() - base_);
    }
    xsk_ring_prod__submit(&fill_, narrow(lent_));
  }
  lent_ = xsk_ring_cons__peek(&received_, narrow(most), &slot);
  if (lent_ == 0) {
    if (zero_copy_ && xsk_ring_prod__needs_wakeup(&fill_) != 0) {
      recv(descriptor_, nullptr, 0, MSG_DONTWAIT);
    }
    return {};
  }
  for (Bytes& frame : std::span{frames_}.first(lent_)) {
    const xdp_desc& found = *xsk_ring_cons__rx_desc(&received_, slot++);
    frame = {base_ + found.addr, found.len};
    __builtin_prefetch(frame.data());
  }
  xsk_ring_cons__release(&received_, narrow(lent_));
  return std::span{frames_}.first(lent_);
}

std::span<std::byte* const> XdpQueue::reserve(std::size_t count) {
  // Frames that the kernel has refused once must not pile up, since they count as sent.
  if (!zero_copy_ && !flush()) return {};
  std::uint32_t slot = 0;
  const std::uint32_t done = xsk_ring_cons__peek(&sent_, shape_.transmit_buffers, &slot);
  for (std::uint32_t index = 0; index < done; ++index) {
    spare_.push_back(base_ + *xsk_ring_cons__comp_addr(&sent_, slot++));
  }
  xsk_ring_cons__release(&sent_, done);
  count = std::min<std::size_t>({count, spare_.size(), xsk_prod_nb_free(&to_send_, narrow(count))});
  if (count == 0) flush();
  return std::span{spare_}.last(count);
}

std::size_t XdpQueue::transmit(std::size_t count, std::size_t length) {
  std::uint32_t slot = 0;
  xsk_ring_prod__reserve(&to_send_, narrow(count), &slot);
  for (const std::byte* const frame : std::span{spare_}.last(count)) {
    *xsk_ring_prod__tx_desc(&to_send_, slot++) = {static_cast<std::uint64_t>(frame - base_),
                                                  narrow(length), 0};
  }
  spare_.resize(spare_.size() - count);
  xsk_ring_prod__submit(&to_send_, narrow(count));
  flush();
  return count;
}

bool XdpQueue::flush() {
  const auto waiting = [this] {
    return shape_.transmit_buffers - xsk_prod_nb_free(&to_send_, shape_.transmit_buffers);
  };
  if (zero_copy_) {
    if (xsk_ring_prod__needs_wakeup(&to_send_) != 0) kick();
    return waiting() == 0;
  }
  // When it copies, the kernel sends only inside a call, and 32 frames at most.
  for (std::uint32_t left = waiting(); left > 0;) {
    kick();
    const std::uint32_t before = std::exchange(left, waiting());
    if (left == before) return false;
  }
  return true;
}

void XdpQueue::kick() const {
  if (send(descriptor_, nullptr, 0, MSG_DONTWAIT) >= 0) return;
  // The driver is still resetting its queues or its link. The frames wait in the ring.
  if (zero_copy_ && errno == ENETDOWN) return;
  // With EBUSY the driver has dropped a frame, which the interface counts.
  if (errno != EBUSY && errno != ENOBUFS && !host::would_block()) fail("cannot send", errno);
}

}  // namespace weir::link::xdp
