/// Paired evidence from suites that are built on Weir, by any front.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <weir/compare_options.hpp>

#include "compare/source.hpp"

namespace weir::compare {

/// Runs the command with BENCHMARK_LIST_TESTS=true, and sees whether Weir answers from inside it.
/// So it also knows a Lua suite, and a script that starts a suite.
bool is_weir_suite(std::vector<std::string> command, const CompareOptions& options);

/// Each command is a program and its arguments.
std::unique_ptr<Source> weir_suites(std::vector<std::string> old_command,
                                    std::vector<std::string> new_command,
                                    const CompareOptions& options);

/// Two cases of one suite that do the same job.
struct Alternatives {
  std::string baseline;
  std::string candidate;
};

/// Starts the command twice for each pair: for the baselines, and for the candidates. The cases of
/// this source are named "CANDIDATE vs BASELINE".
std::unique_ptr<Source> weir_alternatives(const std::vector<std::string>& command,
                                          std::span<const Alternatives> alternatives,
                                          const CompareOptions& options);

}  // namespace weir::compare
