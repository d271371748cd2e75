/// TOML as a plain tree that knows its lines. The TOML library's header stays behind this one.
#pragma once

#include <string>
#include <vector>

#include <weir/value.hpp>

#include "sweep/source.hpp"

namespace weir::sweep {

struct PlanValue {
  enum class Type { scalar, list, table };

  /// The key that it stands under, as typed. The items of a list have the list's.
  std::string key;
  PlanLine place;
  Type type = Type::scalar;
  /// Text, a number, or true or false.
  Value scalar;
  /// In the order of the file.
  std::vector<PlanValue> children;

  /// The items of a list; anything else stands for a list of one.
  [[nodiscard]] std::vector<PlanValue> items() const;
  /// The scalar, as an argument would spell it. Throws InputError for a list or a table.
  [[nodiscard]] std::string text() const;
  /// `parse` of text(). If that throws InputError, the error names the line and the key.
  auto parsed(const auto& parse) const {
    const std::string typed = text();
    try {
      return parse(typed);
    } catch (const InputError& error) {
      place.refuse(key + ": " + error.what());
    }
  }
};

/// Throws InputError.
PlanValue parse_toml(const PlanFile& source);

}  // namespace weir::sweep
