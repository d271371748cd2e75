// Listens for connections, and serves each on a thread.

#include <weir/server.hpp>

#include <malloc.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <list>
#include <thread>

#include <fmt/format.h>

#include "core/printable.hpp"
#include "core/require.hpp"
#include "core/text.hpp"
#include "core/time_text.hpp"
#include "host/descriptor_limit.hpp"
#include "host/event.hpp"
#include "host/interfaces.hpp"
#include "host/new_task.hpp"
#include "host/tcp.hpp"
#include "link/control/secrets.hpp"
#include "link/iperf3/server.hpp"
#include "link/session/log_queue.hpp"
#include "link/session/serving.hpp"

namespace weir {
namespace link {
namespace {

/// Connections that have not yet been admitted. Past this the oldest is closed, so that idle ones
/// cannot lock real clients out.
constexpr std::size_t max_strangers = 64;
/// The most of iperf3's clients that are let wait besides.
constexpr std::uint64_t largest_crowd = 512;
/// What a run of one stream needs at the usual sizes.
constexpr std::uint64_t least_memory_cap = 4 << 20;

/// For MPTCP, if the kernel has it. Callers that do not ask for that get plain TCP from it.
host::Socket open_listener(int family) {
  const auto prepare = [family](const host::Socket& socket) {
    return socket.try_set(SOL_SOCKET, SO_REUSEADDR, 1) &&
           (family != AF_INET6 || socket.try_set(IPPROTO_IPV6, IPV6_V6ONLY, 0));
  };
  try {
    host::Socket socket(family, SOCK_STREAM, IPPROTO_MPTCP);
    // Kernels too old for this option have an MPTCP that is best left alone.
    if (socket.option(IPPROTO_TCP, TCP_NODELAY) && prepare(socket)) return socket;
  } catch (const MeasureError&) {
    // Plain TCP says why, if it fails too.
  }
  host::Socket socket(family, SOCK_STREAM);
  prepare(socket);
  return socket;
}

host::Socket listen_on(const host::Address& address) {
  host::Socket socket = open_listener(address.family());
  int error = socket.try_bind(address);
  if (error == 0) error = socket.try_listen();
  if (error == 0) return socket;
  const std::string problem = describe_errno(
      fmt::format("cannot listen on {} port {}", address.text(), address.port()), error);
  if (error == EADDRNOTAVAIL) throw InputError(problem + "; --bind takes an address of this host");
  throw MeasureError(problem + "; choose another --port");
}

void check_limits(const ServerLimits& limits) {
  require(limits.size >= 1 && limits.size <= max_size,
          "--max-size must be from 1 B to " + format_size(max_size));
  require(limits.streams >= 1 && limits.streams <= max_streams,
          fmt::format("--max-streams must be from 1 to {}", max_streams));
  require_within(limits.connections, 1, max_connections, "--max-connections");
  require(limits.seconds > Seconds{}, "--max-seconds must be above zero");
  require(limits.clients >= 1, "--max-clients must be at least 1");
  require(!limits.memory || *limits.memory >= least_memory_cap,
          "--max-memory must be at least " + format_size(least_memory_cap));
  require(!limits.rate || limits.rate->per_second > 0, "--max-rate must be above zero");
  require(limits.silence >= Seconds{1} && limits.silence <= max_seconds,
          "--max-silence must be from 1 s to a year");
}

}  // namespace
}  // namespace link

class Server::Acceptor {
 public:
  explicit Acceptor(ServerOptions given) : options(std::move(given)), admission_(options.limits) {
    link::check_limits(options.limits);
    if (options.iperf3) host::raise_descriptor_limit();  // Its clients come in hundreds.
    options.allowed = link::prepare_allowed(options.allowed, options.device);
    if (!options.own_peer) link::check_device(options.allowed, options.device);
    const std::string name = options.bind.empty() ? "127.0.0.1" : options.bind;
    listeners_.push_back(
        link::listen_on(host::Address::resolve(name, AF_UNSPEC).front().with_port(options.port)));
    address = host::Address::local_of(listeners_.front().get());
    if (options.bind.empty()) listen_on_ipv6_loopback();
    for (const host::Socket& listener : listeners_) {
      if (options.data_ports && !options.iperf3) break;
      port_.open_door(host::Address::local_of(listener.get()));
    }
    if (options.token.empty() && !address.is_loopback())
      options.token = link::control::make_secret();
    if (options.log) log_.emplace(options.log);
    thread_ = host::start_thread([this] { accept_until_closed(); });
  }

  ~Acceptor() {
    closing_ = true;
    event_.raise();
    thread_.join();
  }

  ServerOptions options;
  host::Address address;

 private:
  struct Session {
    explicit Session(link::control::Connection accepted) : connection(std::move(accepted)) {}

    link::control::Connection connection;
    std::atomic<bool> admitted = false;
    std::atomic<bool> finished = false;
    /// Connections are numbered as they were accepted.
    std::uint64_t number = 0;
    bool evicted = false;
    /// It carried a lane or a probe for another.
    bool was_helper = false;
    std::jthread thread;
  };

  void listen_on_ipv6_loopback() {
    try {
      listeners_.push_back(link::listen_on(
          host::Address::resolve("::1", AF_INET6).front().with_port(address.port())));
    } catch (const std::runtime_error&) {
      // Many containers have no IPv6, and the default must work there.
    }
  }

  void accept_until_closed() {
    std::vector<pollfd> waits{{event_.get(), POLLIN, 0}};
    for (const host::Socket& listener : listeners_) waits.push_back({listener.get(), POLLIN, 0});
    while (!closing_) {
      host::wait_for(waits, Seconds{60});
      event_.clear();
      bool has_run_ended = false;
      sessions_.remove_if([&](const Session& one) {
        if (!one.finished) return false;
        has_run_ended = has_run_ended || !one.was_helper;
        return true;
      });
      // The C library would keep what their threads have freed.
      if (has_run_ended && !options.own_peer) malloc_trim(0);
      for (const host::Socket& listener : listeners_) accept_from(listener);
    }
    listeners_.clear();
    sessions_.clear();
  }

  void accept_from(const host::Socket& listener) {
    std::optional<host::Socket> socket = listener.accept();
    if (!socket) {
      if (host::would_block() || (errno == EMFILE && turn_away(listener))) return;
      // The listener stays readable.
      return std::this_thread::sleep_for(std::chrono::milliseconds{20});
    }
    make_room_for_stranger();
    std::list<Session> added;
    try {
      Session& session = added.emplace_back(
          link::control::Connection{std::move(*socket), "the client", &closing_});
      session.number = ++accepted_;
      session.thread = host::start_thread<std::jthread>([this, &session] { serve(session); });
      sessions_.splice(sessions_.end(), added);
    } catch (const std::exception& error) {
      if (!added.empty()) added.front().connection.send_failure(error);
      log(std::string{"dropped a connection: "} + error.what());
    }
  }

  /// With no descriptor left, it uses the spare one to tell the next client so, if there is one.
  bool turn_away(const host::Socket& listener) {
    const MeasureError reason(describe_errno("cannot take a connection", EMFILE));
    bool has_told = false;
    spare_.reset();
    try {
      if (std::optional<host::Socket> socket = listener.accept()) {
        link::control::Connection{std::move(*socket), "the client", &closing_}.send_failure(reason);
        log(reason.what());
        has_told = true;
      }
      spare_.emplace();
    } catch (const MeasureError&) {
      // The client has gone, or another thread has taken the descriptor.
    }
    return has_told;
  }

  /// iperf3's clients open all their streams at once, and do not try again.
  [[nodiscard]] std::ptrdiff_t stranger_room() const {
    const std::uint64_t burst =
        2 * options.limits.streams + std::min(options.limits.clients, link::largest_crowd);
    return static_cast<std::ptrdiff_t>(link::max_strangers + (options.iperf3 ? burst : 0));
  }

  void make_room_for_stranger() {
    const auto is_stranger = [](const Session& one) { return !one.admitted && !one.evicted; };
    if (std::ranges::count_if(sessions_, is_stranger) < stranger_room()) return;
    Session& oldest = *std::ranges::find_if(sessions_, is_stranger);
    oldest.evicted = true;
    ::shutdown(oldest.connection.socket().get(), SHUT_RDWR);
  }

  void serve(Session& session) {
    const link::Service service{options, admission_, port_};
    const std::string outcome =
        options.iperf3 && link::iperf3::is_client(session.connection)
            ? link::iperf3::serve({session.connection, session.number, session.admitted}, service,
                                  lobby_)
            : link::serve_caller(session.connection, service, session.admitted);
    session.was_helper = outcome.empty();
    if (!session.was_helper) log(session.connection.ends().peer.text() + ": " + outcome);
    session.finished = true;
    event_.raise();
  }

  void log(const std::string& line) {
    if (log_) log_->add(time_text(iso_time, Zone::utc) + ' ' + printable(line));
  }

  link::Admission admission_;
  link::SharedPort port_;
  link::iperf3::StreamLobby lobby_;
  std::uint64_t accepted_ = 0;
  std::optional<link::LogQueue> log_;
  host::Event event_;
  std::optional<host::Event> spare_{std::in_place};
  std::atomic<bool> closing_ = false;
  std::vector<host::Socket> listeners_;
  std::list<Session> sessions_;
  std::thread thread_;
};

Server::Server(ServerOptions options) : acceptor_(std::make_unique<Acceptor>(std::move(options))) {}

Server::~Server() = default;

std::string Server::address() const { return acceptor_->address.text(); }

std::string Server::reachable_address() const {
  const host::Address& bound = acceptor_->address;
  if (!bound.is_wildcard()) return bound.text();
  for (const host::Subnet& own : host::own_subnets().value_or(std::vector<host::Subnet>{})) {
    if (own.address.is_loopback() || own.is_link_local) continue;
    if (!host::interface_at(own.interface).value_or(host::Interface{}).is_up) continue;
    if (own.address.family() == AF_INET || bound.family() == AF_INET6) return own.address.text();
  }
  return "localhost";
}

std::uint16_t Server::port() const { return acceptor_->address.port(); }

const std::string& Server::token() const { return acceptor_->options.token; }

PortRange parse_port_range(std::string_view text) {
  const auto parse = [](std::string_view part) {
    return parse_number<std::uint16_t>(part).value_or(0);
  };
  const std::size_t dash = text.find_first_of("-:");
  const PortRange range{parse(text.substr(0, dash)), parse(text.substr(dash + 1))};
  if (range.first == 0 || range.last < range.first) {
    throw InputError(fmt::format("\"{}\" is not a range of ports; try 9400-9415", text));
  }
  return range;
}

}  // namespace weir
