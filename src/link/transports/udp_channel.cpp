#include "link/transports/udp_channel.hpp"

#include <linux/sock_diag.h>
#include <linux/sockios.h>
#include <netinet/udp.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <utility>

#include "host/protocol_counters.hpp"

namespace weir::link {
namespace {

/// Linux 6.9, and later updates of 6.1, raised the segments in a buffer from 64 to 128.
constexpr std::size_t max_segments = 128;
constexpr std::size_t old_max_segments = 64;
constexpr std::size_t coalesced_slot_size = 65536;
constexpr std::size_t coalesced_slots = 8;
/// The socket's count of drops has 32 bits, and a flood fills them in an hour.
constexpr std::uint64_t reads_between_counts = 1 << 16;

std::vector<mmsghdr> headers_for(std::vector<iovec>& vectors) {
  std::vector<mmsghdr> headers(vectors.size());
  for (std::size_t index = 0; index < vectors.size(); ++index) {
    headers[index].msg_hdr.msg_iov = &vectors[index];
    headers[index].msg_hdr.msg_iovlen = 1;
  }
  return headers;
}

/// An ICMP message about an earlier datagram fails the next call, whatever that call is.
bool is_echo_of_earlier_loss(int error) {
  return error == ECONNREFUSED || error == EHOSTUNREACH || error == ENETUNREACH ||
         error == EMSGSIZE || error == EACCES || error == ENOPROTOOPT || error == EHOSTDOWN ||
         error == ENONET || error == EPROTO;
}

}  // namespace

UdpChannel::UdpChannel(host::Socket connected, const ChannelSetup& setup)
    : SocketChannel(std::move(connected)),
      setup_(setup),
      slot_size_(setup.offload ? coalesced_slot_size : setup.size) {
  if (setup.sends) {
    if (setup.offload) {
      socket().set(SOL_UDP, UDP_SEGMENT, static_cast<int>(setup.size), "segmentation offload");
      segments_ = std::min(max_segments, max_udp_payload / setup.size);
    }
    if (setup.batch > 1) {
      icmp_errors_ = host::icmp_errors(family());
      output_discards_ = host::output_discards(family());
    }
    send_vectors_.resize(setup.batch);
    send_headers_ = headers_for(send_vectors_);
  }
  if (setup.receives) {
    if (setup.offload) socket().set(SOL_UDP, UDP_GRO, 1, "receive offload");
    const std::size_t count = setup.offload ? coalesced_slots : setup.batch;
    slots_ = Buffer::on_host(count * slot_size_, setup.place);
    for (std::size_t slot = 0; slot < count; ++slot) {
      receive_vectors_.push_back({slots_.data() + slot * slot_size_, slot_size_});
    }
    receive_headers_ = headers_for(receive_vectors_);
    pieces_.reserve(count);
  }
}

std::size_t UdpChannel::buffer_bytes(const ChannelSetup& setup) {
  const std::size_t slots =
      setup.offload ? coalesced_slots * coalesced_slot_size : setup.batch * setup.size;
  return (setup.receives ? slots : 0) +
         setup.batch * (2 * (sizeof(iovec) + sizeof(mmsghdr)) + sizeof(Bytes));
}

std::size_t UdpChannel::send(Bytes messages) {
  const std::size_t buffer_size = segments_ * setup_.size;
  messages = messages.first(std::min(messages.size(), setup_.batch * setup_.size));
  const int sent = send_buffers(messages, buffer_size);
  const std::size_t taken =
      std::min(messages.size(), static_cast<std::size_t>(std::max(sent, 0)) * buffer_size);
  buffers_moved_ += static_cast<std::size_t>(std::max(sent, 0));
  bytes_moved_ += taken;
  if (taken == messages.size()) return taken;

  const bool refused = sent < 0 ? handle_send_error() : was_refused_midway();
  if (!refused) return taken;
  const std::size_t dropped = std::min(buffer_size, messages.size() - taken);
  refused_ += dropped / setup_.size;
  return taken + dropped;
}

int UdpChannel::send_buffers(Bytes messages, std::size_t buffer_size) {
  if (messages.size() <= buffer_size) {
    return socket().send(messages.data(), messages.size()) < 0 ? -1 : 1;
  }
  unsigned count = 0;
  for (std::size_t at = 0; at < messages.size(); at += buffer_size) {
    send_vectors_[count++] = {const_cast<std::byte*>(&messages[at]),
                              std::min(buffer_size, messages.size() - at)};
  }
  return sendmmsg(socket().get(), send_headers_.data(), count, 0);
}

bool UdpChannel::handle_send_error() {
  const int error = errno;
  if (error == EPERM || error == ENOBUFS) return true;
  // Once may be an echo. Twice in a row, this host has lost its route or its link.
  if (error == ENETUNREACH || error == EHOSTUNREACH || error == ENETDOWN ||
      (error == EINVAL && !setup_.offload)) {
    return std::exchange(unroutable_at_, buffers_moved_) == buffers_moved_;
  }
  if (error == EAGAIN) has_other_reasons_ = true;
  if (error == EINVAL && segments_ > old_max_segments) {
    segments_ = old_max_segments;
  } else if (error == EIO && setup_.offload && !offload_refused_) {
    // IPsec; and before Linux 6.11, a device that does not compute checksums, as most Wi-Fi.
    socket().set(SOL_UDP, UDP_SEGMENT, 0, "segmentation offload");
    segments_ = 1;
    offload_refused_ = true;
  } else if (setup_.offload && !offload_refused_ && (error == EINVAL || error == EMSGSIZE)) {
    throw MeasureError(describe_errno("this path cannot do segmentation offload", error) +
                       "; try --no-offload, or a smaller --size");
  } else if (!host::would_block() && !is_echo_of_earlier_loss(error)) {
    throw MeasureError(describe_errno("cannot send", error));
  }
  return false;
}

// sendmmsg() does not tell why it stopped short. If the socket has never been near full and no ICMP
// error has come, the kernel dropped the next buffer, and sending it again would hide a loss. But a
// fast NIC can empty a full socket before it is looked at, so the kernel must own to a drop too.
bool UdpChannel::was_refused_midway() {
  int queued = 0;
  has_other_reasons_ = has_other_reasons_ || ioctl(socket().get(), SIOCOUTQ, &queued) != 0 ||
                       queued >= socket().option(SOL_SOCKET, SO_SNDBUF).value_or(0) / 4 ||
                       !icmp_errors_ || host::icmp_errors(family()) != icmp_errors_ ||
                       host::output_discards(family()) == output_discards_;
  return !has_other_reasons_;
}

int UdpChannel::family() const { return socket().option(SOL_SOCKET, SO_DOMAIN).value_or(AF_INET); }

// SO_RXQ_OVFL would miss the drops after the last datagram that got through.
std::optional<std::uint64_t> UdpChannel::overflows() const {
  const std::optional<std::uint64_t> drops = socket().memory({SK_MEMINFO_DROPS});
  if (!drops) return std::nullopt;
  return overflows_ + static_cast<std::uint32_t>(*drops - overflows_);
}

std::span<const Bytes> UdpChannel::receive(ReadLimit /*limit*/) {
  const int count = receive_buffers();
  if (count < 0) {
    if (host::would_block() || is_echo_of_earlier_loss(errno)) return {};
    throw MeasureError(describe_errno("cannot receive"));
  }
  heard_.store(true, std::memory_order_relaxed);
  if (++reads_ % reads_between_counts == 0) overflows_ = overflows().value_or(0);

  pieces_.clear();
  for (std::size_t slot = 0; slot < static_cast<std::size_t>(count); ++slot) {
    std::size_t size = receive_headers_[slot].msg_len;
    if (setup_.offload && size <= slot_size_) size -= size % setup_.size;
    if (size == 0 || (setup_.offload ? size > slot_size_ : size != setup_.size)) continue;
    ++buffers_moved_;
    bytes_moved_ += size;
    const std::byte* data = slots_.data() + slot * slot_size_;
    if (!pieces_.empty() && pieces_.back().data() + pieces_.back().size() == data) {
      pieces_.back() = {pieces_.back().data(), pieces_.back().size() + size};
    } else {
      pieces_.emplace_back(data, size);
    }
  }
  return pieces_;
}

// With MSG_TRUNC the length is that of the datagram, even if it did not fit.
[[gnu::always_inline]] inline int UdpChannel::receive_buffers() {
  if (receive_headers_.size() > 1) {
    return recvmmsg(socket().get(), receive_headers_.data(),
                    static_cast<unsigned>(receive_headers_.size()), MSG_TRUNC, nullptr);
  }
  const ssize_t size = socket().receive(slots_.data(), slot_size_, MSG_TRUNC);
  receive_headers_.front().msg_len = static_cast<unsigned>(size);
  return size < 0 ? -1 : 1;
}

ChannelCounters UdpChannel::counters() const {
  ChannelCounters counters = SocketChannel::counters();
  counters.refused = refused_;
  counters.overflows = overflows();
  if (offload_refused_) {
    counters.datagrams_in_buffer = 0;
  } else if (buffers_moved_ > 0) {
    const std::uint64_t datagrams = bytes_moved_ / setup_.size;
    counters.datagrams_in_buffer = (datagrams + buffers_moved_ - 1) / buffers_moved_;
  }
  return counters;
}

void UdpChannel::greet() {
  ::send(socket().get(), setup_.key.cookie.data(), setup_.key.cookie.size(), 0);
}

bool UdpChannel::heard_peer() {
  if (setup_.receives) return heard_.exchange(false, std::memory_order_relaxed);
  int greetings = 0;
  while (greetings < 64 && ::recv(socket().get(), nullptr, 0, 0) >= 0) ++greetings;
  return greetings > 0;
}

}  // namespace weir::link
