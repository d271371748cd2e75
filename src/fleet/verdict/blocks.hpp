/// Finds the bad cells that lie between groups of hosts.
#pragma once

#include "fleet/verdict/suspects.hpp"

namespace weir::fleet::verdict {

/// `open` are bad cells. One is in a block if the hosts that its sender is well with are just as
/// bad to those that its receiver is well with.
std::vector<Suspect> find_blocks(const Evidence& evidence, const std::vector<Index>& open);

}  // namespace weir::fleet::verdict
