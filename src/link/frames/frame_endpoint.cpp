// Sets up one end of a run of frames.
//
// The client finds its first hop and sends each lane's cookie. The server answers to wherever that
// came from, so it needs no routes, and a path that carries nothing is an error before the run.

#include <fmt/format.h>

#include "core/require.hpp"
#include "link/frames/addressing.hpp"
#include "link/frames/frame_channel.hpp"
#include "link/kind/keys.hpp"
#include "link/transports/staged_channel.hpp"

namespace weir::link::frames {
namespace {

class FrameEndpoint final : public Endpoint {
 public:
  FrameEndpoint(std::unique_ptr<FramePort> port, const EndSetup& setup)
      : setup_(setup),
        port_(std::move(port)),
        facts_(port_->facts()),
        identity_(choose_identity(facts_, setup)) {
    const host::Address& own = identity_.station.address;
    for (std::size_t lane = 0; lane < setup.lanes.size(); ++lane) {
      reserved_.push_back(
          reserve_port(identity_.is_kernels ? own : setup.ends.local, setup.data_ports));
      addresses_.push_back(own.with_port(host::Address::local_of(reserved_.back().get()).port()));
    }
    port_->start(addresses_);
  }

  // The port must stop taking frames for its addresses before others can have them.
  ~FrameEndpoint() override { port_.reset(); }

  [[nodiscard]] std::vector<std::string> addresses() const override {
    std::vector<std::string> all;
    all.reserve(addresses_.size());
    for (const host::Address& address : addresses_) all.push_back(to_text({facts_.mac, address}));
    return all;
  }

  // A server does not wait, since its link may need the client's port to be up.
  void await_link(const std::function<void()>& check) const override {
    const bool came = retry_for(link_timeout, [&] {
      check();
      return port_->has_link();
    });
    if (came) return;
    throw MeasureError(
        fmt::format("{} has no link; is it cabled, and is the other end's port up?", facts_.name));
  }

  Channels connect(std::span<const std::string> peer, const std::function<void()>& check) override {
    port_->begin_run();
    std::vector<ChannelSetup> arriving = setup_.lanes;
    for (ChannelSetup& lane : arriving) {
      if (port_->receives_on_gpu() || !lane.receives) lane.place = {};
    }
    FrameSorter& sorter = sorter_.emplace(*port_, arriving, addresses_, identity_.station,
                                          facts_.sees_all && !identity_.is_kernels);
    // What a port that stayed up has gathered since its last run.
    for (int look = 0; look < 512; ++look) sorter.receive(0);

    const bool serves = setup_.side == Side::server;
    const std::vector<Station> peers =
        serves ? await_greetings(sorter, check) : find_server(sorter, peer, check);
    Channels channels;
    for (std::size_t lane = 0; lane < peers.size(); ++lane) {
      auto channel = std::make_unique<FrameChannel>(
          sorter, lane, setup_.lanes[lane], Station{facts_.mac, addresses_[lane]}, peers[lane]);
      channels.push_back(stage_to_gpu(std::move(channel), arriving[lane]));
      // This teaches switches where the server is, and the client's lane its queue.
      if (serves) channels.back()->greet();
    }
    return channels;
  }

  [[nodiscard]] NamedCounts drops() const override { return port_->drops(); }
  [[nodiscard]] std::optional<PortTraffic> traffic() const override { return port_->traffic(); }

  [[nodiscard]] std::optional<int> numa_node() const override { return facts_.numa_node; }

  [[nodiscard]] Fields parameters(std::size_t flow) const override {
    const Placement& place = setup_.lanes.front().place;
    const bool direct = port_->receives_on_gpu() && setup_.plan.flows[flow].driver() != setup_.side;
    Fields parameters = direct ? describe_gpu(place, "direct") : describe_gpu(place);
    link_keys().client.device.set(parameters, facts_.name);
    if (facts_.numa_node) link_keys().client.numa_node.set(parameters, *facts_.numa_node);
    port_->add_parameters(parameters);
    link_keys().client.receive_queues.set(parameters, port_->receive_queues());
    return parameters;
  }

 private:
  std::vector<Station> find_server(FrameSorter& sorter, std::span<const std::string> offered,
                                   const std::function<void()>& check) {
    std::vector<Station> lanes;
    for (const std::string& text : offered) {
      lanes.push_back(parse_station(text, setup_.ends.local.family()));
    }
    const Station server = lanes.front();
    require(!server.address.same_host_as(identity_.station.address),
            fmt::format("both ends have the address {}; give one another --data-address",
                        server.address.text()));
    host::Mac hop = server.mac;
    if (identity_.gateway) {
      hop = ask_gateway(sorter, *identity_.gateway, check);
    } else if (identity_.is_kernels) {
      hop = kernel_next_hop(facts_.interface.value_or(0), reserved_.front(), server, check);
    }
    for (Station& lane : lanes) lane = {hop, server.address.with_port(lane.address.port())};
    return lanes;
  }

  host::Mac ask_gateway(FrameSorter& sorter, const host::Address& gateway,
                        const std::function<void()>& check) const {
    unsigned attempts = 0;
    retry_for(setup_timeout - Seconds{1}, [&] {
      check();
      if (attempts++ % 100 == 0) sorter.ask_for(gateway);
      sorter.receive(0);
      return sorter.answer().has_value();
    });
    if (const auto mac = sorter.answer()) return *mac;
    throw MeasureError(
        fmt::format("the --gateway {} does not answer on {}", gateway.text(), facts_.name));
  }

  std::vector<Station> await_greetings(FrameSorter& sorter, const std::function<void()>& check) {
    // Behind a switch, the client's link says nothing of this one.
    retry_for(link_timeout, [&] {
      check();
      return port_->has_link();
    });
    std::vector<Station> clients;
    const bool all_came = retry_for(setup_timeout, [&] {
      check();
      while (clients.size() < addresses_.size()) {
        for (int look = 0; look < 8; ++look) sorter.receive(clients.size());
        const std::optional<Station> client = sorter.greeter(clients.size());
        if (!client) return false;
        clients.push_back(*client);
      }
      return true;
    });
    if (!all_came) throw MeasureError(why_no_greeting(addresses_[clients.size()]));
    for (const Station& client : clients) {
      // A source address can be forged, so only a port that was set aside serves any.
      require(client.address.same_host_as(setup_.ends.peer) || setup_.own_peer ||
                  !setup_.device.name.empty() || !setup_.device.eal.empty(),
              fmt::format("frames came from {}, and the control connection from {}; to allow that, "
                          "give weir serve a --device",
                          client.address.text(), setup_.ends.peer.text()));
    }
    return clients;
  }

  [[nodiscard]] std::string why_no_greeting(const host::Address& address) const {
    if (!port_->has_link()) return fmt::format("{} has no link", facts_.name);
    return fmt::format(
        "no frame reached {} port {} on {}; are the two devices joined? Across a router each end "
        "needs an address and a route; for a firewall, see weir serve --data-ports",
        address.text(), address.port(), facts_.name);
  }

  EndSetup setup_;
  std::unique_ptr<FramePort> port_;
  PortFacts facts_;
  Identity identity_;
  std::vector<host::Socket> reserved_;
  std::vector<host::Address> addresses_;
  std::optional<FrameSorter> sorter_;
};

}  // namespace

FrameTransport::FrameTransport(std::string_view name, std::size_t largest_frame,
                               std::span<const DropCounter> counters)
    : Transport(name, {.datagrams = true,
                       .sockets = false,
                       .frames = true,
                       .max_size = largest_frame - headers(false),
                       .drop_counters = counters}) {}

std::size_t longest_frame(const EndSetup& setup) {
  const std::size_t size = std::ranges::max(setup.lanes, {}, &ChannelSetup::size).size;
  return frame_size(size, setup.ends.local.family() == AF_INET6) - check_sequence;
}

void check_mtu(const EndSetup& setup, const std::string& device, std::size_t mtu) {
  const std::size_t most = mtu + ethernet_header;
  require(longest_frame(setup) <= most,
          fmt::format("frames are never fragmented, and {} carries at most --size {} "
                      "(--frame-size {})",
                      device, most - headers(setup.ends.local.family() == AF_INET6),
                      most + check_sequence));
}

std::unique_ptr<Endpoint> open_frame_endpoint(std::unique_ptr<FramePort> port,
                                              const EndSetup& setup) {
  return std::make_unique<FrameEndpoint>(std::move(port), setup);
}

}  // namespace weir::link::frames
