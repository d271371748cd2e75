#include "link/transports/shared_port.hpp"

#include <fmt/format.h>

namespace weir::link {
namespace {

/// More than a door's buffer holds, and a bound on what a flood can cost a run.
constexpr int max_datagrams_a_look = 1024;

}  // namespace

std::string cookie_text(const LaneKey& key) {
  std::string text;
  for (const std::byte part : key.cookie) text += fmt::format("{:02x}", std::to_integer<int>(part));
  return text;
}

std::optional<Greeting> Greeting::next_at(const host::Socket& socket) {
  LaneKey key;
  sockaddr_in6 raw{};
  socklen_t length = sizeof raw;
  auto* source = reinterpret_cast<sockaddr*>(&raw);
  if (recvfrom(socket.get(), key.cookie.data(), key.cookie.size(), 0, source, &length) < 0) {
    return std::nullopt;
  }
  return Greeting{key, {source, length}};
}

void SharedPort::open_door(const host::Address& address) {
  host::Socket door(address.family(), SOCK_DGRAM);
  // Unlike SO_REUSEADDR, this shares the port with no other user.
  door.try_set(SOL_SOCKET, SO_REUSEPORT, 1);
  door.try_set(IPPROTO_IP, IP_MULTICAST_ALL, 0);
  if (address.family() == AF_INET6) {
    door.try_set(IPPROTO_IPV6, IPV6_V6ONLY, 0);
    door.try_set(IPPROTO_IPV6, IPV6_MULTICAST_ALL, 0);
  }
  if (door.try_bind(address) == 0) {
    doors_.push_back(std::move(door));
  } else {
    lacks_a_door_ = true;
  }
}

bool SharedPort::hand_over(const std::string& cookie, host::Socket socket) {
  const std::scoped_lock lock(mutex_);
  const auto lane = awaited_.find(cookie);
  if (lane == awaited_.end() || lane->second.connection) return false;
  if (lane->second.chute != nullptr) return lane->second.chute->pass(socket);
  lane->second.connection = std::move(socket);
  handed_over_.notify_all();
  return true;
}

void SharedPort::read_doors() {
  for (const host::Socket& door : doors_) {
    for (int count = 0; count < max_datagrams_a_look; ++count) {
      const std::optional<Greeting> greeting = Greeting::next_at(door);
      if (!greeting) break;
      const auto lane = awaited_.find(cookie_text(greeting->key));
      if (lane != awaited_.end() && !lane->second.greeter &&
          lane->second.client.same_host_as(greeting->source)) {
        lane->second.greeter = greeting->source;
      }
    }
  }
}

SharedPort::Claim::Claim(SharedPort& port, std::span<const ChannelSetup> lanes,
                         const host::Address& client)
    : port_(port) {
  const std::scoped_lock lock(port_.mutex_);
  port_.read_doors();  // The tail of an earlier run may have filled them.
  for (const ChannelSetup& lane : lanes) {
    port_.awaited_[cookies_.emplace_back(cookie_text(lane.key))].client = client;
  }
}

SharedPort::Claim::~Claim() {
  const std::scoped_lock lock(port_.mutex_);
  for (const std::string& cookie : cookies_) port_.awaited_.erase(cookie);
}

void SharedPort::Claim::divert(std::size_t lane, const host::SocketChute& chute) {
  const std::scoped_lock lock(port_.mutex_);
  port_.awaited_.at(cookies_[lane]).chute = &chute;
}

std::optional<host::Socket> SharedPort::Claim::take_connection(std::size_t lane) {
  std::unique_lock lock(port_.mutex_);
  std::optional<host::Socket>& connection = port_.awaited_.at(cookies_[lane]).connection;
  port_.handed_over_.wait_for(lock, accept_slice, [&] { return connection.has_value(); });
  return std::exchange(connection, std::nullopt);
}

std::optional<host::Address> SharedPort::Claim::greeter(std::size_t lane) {
  {
    const std::scoped_lock lock(port_.mutex_);
    port_.read_doors();
    if (const auto found = port_.awaited_.at(cookies_[lane]).greeter) return found;
  }
  std::vector<pollfd> waits;
  for (const host::Socket& door : port_.doors_) waits.push_back({door.get(), POLLIN, 0});
  host::wait_for(waits, accept_slice);
  return std::nullopt;
}

}  // namespace weir::link
