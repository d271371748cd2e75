/// What Google Benchmark's formats say about the machine.
#pragma once

#include <string>

#include "micro/session/options.hpp"

namespace weir::micro {

/// The JSON format's "context", with `options.context` at its end.
Fields google_context(const Options& options);

/// The lines that come before the table.
std::string describe_context(const Fields& context, const Options& options);

}  // namespace weir::micro
