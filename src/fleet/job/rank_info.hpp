/// What a rank says of itself: before the job is planned, or when it cannot go on.
#pragma once

#include <weir/fleet.hpp>

#include "fleet/job/messages.hpp"
#include "host/interfaces.hpp"
#include "host/launch.hpp"

namespace weir::fleet {

/// An error that keeps a rank from reaching rank 0, so that it must tell the user itself.
class RankCutOff : public MeasureError {
 public:
  RankCutOff(std::size_t rank, const std::exception& cause);
};

/// "10.1.0.0/16". Throws InputError.
host::Subnet parse_subnet(const std::string& text);

/// Bad options, and whatever else would keep this rank from measuring, become its `problem`.
RankInfo describe_rank(const FleetOptions& options, bool writes_result);
/// From a rank that has only a problem to tell.
RankInfo describe_refusal(const std::exception& error);

}  // namespace weir::fleet
