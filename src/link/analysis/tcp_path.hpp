/// What TCP's own account says of the path.
#pragma once

#include "link/analysis/conditions.hpp"

namespace weir::link {

/// Of the lanes in `totals`. Nothing unless each has an account.
std::optional<TcpTotals> add_up_tcp(const Record& record, std::size_t flow,
                                    const FlowTotals& totals);

void add_tcp_metrics(Metrics& metrics, const TcpTotals& tcp, std::uint64_t streams);

/// The sender waited for a window that never reached what TCP begins with. However busy the cores
/// are, more of it would help.
bool has_stunted_window(const TcpTotals& tcp);

/// For a sender that the connection held back, and neither end's processor.
LinkVerdict limit_of_tcp(const Plan& plan, const FlowTotals& totals, const TcpTotals& tcp,
                         BitRate rate, std::span<const Progress> slices, bool were_ends_idle);

}  // namespace weir::link
