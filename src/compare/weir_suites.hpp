/// Pairs from suites that are built on Weir, by any front.
#pragma once

#include "compare/source.hpp"

namespace weir::compare {

std::unique_ptr<PairSource> weir_suites(const Both<Argv>& commands, const CompareOptions& options);

/// Two cases of one suite that do the same job.
struct Alternatives {
  std::string baseline;
  std::string candidate;
};

/// Starts the command twice for each pair: for the baselines, and for the candidates. The cases of
/// this source are named "CANDIDATE vs BASELINE".
std::unique_ptr<PairSource> weir_alternatives(const Argv& command,
                                              std::span<const Alternatives> alternatives,
                                              const CompareOptions& options);

}  // namespace weir::compare
