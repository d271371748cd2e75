/// The keys of a run's `drops`. RDMA adds its own, which follow its library and its drivers.
#pragma once

#include <string_view>

namespace weir::link {

struct DropCounter {
  enum class At { sender, receiver, both };

  std::string_view name;
  /// Completes "N lost packets ...".
  std::string_view phrase;
  At at = At::receiver;
  /// Other traffic moves it too.
  bool shared = false;
  /// It counts trouble that the link made good by itself, which is no part of the loss.
  bool recovered = false;
  /// It moves when the receiving thread does not keep up.
  bool blames_receiver = false;
};

// The kernel's.
inline constexpr DropCounter refused_drops{
    "sender_refused", "were refused by the sender's own kernel, as a firewall does",
    DropCounter::At::sender};
inline constexpr DropCounter protocol_drops{
    .name = "protocol",
    .phrase = "failed the receiver's checksum, header or reassembly checks",
    .shared = true};
inline constexpr DropCounter socket_buffer_drops{
    .name = "socket_buffer",
    .phrase = "overflowed the receiver's socket buffer",
    .blames_receiver = true};
inline constexpr DropCounter qdisc_drops{"qdisc", "were dropped by the sender's queue (qdisc)",
                                         DropCounter::At::sender, true};
inline constexpr DropCounter receiver_interface_drops{
    .name = "receiver_interface",
    .phrase = "found no room in the receiver's interface",
    .shared = true,
    .blames_receiver = true};
inline constexpr DropCounter damaged_drops{.name = "receiver_interface_errors",
                                           .phrase = "reached the receiver's interface damaged",
                                           .shared = true};
inline constexpr DropCounter sender_interface_drops{
    "sender_interface", "were dropped by the sender's interface", DropCounter::At::sender, true};

// Those of DPDK and AF_XDP.
inline constexpr DropCounter missed_drops{
    .name = "missed", .phrase = "found the receiver's ring full", .blames_receiver = true};
inline constexpr DropCounter no_buffer_drops{
    .name = "no_buffer", .phrase = "found no free buffer at the receiver", .blames_receiver = true};
inline constexpr DropCounter handover_drops{
    .name = "handover",
    .phrase = "came on another stream's queue while their own thread was behind",
    .blames_receiver = true};
inline constexpr DropCounter port_buffer_drops{
    .name = "port_buffer",
    .phrase = "overflowed the receiving port's own buffer",
    .blames_receiver = true};
inline constexpr DropCounter receive_error_drops{"receive_errors", "arrived damaged"};
inline constexpr DropCounter transmit_error_drops{"transmit_errors", "failed in the sender's port",
                                                  DropCounter::At::sender};

inline constexpr DropCounter unattributed_drops{
    "unattributed", "died unseen by the counters of either end: on the way, or in a firewall"};

}  // namespace weir::link
