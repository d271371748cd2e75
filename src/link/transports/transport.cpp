#include "link/transports/transport.hpp"

#include <fmt/core.h>

#include "core/lower_case.hpp"

namespace weir::link {

std::span<const Transport* const> all_transports() {
  static const std::array all{&tcp_transport(), &udp_transport(), &unix_transport()};
  return all;
}

const Transport& find_transport(std::string_view name) {
  const std::string wanted = lower_case(name);
  std::string names;
  for (const Transport* transport : all_transports()) {
    if (transport->name() == wanted) return *transport;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", transport->name());
  }
  throw InputError(fmt::format("unknown transport \"{}\"; this Weir has {}", name, names));
}

}  // namespace weir::link
