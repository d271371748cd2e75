/// The rules that the fronts share.
#pragma once

#include <exception>
#include <string_view>

#include <fmt/core.h>

#include "micro/engine/measurement.hpp"
#include "micro/session/case.hpp"

namespace weir::micro {

inline constexpr const char* failed_check = "Its check failed.";

/// A parameter is stored with the run, and joins its name.
template <class T>
void add_parameter(Case& described, std::string_view name, T value) {
  described.name += fmt::format("/{}:{}", name, value);
  described.parameters[name] = value;
}

/// What an iteration does; 0 where it is not given.
void set_work(Measurement& measurement, double items, double bytes);

/// Says what went wrong on the standard error, and gives its exit status.
int complain(const std::exception& error);

}  // namespace weir::micro
