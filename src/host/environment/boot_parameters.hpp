/// The kernel's command line, which may hold far more than settings.
#pragma once

#include <string>
#include <string_view>

namespace weir::host {

/// Replaces whatever looks like a credential, by its name or by its form, with "REDACTED".
std::string without_credentials(std::string_view command_line);

/// Keeps only the values that cannot tell one host from another: numbers, lists of cores, and those
/// of known tuning parameters.
std::string without_identity(std::string_view command_line);

}  // namespace weir::host
