/// What client and server say on the control connection. docs/server.md gives the order.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include <weir/value.hpp>

#include "link/logs.hpp"
#include "link/plan.hpp"

namespace weir::link::control {

inline constexpr std::uint8_t protocol_version = 5;

struct Challenge {
  /// Empty if the server needs no token.
  std::string nonce;
  WEIR_WIRE_FIELDS(nonce)
};

struct Proof {
  std::string digest;
  /// Makes this message longer than a jumbo frame, so that TCP discovers the path's MTU.
  std::string padding;
  WEIR_WIRE_FIELDS(digest, padding)
};

/// What one end knows about its side of the path.
struct PathEnd {
  std::string machine_id;
  /// Best first.
  std::vector<int> cpus;
  std::string interface;
  std::string interface_kind;
  std::uint64_t mtu = 0;
  /// In cores.
  std::optional<double> cpu_quota;
  WEIR_WIRE_FIELDS(machine_id, cpus, interface, interface_kind, mtu, cpu_quota)
};

struct Welcome {
  PathEnd path_end;
  Fields environment;
  /// The client's address and port, as the server sees them.
  std::string seen_address;
  std::uint16_t seen_port = 0;
  /// ServerLimits::silence.
  Seconds patience{};
  std::string padding;
  WEIR_WIRE_FIELDS(path_end, environment, seen_address, seen_port, patience, padding)
};

struct Request {
  Plan plan;
  WEIR_WIRE_FIELDS(plan)
};

struct Offer {
  /// The lanes' keys derive from it.
  std::string cookie;
  /// From Endpoint::addresses().
  std::vector<std::string> addresses;
  WEIR_WIRE_FIELDS(cookie, addresses)
};

struct Answer {
  std::vector<std::string> addresses;
  WEIR_WIRE_FIELDS(addresses)
};

struct Ready {
  WEIR_WIRE_FIELDS()
};

struct Start {
  WEIR_WIRE_FIELDS()
};

struct Heartbeat {
  /// The server's, since its last heartbeat.
  std::vector<Moment> moments;
  /// This end reads no more of the streams that it receives, so their rest may be dropped.
  bool has_enough = false;
  WEIR_WIRE_FIELDS(moments, has_enough)
};

struct Stop {
  /// Why the run is cut short. Empty when only a load is being ended.
  std::string reason;
  WEIR_WIRE_FIELDS(reason)
};

/// This end has sent its last message.
struct Sent {
  std::vector<std::uint64_t> counts;
  WEIR_WIRE_FIELDS(counts)
};

/// The client has received its last message.
struct Drained {
  WEIR_WIRE_FIELDS()
};

struct FinalReport {
  EndLog log;
  /// Another client was served during some of this run.
  bool shared = false;
  WEIR_WIRE_FIELDS(log, shared)
};

/// Either end's last word, at any point.
struct Failure {
  std::string reason;
  /// The request was at fault.
  bool bad_input = false;
  WEIR_WIRE_FIELDS(reason, bad_input)
};

/// In place of a Proof: this connection is to carry a lane of a run that is being set up.
struct JoinRun {
  std::string cookie;
  WEIR_WIRE_FIELDS(cookie)
};

/// In place of a Proof: it is sent back, to tell whether full segments pass both ways.
struct SizeProbe {
  std::string padding;
  WEIR_WIRE_FIELDS(padding)
};

/// A message's position here is its type on the wire.
using Message =
    std::variant<Failure, Challenge, Proof, Welcome, Request, Offer, Ready, Start, Heartbeat, Stop,
                 Sent, Drained, FinalReport, Answer, JoinRun, SizeProbe>;

inline constexpr std::size_t jumbo_bytes = 9300;
inline std::string mtu_padding() { return std::string(jumbo_bytes, ' '); }

}  // namespace weir::link::control
