/// Reads a field that may be missing, or of another type.
#pragma once

#include <string_view>

#include <weir/value.hpp>

namespace weir {

/// Null in either case.
template <class T>
const T* find_as(const Fields& fields, std::string_view key) {
  const Value* value = fields.find(key);
  return value != nullptr ? std::get_if<T>(&value->data()) : nullptr;
}

}  // namespace weir
