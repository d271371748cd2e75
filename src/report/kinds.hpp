/// The kinds of run that this build knows. Their list is in src/kinds/list.cpp, above the folders
/// that declare them. A run of any other kind gets a table of its metrics.
#pragma once

#include <span>
#include <string_view>

#include "core/kind.hpp"
#include "report/model/measurement.hpp"

namespace weir::report {

/// A kind's declaration, and how it is shown. A view must take runs with any key missing.
struct KnownKind {
  const Kind& keys;
  /// Adds the headlines and sections of the measurements of this kind.
  void (*view)(Report&, const Measurements&) = nullptr;
};

/// In the order of their headlines.
std::span<const KnownKind> known_kinds();
/// Null for any other kind.
const KnownKind* find_kind(std::string_view name);

}  // namespace weir::report
