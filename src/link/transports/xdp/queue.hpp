/// An AF_XDP socket on one queue of an interface, with its own buffers.
#pragma once

#include <xdp/xsk.h>

#include "host/interfaces.hpp"
#include "link/frames/port.hpp"
#include "link/memory/buffer.hpp"

namespace weir::link::xdp {

/// A frame lies in one buffer of at most a page, behind the room that the kernel keeps.
inline constexpr std::size_t kernel_headroom = 256;
inline constexpr std::size_t largest_buffer = 4096;

struct QueueShape {
  std::uint32_t buffer_size = 0;
  /// Powers of two.
  std::uint32_t receive_buffers = 0;
  std::uint32_t transmit_buffers = 0;
  bool must_copy = false;
  Memory memory = Memory::host;
};

/// One thread may receive while another transmits. The functions are those of frames::FramePort.
class XdpQueue {
 public:
  XdpQueue(const host::Interface& interface, std::uint32_t index, const QueueShape& shape);
  XdpQueue(const XdpQueue&) = delete;
  XdpQueue& operator=(const XdpQueue&) = delete;

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] bool is_zero_copy() const { return zero_copy_; }
  [[nodiscard]] xdp_statistics statistics() const;

  std::span<const Bytes> receive(std::size_t most);
  std::span<std::byte* const> reserve(std::size_t count);
  std::size_t transmit(std::size_t count, std::size_t length);
  bool flush();

 private:
  int bind(const host::Interface& interface, std::uint32_t index);
  void kick() const;

  QueueShape shape_;
  Buffer memory_;
  std::byte* base_;
  xsk_ring_prod fill_{};
  xsk_ring_cons received_{};
  std::vector<Bytes> frames_;
  std::size_t lent_ = 0;

  alignas(64) xsk_ring_prod to_send_{};
  xsk_ring_cons sent_{};
  std::vector<std::byte*> spare_;

  std::unique_ptr<xsk_umem, int (*)(xsk_umem*)> umem_{nullptr, xsk_umem__delete};
  std::unique_ptr<xsk_socket, void (*)(xsk_socket*)> socket_{nullptr, xsk_socket__delete};
  int descriptor_ = -1;
  bool zero_copy_ = false;
};

}  // namespace weir::link::xdp
