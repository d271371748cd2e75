/// Where the TCP streams of iperf3's clients meet their tests. A stream opens with the same cookie
/// as its control connection, and only the order of the streams tells which is which.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "host/socket.hpp"

namespace weir::link::iperf3 {

class StreamLobby {
 public:
  /// A test's hold on its cookie.
  class Booking {
   public:
    /// Throws MeasureError if another test has that cookie.
    Booking(StreamLobby& lobby, std::string cookie, const host::Address& client);
    Booking(const Booking&) = delete;
    Booking& operator=(const Booking&) = delete;
    ~Booking();

    /// Streams are taken from now on, up to so many.
    void await(std::size_t streams);
    /// All of them in their order, or else nothing after a short wait.
    std::optional<std::vector<host::Socket>> take();

   private:
    StreamLobby& lobby_;
    std::string cookie_;
  };

  /// False if no test has that cookie. `number` counts the connections as they were accepted.
  /// Throws MeasureError if the test awaits no stream, or none from that host.
  bool hand_over(const std::string& cookie, const host::Socket& stream, std::uint64_t number);

 private:
  struct AwaitedStreams {
    host::Address client;
    std::size_t wanted = 0;
    std::map<std::uint64_t, host::Socket> come;
  };

  std::mutex mutex_;
  std::condition_variable completed_;
  std::map<std::string, AwaitedStreams> tests_;
};

}  // namespace weir::link::iperf3
