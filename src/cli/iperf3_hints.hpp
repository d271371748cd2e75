/// For those who type iperf3's flags by habit.
#pragma once

#include <string>
#include <string_view>

#include <weir/error.hpp>

namespace weir::cli {

/// "; iperf3's -P is --streams here", or empty.
std::string iperf3_hint(std::string_view flag);

/// The same error, with a hint in place of its pointer to the help, if it is about such a flag.
InputError with_iperf3_hint(const InputError& error);

}  // namespace weir::cli
