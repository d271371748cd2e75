#include "link/session/client.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "host/interfaces.hpp"
#include "host/tcp.hpp"
#include "link/control/secrets.hpp"
#include "link/iperf3/measure.hpp"
#include "link/kind/keys.hpp"
#include "link/memory/gpu.hpp"
#include "link/memory/memory.hpp"
#include "link/session/admission.hpp"
#include "link/session/black_hole.hpp"
#include "link/session/client_follower.hpp"
#include "link/session/near_device.hpp"
#include "link/session/seating.hpp"

namespace weir::link {
namespace {

/// On top of ten round trips. A server mostly answers in a tenth of it.
constexpr Seconds usual_welcome_time{1.5};

bool is_another_host(const host::Address& address) {
  if (address.is_loopback()) return false;
  const auto route = host::route_to(address);
  return !route || !route->is_local;
}

/// Where the server is, and what it wants.
struct Target {
  std::vector<host::Address> addresses;
  std::optional<host::Address> source;
  std::string name;
  std::uint16_t port;
  std::string token;
  std::optional<std::uint64_t> mss;
};

Target locate(const LinkOptions& options, const std::optional<Server>& own) {
  Target target{.name = own ? own->address() : options.host,
                .port = own ? own->port()
                            : options.port.value_or(options.iperf3 ? iperf3_port : default_port),
                .token = own ? own->token() : options.token,
                .mss = options.mss};
  int family = family_of(options.ip_version);
  if (!options.bind.empty()) {
    target.source = host::Address::resolve(options.bind, family).front();
    family = target.source->family();
  }
  target.addresses = host::Address::resolve(target.name, family);
  return target;
}

/// Its token keeps other users of this host out.
ServerOptions own_peer(const LinkOptions& options) {
  ServerOptions peer{
      .bind = options.ip_version == IpVersion::v6 ? "::1" : "127.0.0.1",
      .port = options.port.value_or(0),
      .token = control::make_secret(),
      .limits = widest_limits,
      .allowed = {options.transport, std::string{multicast_permit},
                  std::string{name_of(options.server_memory.value_or(options.memory))}},
      .device = options.device,
      .own_peer = true,
      .iperf3 = options.iperf3};
  peer.device.data_address = peer.device.gateway = "";
  if (!options.server_device.empty()) peer.device.name = options.server_device;
  if (!options.bind.empty()) {
    const auto source = host::Address::resolve(options.bind, family_of(options.ip_version)).front();
    peer.bind = source.family() == AF_INET6 ? "::1" : "127.0.0.1";
  }
  return peer;
}

control::Connection connect(const Target& target, const Watch& watch, bool started_by_hand) {
  int error = 0;
  for (const host::Address& candidate : target.addresses) {
    const host::Address address = candidate.with_port(target.port);
    host::Socket socket(address.family(), SOCK_STREAM);
    if (target.source && (error = socket.try_bind(*target.source)) != 0) {
      throw InputError(describe_errno("cannot send from " + target.source->text(), error) +
                       "; --bind takes an address of this host");
    }
    if (target.mss) socket.set(IPPROTO_TCP, TCP_MAXSEG, static_cast<int>(*target.mss), "--mss");
    error = socket.try_connect(address.raw(), address.raw_size(), setup_timeout);
    if (error == 0) return {std::move(socket), "the server", watch.interrupt};
    if (error == EINTR) break;
  }
  throw MeasureError(
      describe_errno(fmt::format("cannot connect to {} port {}", target.name, target.port), error) +
      (started_by_hand
           ? "; is weir serve running there, with a --bind address that this host can reach?"
           : ""));
}

/// Sends a Proof that fits any path, so that the Welcome shows whether the server's full packets
/// pass. Nothing if that fails.
std::optional<control::Connection> ask_briefly(const Target& target, const Watch& watch) try {
  control::Connection connection = connect(target, watch, false);
  const std::string nonce = connection.await_challenge().nonce;
  connection.limit_messages(control::max_message_bytes);
  connection.send(control::Proof{nonce.empty() ? "" : control::prove(target.token, nonce), ""});
  return connection;
} catch (const MeasureError&) {
  return std::nullopt;
}

bool was_welcomed(std::optional<control::Connection>& connection) try {
  return connection && connection->poll();
} catch (const MeasureError&) {
  return false;
}

/// The Proof and the Welcome are the first long messages, so a black hole shows here. `first_mtu`
/// is what the handshake told the server.
control::Welcome await_welcome(control::Connection& connection, Target target, const Watch& watch,
                               std::uint64_t first_mtu) {
  auto answer = connection.receive(usual_welcome_time + 10 * connection.least_round_trip());
  if (answer) return connection.as<control::Welcome>(std::move(answer));
  target.addresses = {connection.ends().peer};
  const bool ipv6 = connection.ends().peer.family() == AF_INET6;
  const Dial dial = [&](std::uint64_t mss) {
    Target narrowed = target;
    narrowed.mss = mss;
    return connect(narrowed, watch, false);
  };
  const bool proof_is_stuck = connection.is_congested();
  auto brief = proof_is_stuck ? ask_briefly(target, watch) : std::nullopt;
  const std::optional<std::uint64_t> passing = find_black_hole(connection, dial);
  try {
    answer = connection.receive(passing ? Seconds{} : control::silence_limit);
  } catch (const MeasureError&) {
    if (!passing || connection.interrupted()) throw;
  }
  if (!answer && passing) {
    const Direction stuck_way = was_welcomed(brief) ? Direction::forward : Direction::both;
    throw MtuError{*passing, connection.mtu(), ipv6,
                   proof_is_stuck ? stuck_way : Direction::reverse};
  }
  // ICMP has told this end of a smaller MTU, and not the server. No probe can show that, since each
  // new connection now asks for segments that fit.
  if (!answer && connection.mtu() < first_mtu && passes_full_segments(connection, dial)) {
    throw MtuError{connection.mtu(), first_mtu, ipv6, Direction::reverse};
  }
  return connection.as<control::Welcome>(std::move(answer));
}

control::Welcome authenticate(control::Connection& connection, const Target& target,
                              const Watch& watch, Seconds& round_trip) {
  const std::string& token = target.token;
  connection.tune(ServerLimits{}.silence);
  const std::string nonce = connection.await_challenge().nonce;
  if (!nonce.empty() && token.empty()) {
    throw MeasureError("the server needs a token; set WEIR_TOKEN, or give --token-file");
  }
  connection.limit_messages(control::max_message_bytes);
  const std::uint64_t first_mtu = connection.mtu();
  const Clock& clock = Clock::get();
  const Instant asked = clock.now();
  connection.send(
      control::Proof{nonce.empty() ? "" : control::prove(token, nonce), control::mtu_padding()});
  control::Welcome welcome = await_welcome(connection, target, watch, first_mtu);
  round_trip = clock.seconds(clock.now() - asked);
  // If this process was suspended for long, that is no round trip, and the server has given up.
  if (connection.poll()) connection.throw_out_of_turn();
  welcome.patience = std::clamp(welcome.patience, tick_time, max_seconds);
  connection.tune(welcome.patience);
  return welcome;
}

/// A black hole that the plan's data does not meet only needs a control connection that fits it.
control::Welcome authenticate_past_black_hole(control::Connection& connection, Target target,
                                              const Watch& watch, const Plan& plan,
                                              Record& record) {
  try {
    return authenticate(connection, target, watch, record.path.round_trip);
  } catch (const MtuError& hole) {
    if (!hole.spares(plan)) throw;
    target.mss = hole.mss;
  }
  record.passed_black_hole = true;
  connection = connect(target, watch, false);
  return authenticate(connection, target, watch, record.path.round_trip);
}

void survey_path(Path& path, const control::Connection& connection, control::Welcome& welcome) {
  const host::Address& own = connection.ends().local;
  // A link-local address ends in the name of an interface, which each host has its own for.
  const auto seen =
      host::Address::parse(welcome.seen_address.substr(0, welcome.seen_address.find('%')));
  path.client = connection.survey_path_end();
  path.server = std::move(welcome.path_end);
  path.ipv6 = own.family() == AF_INET6;
  path.max_rate = max_rate_in(welcome.environment);
  path.least_round_trip = connection.least_round_trip();
  path.translated =
      !seen || !std::ranges::equal(seen->bytes(), own.bytes()) || welcome.seen_port != own.port();
}

/// A greeting is a datagram and may be lost, so it is repeated until the server is ready.
Channels open_channels(control::Connection& connection, const Plan& plan, Endpoint& endpoint,
                       const control::Offer& offer, std::span<const LaneKey> keys) {
  const std::vector<ChannelSetup> setups = channel_setups(plan, Side::client, keys);
  check_addresses(offer.addresses, setups.size());
  endpoint.await_link([&] {
    if (connection.receive({})) connection.throw_out_of_turn();
  });
  connection.send(control::Answer{endpoint.addresses()});
  std::optional<control::Message> answer;
  const TransportTraits& traits = plan.traits();
  Channels channels;
  try {
    channels = endpoint.connect(offer.addresses, [&] {
      if (!answer) answer = connection.receive({});
    });
  } catch (const MeasureError&) {
    // A server that has given up on this client has closed its ports, and has said why.
    if (traits.sockets) connection.poll();
    throw;
  }
  constexpr Seconds gap{0.2};
  // A server that writes frames may be waiting for its link.
  const auto greetings = static_cast<int>(opening_time(plan) / gap);
  for (int round = 0; round < greetings && !answer; ++round) {
    for (std::size_t lane = 0; lane < setups.size(); ++lane) {
      if (setups[lane].greets || traits.frames) channels[lane]->greet();
    }
    answer = connection.receive(gap);
  }
  connection.as<control::Ready>(std::move(answer));
  return channels;
}

/// The server waits for as long as it hears of that.
void await_pool(control::Connection& connection, const LaneThreads& threads) {
  while (!threads.pool_is_open()) {
    pollfd news{threads.event().get(), POLLIN, 0};
    host::wait_for({&news, 1}, tick_time);
    threads.event().clear();
    if (connection.interrupted()) throw MeasureError("it was interrupted");
    if (connection.poll()) connection.throw_out_of_turn();
    threads.check();
    connection.send(control::Heartbeat{});
  }
}

void seat_among_others(Record& record, const LinkOptions& options, const ConcurrentRuns& others) {
  const Path& path = record.path;
  share_cores(record.plan.client_seats, {path.client.cpus, options.cpus, path.client.cpu_quota},
              others.client, path.same_machine());
  share_cores(record.plan.server_seats,
              {path.server.cpus, options.server_cpus, path.server.cpu_quota}, others.server,
              path.same_machine());
}

void keep_outcome(Record& record, Coordinator::Outcome outcome) {
  const std::size_t lanes = outcome.log.lanes.size();
  const std::size_t flows = record.plan.flows.size();
  record.client = std::move(outcome.log);
  record.stop_reason = outcome.stop_reason;
  record.lost_server = !outcome.server;
  if (!outcome.server) {
    if (!record.timeline.at(Side::server).has_window()) throw MeasureError(outcome.stop_reason);
    record.server.lanes.resize(lanes);
    record.server.parameters.resize(flows);
    return;
  }
  record.server = std::move(outcome.server->log);
  record.shared_server = outcome.server->shared;
  if (record.server.lanes.size() != lanes || record.server.parameters.size() != flows) {
    throw MeasureError("the server reported on the wrong streams");
  }
}

void measure(control::Connection& connection, const DeviceOptions& device, const Watch& watch,
             std::uint64_t sample_room, const ConcurrentRuns* others, Seconds patience,
             Record& record) {
  const Plan& plan = record.plan;
  connection.send(control::Request{plan});
  const auto offer = connection.expect<control::Offer>(opening_time(plan));
  const std::vector<LaneKey> keys = control::lane_keys(offer.cookie, plan.lanes().size());
  const auto endpoint =
      find_transport(plan.transport)
          .open({plan, Side::client, channel_setups(plan, Side::client, keys, device.gpu),
                 connection.ends(), device, record.own_peer});
  const NearDevice near(plan, Side::client, *endpoint, connection.ends());
  LaneThreads threads(plan, Side::client, keys,
                      open_channels(connection, plan, *endpoint, offer, keys), device.gpu,
                      sample_room);
  await_pool(connection, threads);
  while (others != nullptr && !others->may_start(control::silence_limit / 5)) {
    connection.send(control::Heartbeat{});
  }
  ClientFollower follower(record, watch, patience, connection.ends());
  Coordinator coordinator(connection, plan, Side::client, *endpoint, threads,
                          {.seconds = max_seconds, .silence = patience}, follower);
  connection.send(control::Start{});
  Coordinator::Outcome outcome = coordinator.run();
  follower.finish();
  keep_outcome(record, std::move(outcome));
}

}  // namespace

int family_of(IpVersion version) {
  return version == IpVersion::v4 ? AF_INET : version == IpVersion::v6 ? AF_INET6 : AF_UNSPEC;
}

Path assumed_path(const LinkOptions& options) {
  Path path;
  std::string digits = options.host;
  std::erase_if(digits, [](char letter) { return letter == '[' || letter == ']'; });
  if (const auto address = host::Address::parse(digits)) {
    path.to_another_host = is_another_host({address->raw(), address->raw_size()});
  }
  return path;
}

Result make_result(const Record& record, std::vector<Run> runs) {
  // A peer inside this process has captured this machine already.
  Result result{
      record.own_peer ? record.server_environment : environment(record.path.client.interface),
      std::move(runs)};
  if (!record.iperf3) result.environment["server"] = record.server_environment;
  for (Run& run : result.runs) run.process_id = getpid();
  return result;
}

Record run_client(const LinkOptions& options, const Planner& plan, const Watch& watch,
                  std::uint64_t sample_room, const ConcurrentRuns* others) {
  Record record;
  plan(record.path);
  // Opening a GPU can take longer than a server waits.
  if (options.memory == Memory::cuda) Gpu::numbered(options.device.gpu);
  std::optional<Server> own;
  if (options.host.empty()) {
    try {
      own.emplace(own_peer(options));
    } catch (const MeasureError& error) {
      if (!options.port) throw;
      throw MeasureError(error.what() + std::string{", or name the host of a running server"});
    }
  }
  const Target target = locate(options, own);
  record.path.to_another_host = std::ranges::any_of(target.addresses, is_another_host);
  const Plan draft = plan(record.path);
  record.bound = !options.bind.empty();
  record.host = own ? own_peer_host : options.host;
  if (options.iperf3) {
    iperf3::measure({target.addresses, target.port, target.source}, plan, watch, record);
    return record;
  }

  control::Connection connection = connect(target, watch, others == nullptr);
  if (own) connection.adopt_failures();
  try {
    control::Welcome welcome =
        authenticate_past_black_hole(connection, target, watch, draft, record);
    survey_path(record.path, connection, welcome);
    record.path.is_incast = others != nullptr && others->server.alike > 1;
    record.server_environment = std::move(welcome.environment);
    record.own_peer = own.has_value();
    record.plan = plan(record.path);
    if (others != nullptr) seat_among_others(record, options, *others);
    measure(connection, options.device, watch, sample_room, others, welcome.patience, record);
  } catch (const std::exception& error) {
    connection.send_failure(error);
    throw;
  }
  return record;
}

}  // namespace weir::link
