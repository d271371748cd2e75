/// What a link run asks of an interface's driver.
#pragma once

#include <string>

namespace weir::host {

/// Has the driver fetch its NIC's counters, drops among them. By itself ixgbe does that every two
/// seconds, and mlx5 only after it has been asked for them.
void refresh_counters(const std::string& interface);

}  // namespace weir::host
