/// Keeps what a suite's own code prints out of a format that programs read: see result_stream.hpp.
///
/// main() may print before it makes its suite. So as the library is loaded into a program that has
/// a suite, it looks at the command line, and diverts the standard output at once if need be.
#pragma once

#include "micro/session/options.hpp"

namespace weir::micro {

/// For each session, before it prints or flushes anything. The first also undoes a diversion that
/// its options do not bear out. After that a diversion lasts until the process ends.
void claim_stdout(const Options& options);

}  // namespace weir::micro
