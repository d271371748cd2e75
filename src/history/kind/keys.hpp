/// What a bisection's run holds. docs/git.md explains each key.
#pragma once

#include "compare/kind/keys.hpp"

namespace weir::history {

enum class BisectionVerdict { commit, spread, hidden, unclear };

struct BisectionKind : Kind {
  BisectionKind() : Kind("bisection") {}

  /// The commit's cost ÷ its parent's.
  Metric<double> ratio{metrics, "ratio"};
  Metric<double> ratio_low{metrics, "ratio_low"};
  Metric<double> ratio_high{metrics, "ratio_high"};
  /// The bad commit's ÷ the good one's.
  Metric<double> whole_ratio{metrics, "whole_ratio"};
  Metric<std::size_t> comparisons{metrics, "comparisons"};

  Parameter<double> threshold{parameters, "threshold"};

  Detail<BisectionVerdict> verdict{details,
                                   "verdict",
                                   {.words = {{BisectionVerdict::commit, "commit"},
                                              {BisectionVerdict::spread, "spread"},
                                              {BisectionVerdict::hidden, "hidden"},
                                              {BisectionVerdict::unclear, "unclear"}}}};
  Detail<std::string> commit{details, "commit"};
  Detail<std::string> basis{details, "basis"};
  /// Commits in a row that hold a part of the rise.
  struct PartKeys {
    Shape shape;
    Field<std::string> first{shape, "first"};
    Field<std::string> last{shape, "last"};
    Field<std::size_t> commits{shape, "commits"};
    Field<std::string> subject{shape, "subject"};
    Field<double> ratio{shape, "ratio"};
  } part;
  Detail<List> parts{details, "parts", {.shape = &part.shape}};
  Detail<std::vector<std::string>> skipped{details, "skipped_commits"};
  Detail<List> causes{details,
                      compare::comparison_kind().causes.name,
                      {.shape = &compare::comparison_kind().cause.shape}};
};

const BisectionKind& bisection_kind();

}  // namespace weir::history
