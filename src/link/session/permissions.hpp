/// What a server's operator lets clients use, beyond sockets and host memory.
#pragma once

#include "link/plan.hpp"

namespace weir::link {

/// The names in lower case. It loads their plug-ins and opens the GPU, so that what is missing
/// shows at the start. Throws InputError or MeasureError.
std::vector<std::string> prepare_allowed(const std::vector<std::string>& names,
                                         const DeviceOptions& device);
/// Throws InputError or MeasureError unless one of the allowed transports has that device.
void check_device(const std::vector<std::string>& allowed, const DeviceOptions& device);

/// Throws InputError. It loads nothing, so it comes before any other look at a client's plan.
void check_allowed(const Plan& plan, const std::vector<std::string>& allowed);

}  // namespace weir::link
