/// The sources of pairs. `options` must outlive each.
#pragma once

#include "compare/source.hpp"

namespace weir::compare {

/// Two command lines. One run of each gives a pair for each of three cases: "wall time", "CPU time"
/// and "peak memory". Throws InputError if a command is empty or is not found.
std::unique_ptr<PairSource> commands(const Both<std::string>& lines, const CompareOptions& options);

/// Two programs that take Google Benchmark's flags: unmodified ones from 1.7 on, or one of those
/// and one built on Weir.
std::unique_ptr<PairSource> google_suites(const Both<Argv>& commands,
                                          const CompareOptions& options);

/// Two suites that are built on Weir, by any front.
std::unique_ptr<PairSource> weir_suites(const Both<Argv>& commands, const CompareOptions& options);

/// Two cases of one suite that do the same job: the baseline, and the candidate.
using Alternatives = Both<std::string>;

/// Starts the command twice for each pair: for the baselines, and for the candidates. The cases of
/// this source are named "CANDIDATE vs BASELINE".
std::unique_ptr<PairSource> weir_alternatives(const Argv& command,
                                              std::span<const Alternatives> alternatives,
                                              const CompareOptions& options);

}  // namespace weir::compare
