/// One TCP connection, with the kernel's account of it.
#pragma once

#include <atomic>

#include "link/transports/stream_socket.hpp"

struct tcp_info;

namespace weir::link {

/// Throws InputError.
void set_congestion(const host::Socket& socket, const std::string& name);
/// For an accepted connection whose receive buffer has been set since.
void fit_window_to_buffer(const host::Socket& socket);

class TcpChannel : public StreamChannel {
 public:
  TcpChannel(host::Socket connected, const ChannelSetup& setup);

  std::size_t send(Bytes messages) override;
  std::size_t send_from(int file, std::size_t offset, std::size_t size) override;
  void wait(Await what, Seconds timeout) override;
  [[nodiscard]] ChannelCounters counters() const override;
  Glance glance() override;
  void hurry(Seconds patience) override;
  void drop_unsent() override;

 private:
  void fit_unsent_limit();
  void set_unsent_limit(int bytes);
  /// Nothing unless the ends have agreed on MPTCP.
  [[nodiscard]] std::optional<std::uint64_t> subflows() const;
  std::uint64_t arrived(const tcp_info& info);
  void fit_wake_ups(std::uint64_t bytes_a_tick, Seconds round_trip) const;

  bool sends_;
  bool receives_;
  bool by_clock_;
  bool may_spin_;
  bool is_multipath_;
  std::size_t longest_write_ = SIZE_MAX;
  int unsent_limit_ = 0;
  /// The last wait for room ended without any.
  bool is_full_ = false;
  std::atomic<std::uint64_t> peer_window_ = 0;

  /// As of the last glance().
  struct {
    std::uint32_t segments = 0;
    std::uint32_t out_of_order = 0;
    std::uint64_t in_order = 0;
    /// Bytes that wait behind a gap.
    std::uint64_t held = 0;
  } last_;
};

}  // namespace weir::link
