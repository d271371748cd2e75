/// Marks the members of a structure that cross the control connection, in their order there.
/// Any change to such a list needs a new control::protocol_version.
#pragma once

#include <tuple>

#define WEIR_WIRE_FIELDS(...)                          \
  auto wire_fields() { return std::tie(__VA_ARGS__); } \
  auto wire_fields() const { return std::tie(__VA_ARGS__); }
