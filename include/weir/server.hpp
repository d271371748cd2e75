/// The far end of a link measurement. It takes the traffic's settings from its clients.
///
///     weir::Server server({.port = 0});
///     options.host = "127.0.0.1";
///     options.port = server.port();
///     weir::measure_throughput(options);
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/link.hpp>

namespace weir {

namespace link::iperf3 {
struct ServerFront;
}

struct PortRange {
  std::uint16_t first = 0;
  std::uint16_t last = 0;
};

/// "9400" or "9400-9415". Throws InputError.
PortRange parse_port_range(std::string_view text);

struct ServerLimits {
  std::uint64_t size = 16 << 20;
  /// For one client, in one direction.
  std::uint64_t streams = 64;
  Seconds seconds{24 * 3600};
  std::uint64_t clients = 16;
  /// Bytes for the runs of all clients together. By default 1 GiB, or half of what the machine or
  /// the cgroup has, if that is less.
  std::optional<std::uint64_t> memory;
  /// Of payload, for one client in one direction.
  std::optional<BitRate> rate;
  /// How long a run is kept while nothing is heard from its client. The client waits as long.
  Seconds silence{120};
  /// The LatencyOptions::connections of one client.
  std::uint64_t connections = 30'000;
};

struct ServerOptions {
  /// If empty: 127.0.0.1, and ::1 where it exists.
  std::string bind;
  /// 0 picks a free one.
  std::uint16_t port = default_port;
  /// Clients must prove that they know it. If it is empty and `bind` is not loopback, one is made.
  std::string token;
  /// By default data goes through `port` too, over TCP and UDP.
  std::optional<PortRange> data_ports;
  ServerLimits limits;
  /// What clients may use besides sockets and host memory: "rdma", "dpdk", "xdp", "huge", "cuda";
  /// and "multicast", for the server to send to a group.
  std::vector<std::string> allowed;
  DeviceOptions device;
  /// Its only client is in this process, so a transport may join the two with a virtual device.
  bool own_peer = false;
  /// Gets a line for each client, on a thread of its own. While it blocks, clients are still
  /// served, and lines are dropped and counted. Destroying the server waits for it.
  std::function<void(const std::string&)> log;
  /// It serves iperf3's clients too, which cannot present a token.
  bool iperf3 = false;
  /// For Weir's own `iperf3 -s`.
  const link::iperf3::ServerFront* iperf3_front = nullptr;
};

/// Serves on threads of its own, from construction to destruction. Destroying it cuts short the
/// runs in progress, whose clients keep what was measured.
class Server {
 public:
  /// Throws InputError or MeasureError if it cannot listen.
  explicit Server(ServerOptions options);
  ~Server();

  /// The address that it listens on, and one that a client on another host may be able to reach.
  [[nodiscard]] std::string address() const;
  [[nodiscard]] std::string reachable_address() const;
  [[nodiscard]] std::uint16_t port() const;
  /// Empty if clients need none.
  [[nodiscard]] const std::string& token() const;

 private:
  class Acceptor;
  std::unique_ptr<Acceptor> acceptor_;
};

}  // namespace weir
