/// The rules that the fronts share.
#pragma once

#include <exception>
#include <string_view>

#include <fmt/format.h>

#include "core/exit_status.hpp"
#include "micro/engine/measurement.hpp"
#include "micro/session/case.hpp"
#include "micro/session/streams.hpp"

namespace weir::micro {

inline constexpr const char* failed_check = "Its check failed.";

/// A parameter is stored with the run, and joins its name.
template <class T>
void add_parameter(Case& described, std::string_view name, T value) {
  described.name += fmt::format("/{}:{}", name, value);
  described.parameters[name] = value;
}

/// What an iteration does; 0 where it is not given.
inline void set_work(CaseMeasurement& measurement, double items, double bytes) {
  if (items > 0) measurement.context.items = items;
  if (bytes > 0) measurement.context.bytes = bytes;
}

/// Says what went wrong on the standard error, and gives its exit status.
inline int complain(const std::exception& error) {
  remark(error.what());
  return exit_status(error);
}

}  // namespace weir::micro
