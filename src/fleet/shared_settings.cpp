#include "fleet/summary.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "core/text.hpp"
#include "link/kind/keys.hpp"

namespace weir::fleet {
namespace {

/// The parameters that differ from one pair to the next.
bool is_of_one_pair(std::string_view key) {
  const link::LinkKind& keys = link::link_keys();
  const std::initializer_list<std::string_view> own{keys.host,
                                                    keys.client_interface,
                                                    keys.client.device,
                                                    keys.cpus,
                                                    keys.mtu,
                                                    keys.direction,
                                                    keys.client.numa_node,
                                                    keys.client.gid_index,
                                                    keys.client.ib_port,
                                                    keys.same_port,
                                                    keys.client.gpu};
  return std::ranges::find(own, key) != own.end() || key.starts_with(link::server_prefix);
}

std::string_view without_direction(std::string_view name) {
  return name.substr(0, std::min(name.rfind(":forward"), name.rfind(":reverse")));
}

bool differ(Node one, Node other) {
  // A rate is worked out from the size, so its last digits vary with that.
  constexpr double rounding = 1e-9;
  const auto first = one.number();
  const auto second = other.number();
  if (first && second) return std::abs(*first - *second) > rounding * std::abs(*first);
  return first != second || one.boolean() != other.boolean() || one.string() != other.string();
}

}  // namespace

Run settings_of(const Run& pair) {
  Run settings{.name = std::string{without_direction(pair.name)}};
  for (const auto& [key, value] : pair.parameters) {
    if (!is_of_one_pair(key)) settings.parameters[key] = value;
  }
  return settings;
}

bool keep_shared_settings(Run& summary, const Run& pair) {
  const auto is_shared = [&](const Fields::Entry& entry) {
    const Value* own = pair.parameters.find(entry.first);
    return own == nullptr || !differ(Node{entry.second}, Node{*own});
  };
  if (std::ranges::all_of(summary.parameters, is_shared)) return false;
  Fields shared;
  for (const Fields::Entry& entry : summary.parameters) {
    if (is_shared(entry)) shared[entry.first] = entry.second;
  }
  summary.parameters = std::move(shared);

  const std::vector<std::string_view> own = split(without_direction(pair.name), "/");
  std::vector<std::string_view> parts = split(summary.name, "/");
  const std::string_view pattern = parts.front();
  std::erase_if(parts, [&](std::string_view part) {
    return part != pattern && std::ranges::find(own, part) == own.end();
  });
  summary.name = fmt::format("{}", fmt::join(parts, "/"));
  return true;
}

}  // namespace weir::fleet
