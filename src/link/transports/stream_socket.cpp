#include "link/transports/stream_socket.hpp"

#include <algorithm>
#include <list>

namespace weir::link {
namespace {

/// Callers that have not yet shown a cookie; past this the oldest is closed.
constexpr std::size_t max_callers = 256;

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

void StreamChannel::present(const LaneKey& key) {
  if (send(key.cookie) != key.cookie.size()) throw MeasureError("the data connection is full");
}

StreamListener::StreamListener(host::Socket socket, std::uint64_t port,
                               std::vector<ChannelSetup> lanes, MakeChannel make_channel)
    : socket_(std::move(socket)),
      port_(port),
      lanes_(std::move(lanes)),
      make_channel_(make_channel) {}

std::vector<std::uint64_t> StreamListener::ports() const {
  std::vector<std::uint64_t> ports(lanes_.size(), port_);
  return ports;
}

Channels StreamListener::accept(const std::function<void()>& check) {
  const Clock& clock = Clock::get();
  Channels channels(lanes_.size());
  std::list<Caller> callers;
  auto missing = std::ssize(channels);
  Instant deadline = clock.now() + clock.ticks(setup_timeout);
  while (missing > 0) {
    if (clock.now() > deadline) {
      const bool is_local = socket_.option(SOL_SOCKET, SO_DOMAIN) == AF_UNIX;
      throw MeasureError(std::string{"no data connection reached it"} +
                         (is_local ? "" : firewall_advice));
    }
    std::vector<pollfd> waits{{socket_.get(), POLLIN, 0}};
    for (const Caller& caller : callers) waits.push_back({caller.socket.get(), POLLIN, 0});
    if (!host::wait_for(waits, accept_slice)) check();

    if (auto socket = socket_.accept()) {
      callers.push_back({std::move(*socket)});
    } else if (errno == EMFILE && callers.empty()) {
      throw MeasureError(describe_errno("cannot take a data connection"));
    }
    if (callers.size() > max_callers) callers.pop_front();
    callers.remove_if([&](Caller& caller) { return examine(caller, channels); });
    if (const auto left = std::count(channels.begin(), channels.end(), nullptr); left < missing) {
      missing = left;
      deadline = clock.now() + clock.ticks(setup_timeout);
    }
  }
  return channels;
}

bool StreamListener::examine(Caller& caller, Channels& channels) const {
  const ssize_t size = ::recv(caller.socket.get(), caller.cookie.data() + caller.received,
                              caller.cookie.size() - caller.received, 0);
  if (size <= 0) return size == 0 || !host::would_block();
  caller.received += static_cast<std::size_t>(size);
  if (caller.received < caller.cookie.size()) return false;
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
    if (channels[lane] || caller.cookie != lanes_[lane].key.cookie) continue;
    channels[lane] = make_channel_(std::move(caller.socket), lanes_[lane]);
    break;
  }
  return true;
}

}  // namespace weir::link
