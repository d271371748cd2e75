/// What rank 0 and the other ranks say through MPI. They talk to rank 0 only, itself included, so a
/// bad link between two others cannot hold up the job.
///
///     RankInfo ►  ◄ StartServer  ServerStarted ►                           once
///                 ◄ PrepareRun   RunPrepared ►  ◄ StartRun  RunReport ►    each batch, with
///                 clients ◄ EndJob       JobEnded ►
#pragma once

#include <string>
#include <variant>
#include <vector>

#include <weir/value.hpp>

#include "link/session/concurrent_runs.hpp"

namespace weir::fleet {

/// An error, on its way to another rank.
struct RankError {
  std::string text;
  bool bad_input = false;
  WEIR_WIRE_FIELDS(text, bad_input)

  static RankError of(const std::exception& error);
  [[noreturn]] void raise() const;
};

/// One of a host's addresses.
struct HostAddress {
  std::string interface;
  std::string ip;
  /// "10.1.0.0/16".
  std::string network;
  bool is_loopback = false;
  /// In bits a second; 0 if it is not known.
  double speed = 0;
  WEIR_WIRE_FIELDS(interface, ip, network, is_loopback, speed)
};

struct RankInfo {
  std::string name;
  /// Ranks of one machine share its cores, and ranks of one network stack are one host.
  std::string machine;
  std::string stack;
  /// Those that fit the options.
  std::vector<HostAddress> addresses;
  /// Equal on ranks whose options ask for the same measurement.
  std::string traffic;
  std::uint64_t cores = 0;
  std::optional<RankError> problem;
  WEIR_WIRE_FIELDS(name, machine, stack, addresses, traffic, cores, problem)
};

/// The rank is to be a host of the fleet.
struct StartServer {
  HostAddress address;
  std::string token;
  std::uint64_t clients = 1;
  /// Ranks on one address cannot share a fixed port.
  std::uint16_t port_offset = 0;
  /// The most that its machine will serve at once.
  std::uint64_t runs_at_once = 1;
  WEIR_WIRE_FIELDS(address, token, clients, port_offset, runs_at_once)
};

struct ServerStarted {
  std::uint16_t port = 0;
  Fields environment;
  std::optional<RankError> problem;
  /// Why the job cannot be done as asked, which is no fault of this host.
  std::optional<RankError> refusal;
  WEIR_WIRE_FIELDS(port, environment, problem, refusal)
};

/// Set up a run with this server.
struct PrepareRun {
  std::string address;
  std::uint16_t port = 0;
  link::CoreClaims client;
  link::CoreClaims server;
  WEIR_WIRE_FIELDS(address, port, client, server)
};

struct WithoutFields {
  WEIR_WIRE_FIELDS()
};

struct RunPrepared : WithoutFields {};
struct StartRun : WithoutFields {};

/// It may come in place of RunPrepared.
struct RunReport {
  /// A result document, or else why there is none.
  std::string runs;
  std::optional<RankError> problem;
  WEIR_WIRE_FIELDS(runs, problem)
};

/// Either way, now and then, so that a long wait can be told from a dead rank.
struct KeepAlive : WithoutFields {};

struct RankInterrupted : WithoutFields {};

struct EndJob {
  std::optional<RankError> problem;
  WEIR_WIRE_FIELDS(problem)
};

struct JobEnded : WithoutFields {};

using RankMessage = std::variant<RankInfo, StartServer, ServerStarted, PrepareRun, RunPrepared,
                                 StartRun, RunReport, KeepAlive, RankInterrupted, EndJob, JobEnded>;

std::string encode(const RankMessage& message);
/// Throws MeasureError if another version of Weir wrote it.
RankMessage decode(std::string_view bytes);

}  // namespace weir::fleet
