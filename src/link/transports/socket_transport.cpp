#include "link/transports/socket_transport.hpp"

#include <utility>

#include "core/text.hpp"
#include "link/transports/kernel_port.hpp"
#include "link/transports/staged_channel.hpp"

namespace weir::link {
namespace {

std::uint64_t port_in(const std::string& address) {
  const auto port = parse_number<std::uint64_t>(address);
  if (!port) throw MeasureError("the server offered the wrong ports");
  return *port;
}

class SocketEndpoint final : public Endpoint {
 public:
  SocketEndpoint(const SocketTransport& transport, const EndSetup& setup)
      : transport_(transport), setup_(setup) {
    if (setup.side == Side::server) {
      listener_ = transport.listen(setup.lanes, setup.ends, setup.data_ports);
    }
  }

  [[nodiscard]] std::vector<std::string> addresses() const override {
    if (!listener_) return std::vector<std::string>(setup_.lanes.size());
    std::vector<std::string> all;
    for (const std::uint64_t port : listener_->ports()) all.push_back(std::to_string(port));
    return all;
  }

  Channels connect(std::span<const std::string> peer, const std::function<void()>& check) override {
    // A listening port is free for the next client as soon as this one is in.
    Channels channels = listener_ ? std::exchange(listener_, nullptr)->accept(check) : call(peer);
    for (std::size_t lane = 0; lane < channels.size(); ++lane) {
      channels[lane] = stage_to_gpu(std::move(channels[lane]), setup_.lanes[lane]);
    }
    return channels;
  }

  [[nodiscard]] Fields parameters(std::size_t /*flow*/) const override {
    return describe_gpu(setup_.lanes.front().place);
  }

  [[nodiscard]] std::optional<PortTraffic> traffic() const override {
    return transport_.traits().uses_network ? traffic_at(setup_.ends) : std::nullopt;
  }

 private:
  [[nodiscard]] Channels call(std::span<const std::string> peer) const {
    Channels channels;
    for (const ChannelSetup& lane : setup_.lanes) {
      channels.push_back(transport_.connect(lane, setup_.ends, port_in(peer[channels.size()])));
    }
    return channels;
  }

  const SocketTransport& transport_;
  EndSetup setup_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace

std::unique_ptr<Endpoint> SocketTransport::open(const EndSetup& setup) const {
  return std::make_unique<SocketEndpoint>(*this, setup);
}

}  // namespace weir::link
