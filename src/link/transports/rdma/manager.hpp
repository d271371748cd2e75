/// Joins queue pairs through the kernel's connection manager, rdma_cm, at the addresses of the
/// control connection. The kernel then chooses the path, and iWARP has no other way.
#pragma once

#include <rdma/rdma_cma.h>

#include "link/transports/rdma/connection.hpp"
#include "link/transports/transport.hpp"

namespace weir::link::rdma {

/// The device and port that have this end's address. Throws if there is none, or if the user chose
/// otherwise.
DeviceOptions device_at_address(const EndSetup& setup);

/// It must end before the queue pairs do, since iWARP's connections hold on to them.
class ConnectionManager {
 public:
  /// The server's listens from now on.
  ConnectionManager(const EndSetup& setup, const Queues& queues);

  /// Where the server listens.
  [[nodiscard]] std::uint16_t port() const;
  /// Both ends take their lanes in the same order. The server accepts only who has the lane's key.
  void join(const LaneConnection& lane, const LaneKey& key, const std::function<void()>& check);

  struct Free {
    void operator()(rdma_event_channel* events) const { rdma_destroy_event_channel(events); }
    void operator()(rdma_cm_id* id) const { rdma_destroy_id(id); }
    void operator()(rdma_cm_event* event) const { rdma_ack_cm_event(event); }
  };
  template <class T>
  using Held = std::unique_ptr<T, Free>;

 private:
  [[nodiscard]] Held<rdma_cm_id> make_id() const;
  Held<rdma_cm_event> next_event(const std::function<void()>& check);
  rdma_cm_event_type await(const rdma_cm_id* id, std::initializer_list<rdma_cm_event_type> wanted,
                           const std::function<void()>& check);
  void call(const LaneConnection& lane, ibv_qp* pair, const LaneKey& key,
            const std::function<void()>& check);
  void answer(const LaneConnection& lane, ibv_qp* pair, const LaneKey& key,
              const std::function<void()>& check);

  Ends ends_;
  std::optional<std::uint64_t> traffic_class_;
  Held<rdma_event_channel> events_;
  Held<rdma_cm_id> listener_;
  std::vector<Held<rdma_cm_id>> ids_;
  /// Requests that came while another event was awaited, with what they presented.
  std::vector<std::pair<Held<rdma_cm_id>, LaneKey>> callers_;
};

}  // namespace weir::link::rdma
