#include "link/transports/stream_socket.hpp"

#include <algorithm>
#include <list>

#include "link/transports/shared_port.hpp"

namespace weir::link {
namespace {

/// Callers that have not yet shown a cookie; past this the oldest is closed.
constexpr std::size_t max_callers = 256;

struct Caller {
  host::Socket socket;
  decltype(LaneKey::cookie) cookie{};
  std::size_t received = 0;
};

using LaneSockets = std::vector<std::optional<host::Socket>>;

/// Reads more of a caller's cookie. True once the caller has been dealt with, either way.
bool examine(Caller& caller, std::span<const ChannelSetup> lanes, LaneSockets& taken) {
  const ssize_t size = ::recv(caller.socket.get(), caller.cookie.data() + caller.received,
                              caller.cookie.size() - caller.received, 0);
  if (size <= 0) return size == 0 || !host::would_block();
  caller.received += static_cast<std::size_t>(size);
  if (caller.received < caller.cookie.size()) return false;
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    if (taken[lane] || caller.cookie != lanes[lane].key.cookie) continue;
    taken[lane] = std::move(caller.socket);
    break;
  }
  return true;
}

}  // namespace

StreamChannel::StreamChannel(host::Socket socket, const ChannelSetup& setup)
    : SocketChannel(std::move(socket)),
      buffer_(Buffer::on_host(buffer_bytes(setup), setup.place)) {}

std::size_t StreamChannel::send(Bytes messages) {
  const ssize_t sent = socket().send(messages.data(), messages.size());
  if (sent < 0 && host::would_block()) return 0;
  return static_cast<std::size_t>(checked(sent, "the data connection broke"));
}

std::span<const Bytes> StreamChannel::receive(ReadLimit limit) {
  const ssize_t size = socket().receive(buffer_.data(), std::min(limit.bytes, buffer_.size()),
                                        limit.discard ? MSG_TRUNC : 0);
  if (size < 0 && host::would_block()) return {};
  ended_ = checked(size, "the data connection broke") == 0;
  piece_ = {buffer_.data(), static_cast<std::size_t>(size)};
  return {&piece_, ended_ ? 0U : 1U};
}

void StreamChannel::finish_sending() { ::shutdown(socket().get(), SHUT_WR); }

void present_cookie(const host::Socket& socket, const LaneKey& key) {
  checked(socket.send(key.cookie.data(), key.cookie.size()), "the data connection broke");
}

std::vector<host::Socket> accept_lanes(const host::Socket& listener,
                                       std::span<const ChannelSetup> lanes,
                                       const std::function<void()>& check) {
  LaneSockets taken(lanes.size());
  std::list<Caller> callers;
  const auto take_more = [&] {
    std::vector<pollfd> waits{{listener.get(), POLLIN, 0}};
    for (const Caller& caller : callers) waits.push_back({caller.socket.get(), POLLIN, 0});
    host::wait_for(waits, accept_slice);
    if (auto socket = listener.accept()) {
      callers.push_back({std::move(*socket)});
    } else if (errno == EMFILE && callers.empty()) {
      throw MeasureError(describe_errno("cannot take a data connection"));
    }
    if (callers.size() > max_callers) callers.pop_front();
    callers.remove_if([&](Caller& caller) { return examine(caller, lanes, taken); });
  };
  const bool is_local = listener.option(SOL_SOCKET, SO_DOMAIN) == AF_UNIX;
  std::vector<host::Socket> sockets;
  for (std::optional<host::Socket>& lane : taken) {
    const auto attempt = [&] {
      if (!lane) take_more();
      return std::exchange(lane, std::nullopt);
    };
    sockets.push_back(
        await_lane(attempt, check, std::string{no_connection} + (is_local ? "" : firewall_advice)));
  }
  return sockets;
}

}  // namespace weir::link
