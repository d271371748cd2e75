#include "link/transports/transport.hpp"

#include <fmt/format.h>

#include "core/lower_case.hpp"
#include "host/plugin.hpp"

namespace weir::link {
namespace {

constexpr std::array plugins{
    host::Plugin{"rdma", "libibverbs-dev and librdmacm-dev",
                 "libibverbs1, librdmacm1 and ibverbs-providers"},
    host::Plugin{"dpdk", "libdpdk-dev", "librte-meta-net and librte-meta-mempool"},
    host::Plugin{"xdp", "libxdp-dev", "libxdp1"},
};

}  // namespace

std::span<const Transport* const> socket_transports() {
  static const std::array all{&tcp_transport(), &udp_transport(), &unix_transport()};
  return all;
}

const Transport& find_transport(std::string_view name) {
  const std::string wanted = lower_case(name);
  std::string names;
  for (const Transport* transport : socket_transports()) {
    if (transport->name() == wanted) return *transport;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", transport->name());
  }
  for (const host::Plugin& plugin : plugins) {
    if (plugin.name == wanted) return *plugin.find<decltype(weir_transport)>("weir_transport")();
    names += fmt::format(", {}", plugin.name);
  }
  throw InputError(fmt::format("unknown transport \"{}\"; there are {}", name, names));
}

}  // namespace weir::link
