#include "fleet/shared_settings.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "core/text.hpp"
#include "report/lookup.hpp"

namespace weir::fleet {
namespace {

/// The parameters that differ from one pair to the next.
bool is_of_one_pair(std::string_view key) {
  for (const std::string_view own : {"host", "interface", "device", "cpus", "mtu", "direction",
                                     "numa_node", "gid_index", "ib_port", "same_port", "gpu"}) {
    if (key == own) return true;
  }
  return key.starts_with("server_");
}

std::string_view without_direction(std::string_view name) {
  return name.substr(0, std::min(name.rfind(":forward"), name.rfind(":reverse")));
}

/// A rate is worked out from the size, so its last digits vary with that.
bool differ(const Value& one, const Value& other) {
  const auto first = report::number_in(one);
  const auto second = report::number_in(other);
  if (first && second) return std::abs(*first - *second) > 1e-9 * std::abs(*first);
  if (one.data().index() != other.data().index()) return true;
  if (std::holds_alternative<bool>(one.data())) return one.boolean() != other.boolean();
  return std::holds_alternative<std::string>(one.data()) && one.text() != other.text();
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
    return own == nullptr || !differ(entry.second, *own);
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
