/// `weir iperf3`: the program that scripts take for iperf3.
#pragma once

#include <atomic>
#include <span>
#include <string>

namespace weir::link::iperf3 {

/// Gives iperf3's exit status: 0, or 1 for any error. It ends early once `interrupted` is true.
int run_program(std::span<const std::string> words, const std::atomic<bool>& interrupted);

}  // namespace weir::link::iperf3
