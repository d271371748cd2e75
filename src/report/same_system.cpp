#include "report/same_system.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <type_traits>

#include "core/node.hpp"
#include "report/environment/rows.hpp"

namespace weir::report {
namespace {

bool is_identical(const Value& one, const Value& other) {
  const auto compare = [&]<class T>(const T& data) {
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
  return std::visit(compare, one.data());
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
