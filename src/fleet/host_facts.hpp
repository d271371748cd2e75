/// What should be the same on every host of a fleet, and where it is not.
#pragma once

#include <string_view>

#include <weir/value.hpp>

namespace weir::fleet {

/// Of a host's environment and the interface that is measured. What it does not tell is left out.
Fields facts_of(const Fields& environment, std::string_view interface);

/// `hosts` have a `name` and those facts. There is one for each value that is not the usual one.
List differences_among(const List& hosts);

}  // namespace weir::fleet
