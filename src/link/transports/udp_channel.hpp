/// Batches of datagrams on one UDP socket.
#pragma once

#include <atomic>

#include "link/memory/buffer.hpp"
#include "link/transports/socket_transport.hpp"

namespace weir::link {

/// The most that IPv4 carries in one datagram, or in one buffer with offload.
inline constexpr std::size_t max_udp_payload = 65507;

/// For a lane whose user has not chosen its buffers.
void size_udp_buffers(const host::Socket& socket, const ChannelSetup& lane, Seconds round_trip);

class UdpChannel : public SocketChannel {
 public:
  UdpChannel(host::Socket connected, const ChannelSetup& setup);

  static std::size_t buffer_bytes(const ChannelSetup& setup);

  std::size_t send(Bytes messages) override;
  std::span<const Bytes> receive(ReadLimit limit) override;
  [[nodiscard]] ChannelCounters counters() const override;
  void greet() override;
  bool heard_peer() override;

 private:
  /// These return a count of buffers, or -1 with errno set.
  int send_buffers(Bytes messages, std::size_t buffer_size);
  int receive_buffers();
  /// Decides about a buffer that send_buffers() failed on. True if it counts as sent.
  bool handle_send_error();
  bool was_refused_midway();
  [[nodiscard]] int family() const;
  [[nodiscard]] std::optional<std::uint64_t> overflows() const;

  ChannelSetup setup_;
  std::uint64_t buffers_moved_ = 0;
  std::uint64_t bytes_moved_ = 0;

  std::size_t segments_ = 1;
  bool offload_refused_ = false;
  std::vector<iovec> send_vectors_;
  std::vector<mmsghdr> send_headers_;
  /// A short batch may have another cause than a refusal.
  bool has_other_reasons_ = false;
  /// The host's counts when it was opened.
  std::optional<std::uint64_t> icmp_errors_;
  std::optional<std::uint64_t> output_discards_;
  std::uint64_t refused_ = 0;
  /// What had been sent when a call last failed for want of a route.
  std::optional<std::uint64_t> unroutable_at_;

  std::size_t slot_size_;
  Buffer slots_;
  std::vector<iovec> receive_vectors_;
  std::vector<mmsghdr> receive_headers_;
  std::vector<Bytes> pieces_;
  std::uint64_t reads_ = 0;
  std::uint64_t overflows_ = 0;
  std::atomic<bool> heard_ = false;
};

}  // namespace weir::link
