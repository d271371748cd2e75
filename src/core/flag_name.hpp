/// The ways to write a suite's flags, and the one that works in this program.
#pragma once

#include <string>
#include <string_view>

namespace weir {

enum class Spelling {
  plain,     ///< --in-process
  prefixed,  ///< --weir_in_process, where the plain flags are left to the program
  variable,  ///< WEIR_IN_PROCESS, where no command line is read
};

/// `flag` is plain. Google Benchmark's own take no prefix: --benchmark_filter, BENCHMARK_FILTER.
std::string spell(std::string_view flag, Spelling spelling);

/// For any message that names a suite's flag: `flag` as this program takes it.
std::string flag_name(std::string_view flag);
/// It starts as plain.
void name_flags_as(Spelling spelling);

}  // namespace weir
