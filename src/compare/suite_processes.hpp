/// Starts suites that are built on Weir as the sides of a comparison, and watches them until they
/// end.
#pragma once

#include "compare/slices.hpp"

namespace weir::compare {

struct CaseList {
  bool is_weir = false;
  std::vector<std::string> names;
  /// If it did not get to tell them all, sentences that say why.
  std::string error;
};

/// Runs the command with BENCHMARK_LIST_TESTS=true, and sees whether Weir answers from inside it.
/// So it also knows a Lua suite, and a script that starts a suite.
CaseList list_cases(Argv command, std::size_t side, const CompareOptions& options);

struct SuiteAnswers {
  /// For the first orders, as far as both sides have answered.
  std::vector<Both<micro::SideAnswer>> answers;
  /// For a side that crashed or hung in the order after those, sentences that say how. If neither
  /// did, that order is still to do.
  Both<std::string> errors;
  Seconds wall_time{};
};

/// Unless it is interrupted, the first order gets either answers or an error.
SuiteAnswers run_both_suites(const Both<Argv>& commands, std::span<const micro::SideOrder> orders,
                             const CompareOptions& options);

}  // namespace weir::compare
