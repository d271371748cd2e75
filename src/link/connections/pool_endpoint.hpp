/// The ends of a flow that has a ConnectionPool. The connections of a lane are opened, and held, by
/// its thread, so its channel carries nothing: it is the way to get them.
#pragma once

#include <atomic>

#include "host/poller.hpp"
#include "host/socket_chute.hpp"
#include "link/transports/socket_transport.hpp"

namespace weir::link {

/// Callers that a server's lane holds beyond its share, until they have shown the cookie.
inline constexpr std::uint64_t spare_pool_callers = 16;

class PoolChannel : public DataChannel {
 public:
  /// Sets the plan's choices on a socket.
  using Tuner = std::function<void(const host::Socket&)>;

  std::size_t send(Bytes /*messages*/) final { return 0; }
  std::span<const Bytes> receive(ReadLimit /*limit*/) final { return {}; }
  /// For news at the poller of wait_on().
  void wait(Await /*what*/, Seconds timeout) final { poller_->wait(timeout); }
  void wait_on(const host::Poller& poller) { poller_ = &poller; }

  /// The `overflows` of a listener are the callers that it had no room for.
  [[nodiscard]] ChannelCounters counters() const final;
  [[nodiscard]] std::optional<int> descriptor() const override { return model().get(); }
  [[nodiscard]] const LaneKey& key() const { return setup_.key; }

 protected:
  /// `model` is set up as the lane's connections are.
  PoolChannel(const ChannelSetup& setup, host::Socket model, Tuner tune)
      : setup_(setup), model_(std::move(model)), tune_(std::move(tune)) {}

  [[nodiscard]] const host::Socket& model() const { return model_; }
  void tune(const host::Socket& socket) const { tune_(socket); }

 private:
  ChannelSetup setup_;
  host::Socket model_;
  Tuner tune_;
  const host::Poller* poller_ = nullptr;
};

/// The client's.
class PoolDialer final : public PoolChannel {
 public:
  struct Route {
    host::Address from;
    host::Address to;
    /// That is the server's own port, where a caller speaks the control protocol first.
    bool is_shared = false;
    /// Of each end's threads.
    std::uint64_t descriptor_limit = 0;
    std::uint64_t server_descriptor_limit = 0;
  };

  PoolDialer(const ChannelSetup& setup, host::Socket model, Tuner tune, const Route& route)
      : PoolChannel(setup, std::move(model), std::move(tune)), route_(route) {}

  [[nodiscard]] const Route& route() const { return route_; }
  /// How many connections both ends have descriptors for.
  [[nodiscard]] std::uint64_t room() const;
  /// Begins a connection. Returns 0, or the errno value and no socket.
  [[nodiscard]] int dial(std::optional<host::Socket>& socket) const;

 private:
  Route route_;
};

/// The server's.
class PoolDoor final : public PoolChannel {
 public:
  /// Without a `chute`, the model listens.
  PoolDoor(const ChannelSetup& setup, host::Socket model, Tuner tune,
           const host::SocketChute* chute)
      : PoolChannel(setup, std::move(model), std::move(tune)), chute_(chute) {}

  /// It has input while a caller waits.
  [[nodiscard]] std::optional<int> descriptor() const override {
    return chute_ != nullptr ? chute_->outlet() : model().get();
  }
  /// Its callers have shown the cookie already, at the server's own port.
  [[nodiscard]] bool is_guarded() const { return chute_ != nullptr; }
  /// Nothing if no caller waits. Throws MeasureError if one cannot be taken.
  [[nodiscard]] std::optional<host::Socket> take() const;
  /// The most callers that may wait at a listener, or else 0.
  [[nodiscard]] std::uint64_t listen_queue() const;

  void set_kernel_bytes(std::uint64_t bytes) { kernel_bytes_ = bytes; }
  Glance glance() override { return {.kernel_bytes = kernel_bytes_}; }

 private:
  const host::SocketChute* chute_;
  std::atomic<std::uint64_t> kernel_bytes_ = 0;
};

/// What an error of PoolDialer::dial() says that the client lacks.
Shortage shortage_of(int error);

/// `open_loads` opens an end for the lanes that follow the pool's.
std::unique_ptr<Endpoint> open_pool_endpoint(
    const EndSetup& setup,
    const std::function<std::unique_ptr<Endpoint>(const EndSetup&)>& open_loads);

}  // namespace weir::link
