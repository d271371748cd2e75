/// Reads plain data that anyone may have edited: what is missing or of another type is nothing.
#pragma once

#include <optional>
#include <string_view>

#include <weir/value.hpp>

#include "core/find_as.hpp"

namespace weir::report {

inline std::optional<double> number_in(const Value& value) {
  const bool is_number = std::holds_alternative<std::int64_t>(value.data()) ||
                         std::holds_alternative<double>(value.data());
  return is_number ? std::optional{value.number()} : std::nullopt;
}

inline std::optional<double> number_at(const Fields& fields, std::string_view key) {
  const Value* value = fields.find(key);
  return value != nullptr ? number_in(*value) : std::nullopt;
}

inline std::string_view text_at(const Fields& fields, std::string_view key) {
  const auto* text = find_as<std::string>(fields, key);
  return text != nullptr ? *text : std::string_view{};
}

inline bool is_true(const Fields& fields, std::string_view key) {
  const auto* flag = find_as<bool>(fields, key);
  return flag != nullptr && *flag;
}

inline const Fields& fields_at(const Fields& fields, std::string_view key) {
  static const Fields none;
  const auto* found = find_as<Fields>(fields, key);
  return found != nullptr ? *found : none;
}

inline const List& list_at(const Fields& fields, std::string_view key) {
  static const List none;
  const auto* found = find_as<List>(fields, key);
  return found != nullptr ? *found : none;
}

}  // namespace weir::report
