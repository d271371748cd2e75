/// Tells why cases are slower, by sampling each side in a pass of its own.
#pragma once

#include "compare/causes/subject.hpp"
#include "compare/command/runner.hpp"
#include "compare/kind/comparison.hpp"

namespace weir::compare::causes {

/// Gives the subject of a comparison. Throws CannotSample.
using SubjectMaker = std::function<std::unique_ptr<Subject>(const Run&)>;

// Their arguments must outlive these two.
SubjectMaker cases_of(const Both<Argv>& commands, const CompareOptions& options);
SubjectMaker runs_of(std::span<const CommandRunner> sides, const CommandOptions& options);

inline bool counts_waits(const Run& run) {
  return comparison_kind().basis.of(run) == comparison_kind().real_time.name;
}

/// For each of these comparisons that is slower in time: adds its causes, or a note on why it has
/// none.
void add_causes(std::span<Run> runs, const SubjectMaker& subject_of, const CompareOptions& options);

}  // namespace weir::compare::causes
