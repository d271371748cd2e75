// RDMA on reliable connections. The queue pairs find each other through the control connection,
// or else through rdma_cm.

#include <deque>

#include <fmt/format.h>

#include "core/require.hpp"
#include "link/kind/keys.hpp"
#include "link/transports/rdma/channel.hpp"
#include "link/transports/rdma/counters.hpp"
#include "link/transports/rdma/gid.hpp"
#include "link/transports/rdma/manager.hpp"
#include "link/transports/staged_channel.hpp"

namespace weir::link::rdma {
namespace {

constexpr std::uint64_t max_pairs = 64;
constexpr std::uint64_t max_depth = 16384;
/// Over a flow's streams.
constexpr std::uint64_t max_requests = 1 << 20;
constexpr std::uint64_t usual_depth = 128;
/// Large messages get a shorter queue: this is over a millisecond's worth at 100 Gbit/s.
constexpr std::uint64_t usual_bytes_in_flight = 16 << 20;
/// Allowances for a request's room in the driver's queues and in the inbox. A send holds what is
/// inline too.
constexpr std::uint64_t bytes_per_send = 640;
constexpr std::uint64_t bytes_per_receive = 128;

class RdmaEndpoint final : public Endpoint {
 public:
  explicit RdmaEndpoint(const EndSetup& setup)
      : setup_(setup),
        lanes_(setup.plan.lanes()),
        port_(open_port(queues().rdma_cm ? device_at_address(setup) : setup.device,
                        setup.ends.local, queues().rdma_cm)) {
    for (const Lane& lane : lanes_) {
      Placement place = setup.lanes[connections_.size()].place;
      place.numa_node = port_.numa_node();
      connections_.emplace_back(port_, Layout{setup.plan, *lane.flow, setup.side}, place,
                                lane.flow->queues.value());
    }
    if (queues().rdma_cm) manager_.emplace(setup, queues());
  }

  [[nodiscard]] std::vector<std::string> addresses() const override {
    std::vector<std::string> all;
    for (const LaneConnection& connection : connections_) {
      LaneAddress address = connection.address();
      if (manager_) address.manager_port = manager_->port();
      all.push_back(address.text());
    }
    return all;
  }

  Channels connect(std::span<const std::string> peer, const std::function<void()>& check) override {
    Channels channels;
    for (LaneConnection& connection : connections_) {
      const std::size_t lane = channels.size();
      connection.meet(LaneAddress::parse(peer[lane], connection.layout().pairs));
      if (manager_) {
        manager_->join(connection, setup_.lanes[lane].key, check);
      } else {
        connection.connect(lanes_[lane].flow->queues.value());
      }
      channels.push_back(std::make_unique<RdmaChannel>(connection, setup_.lanes[lane]));
    }
    return channels;
  }

  [[nodiscard]] std::optional<int> numa_node() const override { return port_.numa_node(); }
  [[nodiscard]] NamedCounts drops() const override {
    // A port that serves both ends is counted once.
    return setup_.side == Side::server && turns_round() ? NamedCounts{} : read_port_drops(port_);
  }
  [[nodiscard]] std::optional<PortTraffic> traffic() const override {
    return turns_round() ? std::nullopt : read_port_traffic(port_);
  }
  void await_counters() const override { await_fresh_counters(port_); }

  [[nodiscard]] Fields parameters(std::size_t flow) const override {
    const auto lane = static_cast<std::size_t>(std::ranges::find(lanes_, flow, &Lane::flow_index) -
                                               lanes_.begin());
    const LaneConnection& connection = connections_[lane];
    const Layout& layout = connection.layout();
    const Region& region = layout.has_landing() ? connection.landing() : connection.source();
    Fields fields = describe_gpu(setup_.lanes[lane].place, region.gpu_path());
    const LinkKind& keys = link_keys();
    keys.client.device.set(fields, std::string{port_.device()});
    keys.client.ib_port.set(fields, port_.number);
    keys.client.gid_index.set(fields, port_.gid.gid_index);
    if (setup_.device.pkey_index) keys.client.pkey_index.set(fields, port_.pkey_index);
    if (!port_.others.empty()) keys.client.other_ports.set(fields, port_.others);
    if (const auto node = port_.numa_node()) keys.client.numa_node.set(fields, *node);
    if (layout.posts()) keys.client.sends_inline.set(fields, connection.sends_inline());
    if (setup_.side == Side::server) return fields;
    keys.fabric.set(fields, std::string{fabric_name(port_.gid.gid_type)});
    if (!port_.is_iwarp())
      keys.mtu.set(fields, 128U << std::min(connection.address().mtu, connection.peer().mtu));
    keys.same_port.set(fields, turns_round());
    constexpr std::array notices{"none", "memory", "completion"};
    keys.notice.set(fields, notices.at(static_cast<std::size_t>(layout.notice)));
    return fields;
  }

 private:
  /// The way to connect is the same for all flows.
  [[nodiscard]] const Queues& queues() const { return lanes_.front().flow->queues.value(); }
  [[nodiscard]] bool turns_round() const {
    return connections_.front().address().same_port_as(connections_.front().peer());
  }

  EndSetup setup_;
  std::vector<Lane> lanes_;
  RdmaPort port_;
  std::deque<LaneConnection> connections_;
  std::optional<ConnectionManager> manager_;
};

class Rdma final : public Transport {
 public:
  Rdma()
      : Transport("rdma", {.datagrams = true,
                           .reliable = true,
                           .sockets = false,
                           .has_queue_pairs = true,
                           .max_size = max_size,
                           .default_size = 64 << 10,
                           .default_batch = usual_depth / 4,
                           .drop_counters = drop_counters()}) {}

  void complete(Flow& flow, const LinkOptions& options) const override {
    const std::uint64_t fitting = usual_bytes_in_flight / std::max<std::uint64_t>(flow.size, 1);
    const std::uint64_t depth = flow.queues.value().depth =
        options.queue_depth.value_or(std::clamp<std::uint64_t>(fitting, 4, usual_depth));
    // Several chains are in flight, so that the device has work while the next is made.
    if (!options.batch) flow.batch = std::clamp<std::uint64_t>(depth / 4, 1, flow.batch);
  }

  void check(const Flow& flow) const override {
    const Queues& queues = flow.queues.value();
    require_within(queues.pairs, 1, max_pairs, "--qp");
    require_within(queues.depth, 1, max_depth, "--tx-depth");
    require_within(queues.service_level.value_or(0), 0, 15, "--sl");
    require_within(queues.traffic_class.value_or(0), 0, UINT8_MAX, "--tclass");
    require(!queues.rdma_cm || !queues.service_level,
            "with --rdma-cm the path decides the service level; leave out --sl");
    require(!is_atomic(queues.operation) || flow.size == atomic_size,
            fmt::format("{} has a --size of {} B", queues.operation_name(), atomic_size));
    require(flow.batch <= queues.depth,
            fmt::format("--batch must be at most the --tx-depth of {}", queues.depth));
    require(flow.role != Role::ping_pong || queues.pairs == 1,
            "round trips take one queue pair a stream; --qp describes the stream of a --load");
    require(queues.depth * queues.pairs * flow.streams <= max_requests,
            fmt::format("--tx-depth times --qp times --streams must be at most {}",
                        format_count(max_requests)));
    // In host memory, since a ping-pong needs the most room there.
    require(
        Layout{Plan{}, flow, Side::client}.landing_bytes() * flow.streams <= max_bytes_in_batches,
        fmt::format("the buffers would take over {}; lower --size, --tx-depth, --qp or --streams",
                    format_size(max_bytes_in_batches)));
  }

  [[nodiscard]] std::uint64_t bytes_at_server(const Plan& plan, const Flow& flow,
                                              const ChannelSetup& lane) const override {
    const Layout layout{plan, flow, Side::server};
    const bool takes_receives = layout.notice == Notice::completion && layout.has_landing();
    return (layout.has_source() ? layout.source_bytes() : 0) +
           (layout.has_landing() ? layout.landing_bytes() : 0) +
           (lane.verify && lane.place.on_gpu() ? layout.size : 0) +
           layout.pairs * (layout.depth * bytes_per_send +
                           (takes_receives ? layout.receives() * bytes_per_receive : 0));
  }

  void check_device(const DeviceOptions& device) const override { require_device(device.name); }

  [[nodiscard]] std::unique_ptr<Endpoint> open(const EndSetup& setup) const override {
    return std::make_unique<RdmaEndpoint>(setup);
  }
};

}  // namespace
}  // namespace weir::link::rdma

const weir::link::Transport* weir_transport() {
  static const weir::link::rdma::Rdma transport;
  return &transport;
}
