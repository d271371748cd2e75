#include "link/transports/transport.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

namespace weir::link {

std::span<const Transport* const> all_transports() {
  static const std::array all{&tcp_transport(), &udp_transport(), &unix_transport()};
  return all;
}

const Transport& find_transport(std::string_view name) {
  const auto same = [](unsigned char typed, char known) { return std::tolower(typed) == known; };
  std::string names;
  for (const Transport* transport : all_transports()) {
    if (std::ranges::equal(name, transport->name(), same)) return *transport;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", transport->name());
  }
  throw InputError(fmt::format("unknown transport \"{}\"; this Weir has {}", name, names));
}

}  // namespace weir::link
