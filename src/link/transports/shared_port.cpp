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
  const ssize_t size =
      recvfrom(socket.get(), key.cookie.data(), key.cookie.size(), 0, source, &length);
  if (size < 0) return std::nullopt;
  return Greeting{key, {source, length}, static_cast<std::size_t>(size)};
}

void share_port(const host::Socket& socket, const host::Address& address) {
  socket.set(SOL_SOCKET, SO_REUSEPORT, 1, "SO_REUSEPORT");
  if (const int error = socket.try_bind(address)) {
    throw MeasureError(describe_errno("cannot share its port with a stream", error));
  }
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
  for (const host::Socket& door : doors_) read_greetings(door);
}

void SharedPort::read_greetings(const host::Socket& socket) {
  for (int count = 0; count < max_datagrams_a_look; ++count) {
    const std::optional<Greeting> greeting = Greeting::next_at(socket);
    if (!greeting) break;
    if (greeting->size == nameless_size) {
      const auto turn = turns_.find(greeting->source.text());
      if (turn != turns_.end() && !turn->second) turn->second = greeting;
      continue;
    }
    const auto lane = awaited_.find(cookie_text(greeting->key));
    if (lane != awaited_.end() && !lane->second.greeter &&
        lane->second.client.same_host_as(greeting->source)) {
      lane->second.greeter = greeting->source;
    }
  }
}

void SharedPort::await_doors() const {
  std::vector<pollfd> waits;
  for (const host::Socket& door : doors_) waits.push_back({door.get(), POLLIN, 0});
  host::wait_for(waits, accept_slice);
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
  port_.await_doors();
  return std::nullopt;
}

SharedPort::Turn::Turn(SharedPort& port, const host::Address& client,
                       const std::function<void()>& check)
    : port_(port), host_(client.text()) {
  std::unique_lock lock(port_.mutex_);
  for (; port_.turns_.contains(host_); check()) port_.turn_ended_.wait_for(lock, tick_time);
  port_.read_doors();  // What waits there is of an earlier run.
  port_.turns_[host_];
}

SharedPort::Turn::~Turn() {
  const std::scoped_lock lock(port_.mutex_);
  port_.turns_.erase(host_);
  port_.turn_ended_.notify_all();
}

std::optional<Greeting> SharedPort::Turn::take_greeting() {
  port_.await_doors();
  const std::scoped_lock lock(port_.mutex_);
  port_.read_doors();
  return std::exchange(port_.turns_.at(host_), std::nullopt);
}

void SharedPort::Turn::pass_on_strays(const host::Socket& lane) {
  const std::scoped_lock lock(port_.mutex_);
  port_.read_greetings(lane);
}

}  // namespace weir::link
