/// What client and server say on the control connection. docs/server.md gives the order.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include <weir/value.hpp>

#include "link/logs.hpp"
#include "link/plan.hpp"

namespace weir::link::control {

inline constexpr std::uint8_t protocol_version = 3;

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
  std::string padding;
  WEIR_WIRE_FIELDS(path_end, environment, padding)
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
  Seconds elapsed{};
  /// Payload that has reached the end that sends this, for each flow.
  std::vector<std::uint64_t> bytes;
  WEIR_WIRE_FIELDS(elapsed, bytes)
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

/// A message's position here is its type on the wire.
using Message = std::variant<Failure, Challenge, Proof, Welcome, Request, Offer, Ready, Start,
                             Heartbeat, Stop, Sent, Drained, FinalReport, Answer>;

inline std::string mtu_padding() { return std::string(9300, ' '); }

}  // namespace weir::link::control
