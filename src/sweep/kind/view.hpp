/// What a sweep's summary and its report both say.
#pragma once

#include <string>

#include "report/model/measurement.hpp"

namespace weir::sweep {

/// How many invalid runs were tried again; empty if none was.
std::string retries_of(const report::Measurements& all);

}  // namespace weir::sweep
