#include "link/iperf3/stream_lobby.hpp"

#include "link/moment.hpp"

namespace weir::link::iperf3 {

StreamLobby::Booking::Booking(StreamLobby& lobby, std::string cookie, const host::Address& client)
    : lobby_(lobby), cookie_(std::move(cookie)) {
  const std::scoped_lock lock(lobby_.mutex_);
  if (!lobby_.tests_.try_emplace(cookie_, AwaitedStreams{client}).second) {
    throw MeasureError("another test has that cookie");
  }
}

StreamLobby::Booking::~Booking() {
  const std::scoped_lock lock(lobby_.mutex_);
  lobby_.tests_.erase(cookie_);
}

void StreamLobby::Booking::await(std::size_t streams) {
  const std::scoped_lock lock(lobby_.mutex_);
  lobby_.tests_.at(cookie_).wanted = streams;
}

std::optional<std::vector<host::Socket>> StreamLobby::Booking::take() {
  std::unique_lock lock(lobby_.mutex_);
  AwaitedStreams& test = lobby_.tests_.at(cookie_);
  if (!lobby_.completed_.wait_for(lock, tick_time,
                                  [&] { return test.come.size() == test.wanted; })) {
    return std::nullopt;
  }
  test.wanted = 0;
  std::vector<host::Socket> streams;
  for (auto& [number, stream] : std::exchange(test.come, {})) streams.push_back(std::move(stream));
  return streams;
}

bool StreamLobby::hand_over(const std::string& cookie, const host::Socket& stream,
                            std::uint64_t number) {
  const std::scoped_lock lock(mutex_);
  const auto found = tests_.find(cookie);
  if (found == tests_.end()) return false;
  AwaitedStreams& test = found->second;
  if (test.come.size() >= test.wanted ||
      !test.client.same_host_as(host::Address::peer_of(stream.get()))) {
    throw MeasureError("the test with that cookie awaits no stream from this host");
  }
  test.come.emplace(number, stream.duplicate());
  if (test.come.size() == test.wanted) completed_.notify_all();
  return true;
}

}  // namespace weir::link::iperf3
