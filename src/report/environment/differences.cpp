#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <set>
#include <type_traits>

#include "core/node.hpp"
#include "core/printable.hpp"
#include "report/environment/rows.hpp"

namespace weir::report {
namespace {

/// They differ between two captures of one machine, or follow from other keys.
constexpr std::array<std::string_view, 5> passing_keys{"available_bytes", "free", "advice", "date",
                                                       "load_avg"};

/// They are measured anew by each process.
constexpr std::array<std::string_view, 2> calibrated_keys{"ticks_per_second", "mhz_per_cpu"};
constexpr double calibration_tolerance = 0.002;

/// One node of each environment.
using AlignedNodes = std::vector<Node>;

bool has_parts(Node node) {
  return node.is_object() || std::ranges::any_of(node.items(), &Node::is_object);
}

std::string shown_text(Node node) {
  if (has_parts(node)) return "present";
  return node.absence().empty() ? node.text() : "absent";
}

bool agree_within_tolerance(const AlignedNodes& column) {
  std::vector<double> numbers;
  for (const Node& node : column) {
    if (const auto number = node.number()) numbers.push_back(*number);
  }
  if (numbers.empty()) return false;
  const auto [low, high] = std::ranges::minmax(numbers);
  return high - low <= calibration_tolerance * high;
}

/// The parts of all the nodes, lined up by key or by name, in the order first met.
std::vector<std::pair<std::string, AlignedNodes>> line_up(const AlignedNodes& column) {
  std::vector<std::pair<std::string, AlignedNodes>> parts;
  std::map<std::string, std::size_t> places;
  for (std::size_t index = 0; index < column.size(); ++index) {
    const auto put = [&](const std::string& key, Node node) {
      const auto [place, is_new] = places.try_emplace(key, parts.size());
      if (is_new) parts.emplace_back(key, AlignedNodes(column.size()));
      parts[place->second].second[index] = node;
    };
    if (!has_parts(column[index])) continue;
    for (const auto& [key, node] : column[index].entries()) put(printable(key), node);
    std::size_t position = 0;
    for (const Node& item : column[index].items()) {
      const std::string name = item["name"].text();
      put(name.empty() ? std::to_string(position) : name, item);
      ++position;
    }
  }
  return parts;
}

/// Only the nodes whose parent has parts take part: for the others the parent is the difference.
void compare(const std::string& prefix, const AlignedNodes& parents,
             std::vector<Difference>& found) {
  std::vector<bool> takes_part(parents.size());
  std::transform(parents.begin(), parents.end(), takes_part.begin(), has_parts);
  if (std::count(takes_part.begin(), takes_part.end(), true) < 2) return;
  for (const auto& [key, column] : line_up(parents)) {
    if (std::ranges::count(passing_keys, key) > 0) continue;
    // An idle GPU slows its link down.
    if (key == "link_gigatransfers" && prefix.find("gpus.") != std::string::npos) continue;
    if (std::ranges::count(calibrated_keys, key) > 0 && agree_within_tolerance(column)) continue;
    Difference difference{prefix + key};
    std::set<std::string> distinct;
    for (std::size_t index = 0; index < column.size(); ++index) {
      difference.values.push_back(shown_text(column[index]));
      if (takes_part[index]) distinct.insert(difference.values.back());
    }
    // Having a server tells what was measured, and nothing about the machine.
    if (distinct.size() > 1 && difference.key != "server") found.push_back(std::move(difference));
    compare(prefix + key + '.', column, found);
  }
}

/// With a peer on the same machine, each difference would otherwise come twice.
void drop_server_echoes(std::vector<Difference>& found) {
  std::set<std::pair<std::string, std::vector<std::string>>> echoes;
  for (const auto& [key, values] : found) echoes.emplace("server." + key, values);
  std::erase_if(found, [&](const Difference& one) {
    return echoes.contains({one.key, one.values});
  });
}

bool is_identical(const Value& one, const Value& other) {
  const auto equals_other = [&]<class T>(const T& data) {
    const T* peer = std::get_if<T>(&other.data());
    if (peer == nullptr) return false;
    if constexpr (std::is_same_v<T, List>) {
      return std::ranges::equal(data, *peer, is_identical);
    } else if constexpr (std::is_same_v<T, Fields>) {
      return std::ranges::equal(data, *peer, [](const auto& left, const auto& right) {
        return left.first == right.first && is_identical(left.second, right.second);
      });
    } else {
      return data == *peer;
    }
  };
  return std::visit(equals_other, one.data());
}

/// What `one` has and `other` does not have just so. Between captures of one machine it is little.
Fields without(const Fields& one, const Fields& other) {
  Fields rest;
  for (const auto& [key, value] : one) {
    const Value* peer = other.find(key);
    if (peer != nullptr && is_identical(value, *peer)) continue;
    const auto* object = std::get_if<Fields>(&value.data());
    const auto* peer_object = peer != nullptr ? std::get_if<Fields>(&peer->data()) : nullptr;
    rest[key] =
        object != nullptr && peer_object != nullptr ? without(*object, *peer_object) : value;
  }
  return rest;
}

}  // namespace

std::vector<Difference> environment_differences(std::span<const Fields* const> environments) {
  AlignedNodes roots;
  for (const Fields* one : environments) roots.push_back(one != nullptr ? Node{*one} : Node{});
  std::vector<Difference> found;
  compare("", roots, found);
  drop_server_echoes(found);
  return found;
}

bool is_same_system(const Fields& one, const Fields& other) {
  Fields left = without(one, other);
  Fields right = without(other, one);
  // "./bench" and "bench" are one program.
  for (Fields* side : {&left, &right}) {
    Fields context = Node{*side}["google_benchmark"].fields();
    const std::filesystem::path program = Node{context}["executable"].string();
    if (program.empty()) continue;
    context["executable"] = program.lexically_normal().string();
    (*side)["google_benchmark"] = std::move(context);
  }
  return environment_differences(std::array{&left, &right}).empty();
}

}  // namespace weir::report
