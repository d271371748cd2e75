/// Takes out of a run what an iperf3 server does not tell, and holds its verdict to the rest.
#pragma once

#include "link/capacity/search.hpp"
#include "link/record.hpp"

namespace weir::link::iperf3 {

/// For a throughput run of that flow.
void leave_out_untold(Run& run, const Record& record, std::size_t flow);
/// For a capacity run.
void leave_out_untold(Run& run, const SearchResult& search);

}  // namespace weir::link::iperf3
