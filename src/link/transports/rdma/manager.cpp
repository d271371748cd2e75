#include "link/transports/rdma/manager.hpp"

#include <arpa/inet.h>

#include <cstring>

#include <fmt/format.h>

#include <weir/clock.hpp>

#include "core/require.hpp"
#include "host/socket.hpp"

namespace weir::link::rdma {
namespace {

template <class T>
using Held = ConnectionManager::Held<T>;

constexpr int resolving_ms = 2000;
constexpr std::size_t most_callers = 16;

Instant deadline() { return Clock::get().now() + Clock::get().ticks(setup_timeout); }

Held<rdma_event_channel> open_events() {
  Held<rdma_event_channel> events{rdma_create_event_channel()};
  if (!events) {
    throw MeasureError(describe_errno(
        "--rdma-cm needs an RDMA device and the module rdma_ucm; cannot open its channel"));
  }
  return events;
}

Held<rdma_cm_id> open_id(rdma_event_channel* events) {
  rdma_cm_id* id = nullptr;
  checked(rdma_create_id(events, &id, nullptr, RDMA_PS_TCP), "cannot open rdma_cm");
  return Held<rdma_cm_id>{id};
}

/// librdmacm takes no const addresses, but changes none.
sockaddr* raw(const host::Address& address) { return const_cast<sockaddr*>(address.raw()); }

rdma_conn_param terms_of(const LaneConnection& lane, const ibv_qp* pair) {
  const auto reads = static_cast<std::uint8_t>(std::min(lane.address().reads, lane.peer().reads));
  return {.responder_resources = reads,
          .initiator_depth = reads,
          .retry_count = retries,
          .rnr_retry_count = endless_retries,
          .qp_num = pair->qp_num};
}

/// With the path that the kernel has found. On iWARP it takes the last step itself.
void advance(const LaneConnection& lane, ibv_qp* pair, rdma_cm_id* id,
             std::initializer_list<ibv_qp_state> states) {
  for (const ibv_qp_state state : states) {
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the kernel fills it in.
    ibv_qp_attr attributes{.qp_state = state};
    int mask = 0;
    checked(rdma_init_qp_attr(id, &attributes, &mask), "cannot learn the path from rdma_cm");
    attributes.qp_access_flags = lane.peer_access();
    attributes.min_rnr_timer = not_ready_pause;
    attributes.timeout = ack_timeout;
    check_verb(ibv_modify_qp(pair, &attributes, mask), "start a queue pair");
  }
}

}  // namespace

DeviceOptions device_at_address(const EndSetup& setup) {
  DeviceOptions device = setup.device;
  require(!device.gid_index && !device.pkey_index,
          "with --rdma-cm the address decides the GID and the partition; leave out -x and "
          "--pkey-index");
  const Held<rdma_event_channel> events = open_events();
  const Held<rdma_cm_id> id = open_id(events.get());
  const host::Address local = setup.ends.local.with_port(0);
  if (local.is_loopback() || rdma_bind_addr(id.get(), raw(local)) != 0 || id->verbs == nullptr) {
    throw MeasureError(
        fmt::format("no RDMA device has the address {}; with --rdma-cm, HOST must be the address "
                    "of the server's RDMA interface, or of its IPoIB",
                    local.text()));
  }
  const std::string name = id->verbs->device->name;
  require((device.name.empty() || device.name == name) &&
              device.ib_port.value_or(id->port_num) == id->port_num,
          fmt::format("with --rdma-cm the address decides the port, and {} is on port {} of {}",
                      local.text(), id->port_num, name));
  device.name = name;
  device.ib_port = id->port_num;
  return device;
}

ConnectionManager::ConnectionManager(const EndSetup& setup, const Queues& queues)
    : ends_(setup.ends), traffic_class_(queues.traffic_class), events_(open_events()) {
  if (setup.side == Side::client) return;
  listener_ = make_id();
  checked(rdma_bind_addr(listener_.get(), raw(ends_.local.with_port(0))), "cannot bind rdma_cm");
  checked(rdma_listen(listener_.get(), most_callers), "cannot listen with rdma_cm");
}

std::uint16_t ConnectionManager::port() const {
  return listener_ ? ntohs(rdma_get_src_port(listener_.get())) : 0;
}

Held<rdma_cm_id> ConnectionManager::make_id() const {
  Held<rdma_cm_id> id = open_id(events_.get());
  if (traffic_class_) {
    auto value = static_cast<std::uint8_t>(*traffic_class_);
    checked(rdma_set_option(id.get(), RDMA_OPTION_ID, RDMA_OPTION_ID_TOS, &value, sizeof value),
            "cannot set --tclass");
  }
  return id;
}

/// Nothing if none came for a moment, or if it was a request.
Held<rdma_cm_event> ConnectionManager::next_event(const std::function<void()>& check) {
  check();
  pollfd ready{events_->fd, POLLIN, 0};
  if (!host::wait_for({&ready, 1}, Seconds{0.05})) return nullptr;
  rdma_cm_event* raw_event = nullptr;
  checked(rdma_get_cm_event(events_.get(), &raw_event), "cannot hear from rdma_cm");
  Held<rdma_cm_event> event{raw_event};
  if (event->event != RDMA_CM_EVENT_CONNECT_REQUEST) return event;
  LaneKey key;
  if (event->param.conn.private_data_len >= key.cookie.size()) {
    std::memcpy(key.cookie.data(), event->param.conn.private_data, key.cookie.size());
  }
  callers_.emplace_back(event->id, key);
  event.reset();  // An id can end only after its events.
  if (callers_.size() > most_callers) callers_.erase(callers_.begin());
  return nullptr;
}

rdma_cm_event_type ConnectionManager::await(const rdma_cm_id* id,
                                            std::initializer_list<rdma_cm_event_type> wanted,
                                            const std::function<void()>& check) {
  for (const Instant end = deadline(); Clock::get().now() < end;) {
    const Held<rdma_cm_event> event = next_event(check);
    if (!event || event->id != id) continue;
    if (std::ranges::count(wanted, event->event) > 0) return event->event;
    throw MeasureError(fmt::format("rdma_cm cannot connect to {}: {}, with status {}",
                                   ends_.peer.text(), rdma_event_str(event->event), event->status));
  }
  throw MeasureError(fmt::format("rdma_cm has no answer from {}", ends_.peer.text()));
}

void ConnectionManager::call(const LaneConnection& lane, ibv_qp* pair, const LaneKey& key,
                             const std::function<void()>& check) {
  rdma_cm_id* id = ids_.emplace_back(make_id()).get();
  const auto port = static_cast<std::uint16_t>(lane.peer().manager_port);
  checked(rdma_resolve_addr(id, raw(ends_.local.with_port(0)), raw(ends_.peer.with_port(port)),
                            resolving_ms),
          "cannot look up the server with rdma_cm");
  await(id, {RDMA_CM_EVENT_ADDR_RESOLVED}, check);
  checked(rdma_resolve_route(id, resolving_ms), "cannot look up the path with rdma_cm");
  await(id, {RDMA_CM_EVENT_ROUTE_RESOLVED}, check);
  advance(lane, pair, id, {IBV_QPS_INIT});
  rdma_conn_param terms = terms_of(lane, pair);
  terms.private_data = key.cookie.data();
  terms.private_data_len = sizeof key.cookie;
  checked(rdma_connect(id, &terms), "cannot connect with rdma_cm");
  if (await(id, {RDMA_CM_EVENT_CONNECT_RESPONSE, RDMA_CM_EVENT_ESTABLISHED}, check) ==
      RDMA_CM_EVENT_ESTABLISHED) {
    return;
  }
  advance(lane, pair, id, {IBV_QPS_RTR, IBV_QPS_RTS});
  checked(rdma_establish(id), "cannot connect with rdma_cm");
}

void ConnectionManager::answer(const LaneConnection& lane, ibv_qp* pair, const LaneKey& key,
                               const std::function<void()>& check) {
  const auto caller = [&] {
    return std::ranges::find(callers_, key.cookie, [](auto& one) { return one.second.cookie; });
  };
  for (const Instant end = deadline(); caller() == callers_.end(); next_event(check)) {
    if (Clock::get().now() > end) {
      throw MeasureError(fmt::format("the client did not reach port {} through rdma_cm", port()));
    }
  }
  const auto found = caller();
  rdma_cm_id* id = ids_.emplace_back(std::move(found->first)).get();
  callers_.erase(found);
  advance(lane, pair, id, {IBV_QPS_INIT});
  if (!lane.port().is_iwarp()) advance(lane, pair, id, {IBV_QPS_RTR, IBV_QPS_RTS});
  rdma_conn_param terms = terms_of(lane, pair);
  checked(rdma_accept(id, &terms), "cannot accept with rdma_cm");
  await(id, {RDMA_CM_EVENT_ESTABLISHED}, check);
}

void ConnectionManager::join(const LaneConnection& lane, const LaneKey& key,
                             const std::function<void()>& check) {
  for (std::size_t index = 0; index < lane.layout().pairs; ++index) {
    listener_ ? answer(lane, lane.pair(index), key, check)
              : call(lane, lane.pair(index), key, check);
  }
}

}  // namespace weir::link::rdma
