/// From what the ends observed to a throughput run. A pure function.
#pragma once

#include <weir/run.hpp>

#include "link/record.hpp"

namespace weir::link {

Run analyse_throughput(const Record& record, std::size_t flow);

}  // namespace weir::link
