/// The flags of a suite, each declared once: for the command line, the environment and the help.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "micro/session/options.hpp"

namespace weir::micro {

struct Flag {
  /// Without the dashes.
  std::string_view name;
  /// Empty for a switch, which takes a value only after "=".
  std::string_view placeholder;
  std::string_view help;
  /// May throw InputError; the flag's name is put before the message.
  void (*set)(Options& options, const std::string& typed);

  /// BENCHMARK_FILTER for Google Benchmark's, WEIR_IN_PROCESS for Weir's own.
  [[nodiscard]] std::string variable() const;
};

std::span<const Flag> all_flags();

}  // namespace weir::micro
